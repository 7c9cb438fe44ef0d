---
# Both roles use this. The package is unpacked too, so that a host without it can show its plan.
- name: Look for the package on the controller
  vars:
    sliceprobe_pattern: >-
      {{ sliceprobe_package ~ '_*_' ~ {'x86_64': 'amd64', 'aarch64': 'arm64'}[ansible_facts.architecture] ~ '.deb'
         if ansible_facts.pkg_mgr == 'apt' else sliceprobe_package ~ '-[0-9]*.' ~ ansible_facts.architecture ~ '.rpm' }}
  ansible.builtin.set_fact:
    sliceprobe_found: "{{ query('ansible.builtin.fileglob', sliceprobe_packages ~ '/' ~ sliceprobe_pattern) }}"

- name: Require exactly one
  ansible.builtin.assert:
    that: sliceprobe_found | length == 1
    fail_msg: "{{ sliceprobe_packages }} must hold one {{ sliceprobe_package }} for this host, and has {{ sliceprobe_found | length }}"
    quiet: true

# Programs often may not run from /tmp.
- name: Make a temporary folder
  ansible.builtin.tempfile:
    state: directory
    path: /var/lib
    prefix: sliceprobe-ansible.
  register: sliceprobe_stage
  check_mode: false
  changed_when: false

- name: Copy the package there
  ansible.builtin.copy:
    src: "{{ sliceprobe_found[0] }}"
    dest: "{{ sliceprobe_stage.path }}/"
    mode: "0644"
  register: sliceprobe_file
  check_mode: false
  diff: false
  changed_when: false

- name: Unpack it  # noqa: command-instead-of-module
  ansible.builtin.shell:
    cmd: >-
      set -o pipefail;
      {{ 'dpkg-deb --fsys-tarfile *.deb | tar -x' if ansible_facts.pkg_mgr == 'apt' else 'rpm2archive - < *.rpm | tar -xz' }}
      --no-overwrite-dir
    chdir: "{{ sliceprobe_stage.path }}"
    executable: /bin/bash
  check_mode: false
  changed_when: false
