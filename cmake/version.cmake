# Run at each build, as a script: writes OUTPUT, which defines version(), and leaves it alone if it is current.
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=7 --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit)
  string(APPEND VERSION " (${commit})")
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#include <string_view>
namespace sliceprobe { std::string_view version() { return \"${VERSION}\"; } }
")
