// One libFuzzer program for every parser. FUZZ_TARGET names the one to run; see tests/fuzz/run.
#include <map>

#include "base/error.hpp"
#include "targets.hpp"

namespace sliceprobe {
namespace {

auto& all_targets() {
    static std::map<std::string, void (*)(const std::string&)> targets;
    return targets;
}

}  // namespace

FuzzTarget::FuzzTarget(const char* name, void (*parse)(const std::string& text)) {
    all_targets().emplace(name, parse);
}

}  // namespace sliceprobe

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace sliceprobe;
    static const char* const name = std::getenv("FUZZ_TARGET");
    static const auto target = all_targets().at(name == nullptr ? "" : name);
    try {
        target(std::string(data, size));
    } catch (const Error&) {
        // Refusing input is fine. Any other exception is a fault.
    }
    return 0;
}
