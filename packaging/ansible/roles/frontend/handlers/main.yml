---
# Once every front-end has the files. OpenNebula's services keep oneadmin's keys in that agent.
- name: Copy the probe to the hosts
  ansible.builtin.shell: |
    [ ! -r /var/run/one/ssh-agent.env ] || export "$(grep -o '^SSH_AUTH_SOCK=[^;]*' /var/run/one/ssh-agent.env)"
    runuser -u oneadmin -- onehost sync --force
  run_once: true  # noqa: run-once[task]
  changed_when: true
