layer(base fmt boost_options json)

set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(version_source BYPRODUCTS ${version_source}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${version_source}
          -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)
add_library(version STATIC ${version_source})
add_dependencies(version version_source)
target_link_libraries(base PUBLIC version)
