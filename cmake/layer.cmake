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
endfunction()

# A layer with a main.cpp. Tests link NAME_core.
function(program name)
  layer(${name}_core ${ARGN})
  target_compile_definitions(${name}_core PUBLIC SLICEPROBE_VERSION="${PROJECT_VERSION}")
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${name}_core)
endfunction()
