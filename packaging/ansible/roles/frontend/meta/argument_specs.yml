---
argument_specs:
  main:
    short_description: Installs sliceprobe on a front-end, and has OpenNebula copy the probe to the hosts.
    options:
      sliceprobe_state:
        description: Whether it is installed, or taken out.
        type: str
        choices: [present, absent]
        default: present
      sliceprobe_packages:
        description: The folder on the controller with the .deb or .rpm files. The default is "packages" beside the inventory.
        type: str
      sliceprobe_settings:
        description: The text of the fleet's settings. Without it, each front-end keeps the file that it has.
        type: str
      sliceprobe_only:
        description: The names or patterns of the hosts that get the probe. If it is empty, all do.
        type: list
        elements: str
        default: []
