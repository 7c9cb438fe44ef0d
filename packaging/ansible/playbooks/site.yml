---
# The front-ends watch for as long as any host is divided, so they come first and go last.
- name: Install sliceprobe on the front-ends
  hosts: "{{ frontend_group | d('frontend') }}"
  become: true
  any_errors_fatal: true
  roles:
    - role: sliceprobe.fleet.frontend
      when: sliceprobe_state | default('present') != 'absent'

- name: Divide the hosts, or undo that
  hosts: "{{ node_group | d('node') }}"
  become: true
  any_errors_fatal: true
  serial: "{{ sliceprobe_serial | default([1, '25%']) }}"
  roles:
    - role: sliceprobe.fleet.node

- name: Take sliceprobe off the front-ends
  hosts: "{{ frontend_group | d('frontend') }}"
  become: true
  any_errors_fatal: true
  serial: 1
  roles:
    - role: sliceprobe.fleet.frontend
      when: sliceprobe_state | default('present') == 'absent'
