#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sliceprobe {

enum class MetricType { gauge, counter };

/// Names and values. A value may hold anything: it is escaped.
using Labels = std::vector<std::pair<std::string_view, std::string>>;

/// Prometheus's text format. Every metric's name gets `sliceprobe_` in front.
class Metrics {
public:
    /// `common` come first on every sample.
    explicit Metrics(const Labels& common = {});

    /// Starts a metric, to which the next samples belong. No two of them may have the same labels.
    Metrics& family(std::string_view name, std::string_view help, MetricType type = MetricType::gauge);

    template <class Number>
    Metrics& sample(Number value, const Labels& labels = {}) {
        return add_sample(fmt::to_string(value), labels);
    }

    const std::string& text() const { return text_; }

private:
    Metrics& add_sample(std::string_view value, const Labels& labels);

    std::string common_;
    std::string name_;
    std::string text_;
};

}  // namespace sliceprobe
