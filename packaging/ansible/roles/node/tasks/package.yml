---
# The front-end's role runs the installer itself, so that no host has the probe before it has the settings.
- name: Install the .deb
  ansible.builtin.apt:
    deb: "{{ sliceprobe_file.dest }}"
  environment:
    SLICEPROBE_SKIP_INSTALLER: "yes"
  register: sliceprobe_deb
  when: ansible_facts.pkg_mgr == 'apt'

- name: Install the .rpm
  ansible.builtin.dnf:
    name: "{{ sliceprobe_file.dest }}"
    disable_gpg_check: true
  environment:
    SLICEPROBE_SKIP_INSTALLER: "yes"
  register: sliceprobe_rpm
  when: ansible_facts.pkg_mgr != 'apt'

- name: Note where the programs of this package are
  ansible.builtin.set_fact:
    sliceprobe_root: "{{ sliceprobe_stage.path if ansible_check_mode and (sliceprobe_deb is changed or sliceprobe_rpm is changed) else '' }}"
