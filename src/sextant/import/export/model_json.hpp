#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sextant/import/export/stored_json.hpp"
#include "sextant/model/measured.hpp"
#include "sextant/model/recording.hpp"
#include "sextant/table/json.hpp"

namespace sextant::exports {

void write_recording(table::JsonBuilder& json, const profile::Recording& recording);
/// A member that is absent keeps its default. Throws Error for a value that does not fit.
profile::Recording stored_recording(const StoredJson& json);

/// Empty for null.
std::string measured_text(const accounting::Measured* measured);
std::shared_ptr<const accounting::Measured> parse_measured_text(std::string_view text);

}  // namespace sextant::exports
