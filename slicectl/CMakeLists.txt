program(slicectl parsers output yaml)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fleet/client.rb)
file(READ fleet/client.rb client)
file(CONFIGURE OUTPUT include/client.rb.inc CONTENT "R\"ruby(@client@)ruby\"\n" @ONLY)
