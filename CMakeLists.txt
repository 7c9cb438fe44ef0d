cmake_minimum_required(VERSION 3.20)
project(sliceprobe VERSION 1.0.0 LANGUAGES CXX
        DESCRIPTION "Reports to OpenNebula exactly what VMs may use in a cgroup slice")

option(SLICEPROBE_SANITIZE "Build with ASan and UBSan, dynamically linked" OFF)
option(SLICEPROBE_FUZZ "Build the libFuzzer program; needs clang and SLICEPROBE_SANITIZE" OFF)
option(SLICEPROBE_WERROR "Treat warnings as errors" OFF)
option(SLICEPROBE_PROBE_ONLY "Build the probe and nothing else" OFF)

include(cmake/toolchain.cmake)
include(cmake/libraries.cmake)
include(cmake/layer.cmake)

add_subdirectory(model)
add_subdirectory(parsers)
add_subdirectory(output)
add_subdirectory(probe)
if(NOT SLICEPROBE_PROBE_ONLY)
  add_subdirectory(slicectl)
endif()
