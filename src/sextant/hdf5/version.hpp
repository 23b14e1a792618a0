#pragma once

#include <string>

namespace sextant::hdf5 {

/// Of the libhdf5 that is loaded.
std::string library_version();

}  // namespace sextant::hdf5
