---
namespace: sliceprobe
name: fleet
version: 1.3.0
readme: README.md
authors:
  - The sliceprobe maintainers
description: Divides the hosts of an OpenNebula fleet, and installs sliceprobe on its front-ends.
tags:
  - cloud
  - linux
