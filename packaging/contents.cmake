# What goes into the tarball, the front-end's package and the hypervisors' package. The two packages share
# no file, so that one machine can have both.

function(install_programs component base)
  install(TARGETS probe slicectl DESTINATION ${base}bin COMPONENT ${component})
  file(GLOB pages CONFIGURE_DEPENDS man/*.1)
  install(FILES ${pages} DESTINATION ${base}share/man/man1 COMPONENT ${component})
  install(FILES completion/probe completion/slicectl
          DESTINATION ${base}share/bash-completion/completions COMPONENT ${component})
  install(FILES guest/80-sliceprobe-cpu-online.rules examples/layout.conf monitoring/alerts.yml
                monitoring/opennebula-node-exporter.conf
          DESTINATION ${base}share/sliceprobe COMPONENT ${component})
  install(PROGRAMS monitoring/write-metrics DESTINATION ${base}share/sliceprobe COMPONENT ${component})
endfunction()

# Laid out like a checkout, so that the installer finds its files in the same places.
function(install_installer component base)
  install_programs(${component} "${base}")
  if(other_probe)
    install(PROGRAMS ${other_probe} DESTINATION ${base}bin COMPONENT ${component})
  endif()
  install(PROGRAMS install DESTINATION ${base}packaging COMPONENT ${component})
  install(DIRECTORY opennebula systemd DESTINATION ${base}packaging USE_SOURCE_PERMISSIONS COMPONENT ${component})
  install(FILES man/sliceprobe.conf.5 DESTINATION share/man/man5 COMPONENT ${component})
endfunction()

# The notices are those of the very packages that were linked.
function(install_documents component package)
  set(folder share/doc/${package})
  install(FILES NOTICE.md ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
          DESTINATION ${folder} COMPONENT ${component})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${folder} COMPONENT ${component})
  install(FILES ansible/README.md DESTINATION ${folder}/packaging/ansible COMPONENT ${component})
  file(GLOB notices /usr/share/doc/libboost-program-options*.*-dev/copyright)
  string(REGEX MATCH "^[0-9]+" gcc ${CMAKE_CXX_COMPILER_VERSION})
  foreach(library libc6 gcc-${gcc}-base libfmt-dev libpugixml-dev nlohmann-json3-dev libyaml-cpp-dev)
    list(APPEND notices /usr/share/doc/${library}/copyright)
  endforeach()
  foreach(notice ${notices})
    string(REGEX REPLACE ".*/doc/(.*)/copyright" "\\1" name ${notice})
    file(REAL_PATH ${notice} notice)
    if(EXISTS ${notice})
      install(FILES ${notice} DESTINATION ${folder}/licences RENAME ${name}.copyright COMPONENT ${component})
    elseif(component STREQUAL "tarball")
      message(STATUS "Packages will lack a licence notice: ${notice} is missing")
    endif()
  endforeach()
  install(FILES /usr/share/common-licenses/LGPL-2.1 /usr/share/common-licenses/GPL-3
          DESTINATION ${folder}/licences OPTIONAL COMPONENT ${component})
endfunction()

install_installer(tarball "")
install_documents(tarball sliceprobe)

install_installer(frontend lib/sliceprobe/)
install_documents(frontend sliceprobe)
install(FILES systemd/sliceprobe-sync.service systemd/sliceprobe-sync.timer
              systemd/sliceprobe-fleet-metrics.service systemd/sliceprobe-fleet-metrics.timer
        DESTINATION lib/systemd/system COMPONENT frontend)

install_programs(tools "")
install_documents(tools sliceprobe-tools)
install(PROGRAMS libvirt/libvirt-hook DESTINATION sbin RENAME sliceprobe-libvirt-hook COMPONENT tools)
install(FILES man/sliceprobe-layout.conf.5 DESTINATION share/man/man5 COMPONENT tools)
install(FILES man/sliceprobe-layout.conf.5 DESTINATION share/man/man5 COMPONENT tarball)
install(DIRECTORY DESTINATION /etc/sliceprobe COMPONENT tools)
install(FILES systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME sliceprobe.conf COMPONENT tools)

install(FILES systemd/sliceprobe-metrics.service systemd/sliceprobe-metrics.timer
        DESTINATION lib/systemd/system COMPONENT tools)
