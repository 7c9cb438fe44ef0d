---
argument_specs:
  main:
    short_description: Installs sliceprobe-tools on a hypervisor, writes its layout and applies it.
    options:
      sliceprobe_state:
        description: Whether it is installed, or taken out.
        type: str
        choices: [present, absent]
        default: present
      sliceprobe_packages:
        description: The folder on the controller with the .deb or .rpm files. The default is "packages" beside the inventory.
        type: str
      sliceprobe_layout:
        description: The text of /etc/sliceprobe/layout.conf. Without it, the host keeps the layout that it has, or none.
        type: str
