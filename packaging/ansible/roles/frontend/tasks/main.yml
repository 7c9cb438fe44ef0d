---
# one-deploy's ansible.cfg gathers none by itself.
- name: Gather the facts that this role needs
  ansible.builtin.setup:
    gather_subset: [min]
  when: ansible_facts.pkg_mgr is undefined or ansible_facts.architecture is undefined

# Its script releases the reservations first, and fails while any host may still have the probe.
- name: Remove the package
  ansible.builtin.package:
    name: sliceprobe
    state: absent
  when: sliceprobe_state == 'absent' and ansible_facts.pkg_mgr != 'zypper'

- name: Remove the package with zypper  # noqa: command-instead-of-module
  ansible.builtin.shell: "! rpm --quiet -q sliceprobe || zypper --non-interactive remove sliceprobe"
  register: sliceprobe_removal
  changed_when: sliceprobe_removal.stdout != ''
  when: sliceprobe_state == 'absent' and ansible_facts.pkg_mgr == 'zypper'

- name: Install
  when: sliceprobe_state == 'present'
  vars:
    sliceprobe_package: sliceprobe
  block:
    - name: Require the same choices on every front-end
      vars:
        sliceprobe_all: "{{ groups[frontend_group | d('frontend')] | default(ansible_play_hosts_all) | map('extract', hostvars) }}"
      ansible.builtin.assert:
        that:
          - sliceprobe_all | map(attribute='sliceprobe_settings', default='') | unique(case_sensitive=true) | length == 1
          - sliceprobe_all | map(attribute='sliceprobe_only', default=[]) | map('join', ',') | unique | length == 1
        fail_msg: Set sliceprobe_settings and sliceprobe_only for the whole group, not for one front-end.
        quiet: true

    - name: Bring the package
      ansible.builtin.include_role:
        name: sliceprobe.fleet.node
        tasks_from: stage.yml

    - name: Install the package
      ansible.builtin.include_role:
        name: sliceprobe.fleet.node
        tasks_from: package.yml

    - name: Run the installer
      ansible.builtin.include_tasks: installer.yml
  always:
    - name: Remove what was brought
      ansible.builtin.include_role:
        name: sliceprobe.fleet.node
        tasks_from: unstage.yml
