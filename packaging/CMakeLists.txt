include(arm64.cmake)
include(contents.cmake)

add_custom_target(shipped DEPENDS probe slicectl)
if(other_probe)
  add_dependencies(shipped probe-aarch64)
endif()
# Otherwise cpack would first build the tests.
set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON PARENT_SCOPE)

set(CPACK_PACKAGE_CONTACT "The sliceprobe maintainers")
set(CPACK_PACKAGE_VENDOR "The sliceprobe maintainers")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/per_generator.cmake)
set(CPACK_GENERATOR TGZ DEB)
find_program(RPMBUILD rpmbuild)
if(RPMBUILD)
  list(APPEND CPACK_GENERATOR RPM)
else()
  message(STATUS "No .rpm will be packaged: rpmbuild is missing")
endif()

set(CPACK_ARCHIVE_FILE_NAME sliceprobe-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_FILE_NAME ${CPACK_ARCHIVE_FILE_NAME})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_FRONTEND_DESCRIPTION "For the OpenNebula front-end: probes, shims and the sync timer.")
set(CPACK_COMPONENT_TOOLS_DESCRIPTION "For hypervisors: probe and slicectl on the PATH, and libvirt's hook.")

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_FRONTEND_PACKAGE_NAME sliceprobe)
set(CPACK_DEBIAN_TOOLS_PACKAGE_NAME sliceprobe-tools)
set(CPACK_DEBIAN_FRONTEND_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/scripts/postinst ${CMAKE_CURRENT_SOURCE_DIR}/scripts/prerm
    ${CMAKE_CURRENT_SOURCE_DIR}/scripts/triggers)
# dpkg knows a script by its file's name.
foreach(script postinst prerm)
  configure_file(scripts/tools-${script} tools/${script} COPYONLY)
  list(APPEND CPACK_DEBIAN_TOOLS_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/tools/${script})
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_FRONTEND_PACKAGE_NAME sliceprobe)
set(CPACK_RPM_TOOLS_PACKAGE_NAME sliceprobe-tools)
set(CPACK_RPM_PACKAGE_LICENSE "See NOTICE.md")
set(CPACK_RPM_PACKAGE_AUTOREQPROV OFF)
# CPack knows no triggers, but copies a script into the spec as it is, so another section can follow it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/postinst)
file(READ scripts/postinst postinst)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/rpm-post
     "${postinst}\n%transfiletriggerin -- /var/lib/one/remotes\ncat >/dev/null\nset -- triggered\n${postinst}")
set(CPACK_RPM_FRONTEND_POST_INSTALL_SCRIPT_FILE ${CMAKE_CURRENT_BINARY_DIR}/rpm-post)
set(CPACK_RPM_FRONTEND_PRE_UNINSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/scripts/prerm)
set(CPACK_RPM_TOOLS_POST_INSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/scripts/tools-postinst)
set(CPACK_RPM_TOOLS_PRE_UNINSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/scripts/tools-prerm)
# rpm's own strip fails on the other architecture's probe, and its build-id links would be in both packages.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /usr/sbin /usr/share/man /usr/share/man/man1 /usr/share/man/man5 /usr/share/bash-completion
    /usr/share/bash-completion/completions /usr/lib/systemd /usr/lib/systemd/system /usr/lib/tmpfiles.d)
include(CPack)
