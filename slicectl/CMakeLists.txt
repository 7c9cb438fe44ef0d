program(slicectl parsers output yaml)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fleet/client.rb)
file(READ fleet/client.rb client)
file(CONFIGURE OUTPUT client.cpp CONTENT "namespace sliceprobe { extern const char* const client_script = R\"ruby(@client@)ruby\"; }\n" @ONLY)
target_sources(slicectl_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/client.cpp)
