#include "sextant/hdf5/teardown.hpp"

#include <hdf5.h>

namespace sextant::hdf5 {

void skip_library_teardown() {
    H5dont_atexit();
}

}  // namespace sextant::hdf5
