#include "output/json.hpp"
#include "parsers/source/recorder.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {

Outcome record(const Options& options) {
    return {
        as_json(record_host(*open_root(options.root), CgroupPath::from_name(options.slice, {"--slice"})))};
}

}  // namespace sliceprobe
