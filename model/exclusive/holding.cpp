#include "model/exclusive/holding.hpp"

namespace sliceprobe {

std::string unit_holding(const CgroupPath& cgroup) {
    const auto unit = std::ranges::find_if(cgroup.parts(), [](const std::string& part) {
        return part.ends_with(".service") || part.ends_with(".scope");
    });
    return unit == cgroup.parts().end() ? "" : *unit;
}

}  // namespace sliceprobe
