---
# A host that has lost the package stays divided, with a copy of slicectl for its boot.
- name: Undo the layout
  ansible.builtin.shell: |
    [ -e /etc/sliceprobe/applied ] || exit 0
    PATH=/usr/bin:/usr/local/bin:/usr/local/lib/sliceprobe/layout:$PATH
    slicectl apply --undo --format json {{ '--dry-run' if ansible_check_mode else '' }}
  register: sliceprobe_undo
  check_mode: false
  changed_when: sliceprobe_undo.stdout != '' and (sliceprobe_undo.stdout | from_json).changed

- name: Show the changes
  ansible.builtin.debug:
    msg: "{{ (sliceprobe_undo.stdout | from_json).changes }}"
  when: (ansible_check_mode or ansible_diff_mode) and sliceprobe_undo is changed

- name: Remove the layout that this role wrote
  ansible.builtin.file:
    path: /etc/sliceprobe/layout.conf
    state: absent
  when: sliceprobe_layout is defined

- name: Remove the package
  ansible.builtin.package:
    name: sliceprobe-tools
    state: absent
  when: ansible_facts.pkg_mgr != 'zypper'

- name: Remove the package with zypper  # noqa: command-instead-of-module
  ansible.builtin.shell: "! rpm --quiet -q sliceprobe-tools || zypper --non-interactive remove sliceprobe-tools"
  register: sliceprobe_removal
  changed_when: sliceprobe_removal.stdout != ''
  when: ansible_facts.pkg_mgr == 'zypper'
