---
sliceprobe_state: present
sliceprobe_packages: "{{ inventory_dir }}/packages"
sliceprobe_only: []
