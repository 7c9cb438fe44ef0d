---
- name: Draft the layout
  ansible.builtin.copy:
    content: "{{ sliceprobe_layout }}"
    dest: "{{ sliceprobe_stage.path }}/layout.conf"
    mode: "0644"
  check_mode: false
  diff: false
  changed_when: false

- name: Stop if the host refuses it
  ansible.builtin.command:
    cmd: usr/bin/slicectl apply --dry-run --layout layout.conf
    chdir: "{{ sliceprobe_stage.path }}"
  check_mode: false
  changed_when: false
