---
# one-deploy's ansible.cfg gathers none by itself.
- name: Gather the facts that this role needs
  ansible.builtin.setup:
    gather_subset: [min]
  when: ansible_facts.pkg_mgr is undefined or ansible_facts.architecture is undefined

- name: Take sliceprobe out
  ansible.builtin.include_tasks: absent.yml
  when: sliceprobe_state == 'absent'

- name: Install the tools and apply the layout
  when: sliceprobe_state == 'present'
  vars:
    sliceprobe_package: sliceprobe-tools
  block:
    - name: Bring the package
      ansible.builtin.include_tasks: stage.yml

    - name: Check the layout before anything changes
      ansible.builtin.include_tasks: preview.yml
      when: sliceprobe_layout is defined

    - name: Install the package
      ansible.builtin.include_tasks: package.yml

    - name: Put the layout in force
      ansible.builtin.include_tasks: apply.yml
      when: sliceprobe_layout is defined

    # Also after a run that stopped halfway. A reload leaves the VMs alone.
    - name: Have libvirt find the hook
      ansible.builtin.shell: |
        [ -e /run/sliceprobe-hook-waits ] || exit 0
        for daemon in libvirtd virtqemud; do
            ! systemctl --quiet is-active "$daemon" || systemctl reload "$daemon" || exit
        done
        rm -v /run/sliceprobe-hook-waits
      register: sliceprobe_reload
      changed_when: sliceprobe_reload.stdout != ''
  always:
    - name: Remove what was brought
      ansible.builtin.include_tasks: unstage.yml
