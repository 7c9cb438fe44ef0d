# Builds bin/probe-aarch64 where a cross compiler and the libraries are at hand, and sets other_probe to it.
set(cache_home $ENV{XDG_CACHE_HOME})
if(NOT cache_home)
  set(cache_home $ENV{HOME}/.cache)
endif()
set(SLICEPROBE_ARM64_SYSROOT ${cache_home}/sliceprobe/sysroot-aarch64
    CACHE PATH "Where packaging/fetch-sysroot unpacked the arm64 libraries")
find_program(SLICEPROBE_ARM64_COMPILER aarch64-linux-gnu-g++)
set(arm64_libraries ${SLICEPROBE_ARM64_SYSROOT}/usr/lib/aarch64-linux-gnu)

option(SLICEPROBE_ARM64 "Build the arm64 probe too, where that is possible" ON)

if(NOT SLICEPROBE_ARM64)
  message(STATUS "Packages will lack the arm64 probe: SLICEPROBE_ARM64 is off")
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  message(STATUS "Packages will lack the x86_64 probe: build on x86_64 to get both")
elseif(NOT EXISTS ${SLICEPROBE_ARM64_COMPILER})
  message(STATUS "Packages will lack the arm64 probe: aarch64-linux-gnu-g++ is missing")
elseif(NOT EXISTS ${arm64_libraries}/libpugixml.a)
  message(STATUS "Packages will lack the arm64 probe: run packaging/fetch-sysroot, then configure again")
else()
  include(ExternalProject)
  set(other_probe ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/probe-aarch64)
  ExternalProject_Add(probe-aarch64
    SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${PROJECT_BINARY_DIR}/aarch64
    CMAKE_ARGS -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
               -DCMAKE_CXX_COMPILER=${SLICEPROBE_ARM64_COMPILER}
               -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
               -DSLICEPROBE_PROBE_ONLY=ON -DSLICEPROBE_WERROR=${SLICEPROBE_WERROR}
               -Dboost_options_ARCHIVE=${arm64_libraries}/libboost_program_options.a
               -Dpugixml_ARCHIVE=${arm64_libraries}/libpugixml.a
    BUILD_ALWAYS ON
    INSTALL_COMMAND ${CMAKE_COMMAND} -E copy_if_different <BINARY_DIR>/bin/probe ${other_probe})
endif()
