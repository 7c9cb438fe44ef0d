---
- name: Draft the settings
  ansible.builtin.copy:
    content: "{{ sliceprobe_settings }}"
    dest: "{{ sliceprobe_stage.path }}/sliceprobe.conf"
    mode: "0644"
  when: sliceprobe_settings is defined
  check_mode: false
  diff: false
  changed_when: false

- name: Show how they differ
  ansible.builtin.copy:
    content: "{{ sliceprobe_settings }}"
    dest: /var/lib/one/remotes/etc/im/kvm-probes.d/sliceprobe.conf
    mode: "0644"
  when: sliceprobe_settings is defined and ansible_diff_mode
  check_mode: true

- name: Install in the remotes tree
  vars:
    sliceprobe_installer: >-
      {{ [sliceprobe_root ~ '/usr/lib/sliceprobe/packaging/install']
         + (['--only=' ~ sliceprobe_only | join(',')] if sliceprobe_only else ['--all'])
         + (['--settings', sliceprobe_stage.path ~ '/sliceprobe.conf'] if sliceprobe_settings is defined else []) }}
  block:
    - name: Ask what would change
      ansible.builtin.command:
        argv: "{{ sliceprobe_installer + ['--dry-run'] }}"
      register: sliceprobe_due
      check_mode: false
      changed_when: sliceprobe_due.stdout is search('^would ', multiline=true)
      notify: Copy the probe to the hosts

    - name: Show it
      ansible.builtin.debug:
        var: sliceprobe_due.stdout_lines
      when: ansible_check_mode or (ansible_diff_mode and sliceprobe_due is changed)

    - name: Make the changes  # noqa: no-handler
      ansible.builtin.command:
        argv: "{{ sliceprobe_installer }}"
      when: sliceprobe_due is changed
      changed_when: true
