#include <csignal>

#include "base/version.hpp"
#include "base/write.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

Outcome run(const Options& options) {
    switch (options.command) {
        case Command::help:
            return {help_text()};
        case Command::version:
            return {version_line("probe")};
        case Command::explain:
            return explain(options);
        case Command::check:
            return check(options);
        case Command::record:
            return record(options);
        case Command::report:
            break;
    }
    return report(options);
}

}  // namespace
}  // namespace sliceprobe

int main(int argc, char** argv) {
    using namespace sliceprobe;
    // A failed write is reported like any other trouble.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const Outcome outcome = run(parse_options({argv + std::min(argc, 1), argv + argc}));
        print(outcome.text);
        return outcome.exit_status;
    } catch (const std::exception& error) {
        complain("probe", error.what());
        return 2;
    }
}
