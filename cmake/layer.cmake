# Compiles a target's files as one unit, or as one for each folder. Nearly all of a file's time goes into the standard
# library and fmt, which a unit pays for once. So names that are private to a file must be unique in its layer.
function(join_sources target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(folder ${source} DIRECTORY)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    if(SLICEPROBE_JOIN STREQUAL "layer")
      set(group ${target})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  if(SLICEPROBE_JOIN)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
endfunction()

# Makes the current folder one library. Its headers are reached through a folder that holds a link to it
# and nothing else, so including a layer that is not in the arguments fails to build.
function(layer target)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/include/${folder} SYMBOLIC)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_link_libraries(${target} PUBLIC ${ARGN})
  join_sources(${target})
  target_precompile_headers(${target} REUSE_FROM precompiled)
endfunction()

# A layer with a main.cpp. Tests link NAME_core.
function(program name)
  layer(${name}_core ${ARGN})
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${name}_core)
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PRIVATE fmt)
target_precompile_headers(precompiled PRIVATE <algorithm> <array> <chrono> <functional> <map> <memory> <optional>
                          <set> <span> <string> <vector> <fmt/format.h> <fmt/ranges.h>)
