---
- name: Work out the plan
  ansible.builtin.command:
    argv: ["{{ sliceprobe_root }}/usr/bin/slicectl", plan, --layout, "{{ sliceprobe_stage.path }}/layout.conf"]
  register: sliceprobe_plan
  when: ansible_check_mode or ansible_diff_mode
  check_mode: false
  changed_when: false

- name: Show the plan
  ansible.builtin.debug:
    var: sliceprobe_plan.stdout_lines
  when: sliceprobe_plan is not skipped

- name: Write the layout
  ansible.builtin.copy:
    content: "{{ sliceprobe_layout }}"
    dest: /etc/sliceprobe/layout.conf
    mode: "0644"

- name: Apply it
  ansible.builtin.command:
    argv: >-
      {{ [sliceprobe_root ~ '/usr/bin/slicectl', 'apply', '--format', 'json']
         + (['--dry-run', '--layout', sliceprobe_stage.path ~ '/layout.conf'] if ansible_check_mode else []) }}
  register: sliceprobe_apply
  check_mode: false
  changed_when: sliceprobe_apply.stdout != '' and (sliceprobe_apply.stdout | from_json).changed

- name: Show what is left to do
  vars:
    sliceprobe_account: "{{ sliceprobe_apply.stdout | from_json }}"
  ansible.builtin.debug:
    msg: "{{ sliceprobe_account.notes + sliceprobe_account.warnings }}"
  when: not ansible_check_mode and (sliceprobe_account.notes + sliceprobe_account.warnings) | length > 0
