#include "base/trace.hpp"

#include <syslog.h>

#include "base/quoting.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

Tracing tracing = Tracing::off;

}  // namespace

void start_tracing(Tracing where) {
    tracing = where;
    if (where == Tracing::journal) ::openlog("sliceprobe", LOG_PID, LOG_DAEMON);
}

bool is_tracing() {
    return tracing != Tracing::off;
}

void trace_line(const std::string& line) {
    if (tracing == Tracing::standard_error) return complain("debug", line);
    ::syslog(LOG_INFO, "%s", printable(line).c_str());
}

}  // namespace sliceprobe
