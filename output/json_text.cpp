#include "output/json_text.hpp"

namespace sliceprobe {

std::string json_text(const Json& document, int indent) {
    return document.dump(indent, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json finding_json(const Finding& finding) {
    Json changes = Json::array();
    for (const auto& [knob, value] : finding.remedy.adjustments) {
        changes.push_back(knob.unit.empty()
                              ? Json{{"file", knob.file}, {"value", value}}
                              : Json{{"unit", knob.unit}, {"property", knob.property}, {"value", value}});
    }
    return {{"name", finding.name},
            {"severity", name_of(finding.severity)},
            {"evidence", finding.evidence},
            {"consequence", finding.consequence},
            {"remedy", finding.remedy.empty() ? Json() : Json(finding.remedy.command())},
            {"changes", changes},
            {"choices", finding.choices},
            {"ignored", finding.ignored}};
}

}  // namespace sliceprobe
