#pragma once

#include <memory>

#include "sextant/import/export/stored_json.hpp"
#include "sextant/model/stacks.hpp"
#include "sextant/table/json.hpp"

// There may be millions of stacks and values, so they are stored as lists of numbers, and each text once.
namespace sextant::exports {

void write_stacks(table::JsonBuilder& json, const profile::Stacks& stacks);
/// Throws Error unless every index and value is sound, as those who use stacks check none.
std::shared_ptr<const profile::Stacks> stored_stacks(const StoredJson& json);

}  // namespace sextant::exports
