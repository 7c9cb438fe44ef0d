layer(parsers model boost_options json pugixml)

# Only slicectl reads pools, so a build of the probe alone needs no yaml-cpp.
if(SLICEPROBE_PROBE_ONLY)
  set_source_files_properties(pools.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  target_link_libraries(parsers PRIVATE yaml)
endif()
