#include "output/metrics.hpp"

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

std::string with_labels(std::string text, const Labels& labels) {
    for (const auto& [name, value] : labels) {
        text.append(text.empty() ? "" : ",").append(name).append("=\"");
        for (const char c : printable(value)) {
            if (c == '\\' || c == '"') text += '\\';
            text += c;
        }
        text += '"';
    }
    return text;
}

}  // namespace

Metrics::Metrics(const Labels& common) : common_(with_labels("", common)) {}

Metrics& Metrics::family(std::string_view name, std::string_view help, MetricType type) {
    name_ = fmt::format("sliceprobe_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         type == MetricType::counter ? "counter" : "gauge");
    return *this;
}

Metrics& Metrics::add_sample(std::string_view value, const Labels& labels) {
    const std::string all = with_labels(common_, labels);
    text_ +=
        all.empty() ? fmt::format("{} {}\n", name_, value) : fmt::format("{}{{{}}} {}\n", name_, all, value);
    return *this;
}

}  // namespace sliceprobe
