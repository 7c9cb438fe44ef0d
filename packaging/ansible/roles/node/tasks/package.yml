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
  when: ansible_facts.pkg_mgr not in ['apt', 'zypper']

# Ansible's module for zypper is in another collection. The rpm command is what says whether this one is installed.
- name: Install the .rpm with zypper  # noqa: command-instead-of-module
  ansible.builtin.shell: |
    file={{ sliceprobe_file.dest | quote }}
    ! rpm --quiet -q "$(rpm -qp --nosignature "$file")" || exit 0
    echo due
    {{ ':' if ansible_check_mode else 'zypper' }} --non-interactive install --allow-unsigned-rpm "$file"
  environment:
    SLICEPROBE_SKIP_INSTALLER: "yes"
  register: sliceprobe_zypper
  check_mode: false
  changed_when: sliceprobe_zypper.stdout != ''
  when: ansible_facts.pkg_mgr == 'zypper'

- name: Note where the programs of this package are
  ansible.builtin.set_fact:
    sliceprobe_root: >-
      {{ sliceprobe_stage.path if ansible_check_mode and [sliceprobe_deb, sliceprobe_rpm, sliceprobe_zypper] | select('changed') | list else '' }}
