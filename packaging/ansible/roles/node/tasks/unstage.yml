---
- name: Remove the temporary folder
  ansible.builtin.file:
    path: "{{ sliceprobe_stage.path }}"
    state: absent
  when: sliceprobe_stage.path is defined
  check_mode: false
  diff: false
  changed_when: false
