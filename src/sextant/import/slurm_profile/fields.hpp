#pragma once

#include <memory>
#include <string>

#include "sextant/hdf5/objects.hpp"
#include "sextant/model/fields.hpp"

namespace sextant::profile {

/// What is known of a field with Slurm's name. One never seen before gets a snake_case key and
/// FieldKind::unknown.
Field describe_field(SeriesKind series, std::string name, bool is_real);

/// The numeric fields of a row type of the current layout.
std::shared_ptr<const FieldList> shared_fields(SeriesKind kind,
                                               const std::shared_ptr<const hdf5::Type>& type);

}  // namespace sextant::profile
