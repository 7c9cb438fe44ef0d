#pragma once

#include <nlohmann/json.hpp>

#include "model/findings/finding.hpp"

namespace sliceprobe {

using Json = nlohmann::ordered_json;

/// ASCII only, so that no name can steer a terminal. An `indent` of -1 gives one line.
std::string json_text(const Json& document, int indent = 2);

template <class Set>
std::vector<unsigned> id_array(const Set& set) {
    return {set.begin(), set.end()};
}

Json finding_json(const Finding& finding);

}  // namespace sliceprobe
