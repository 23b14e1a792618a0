#pragma once

namespace sextant::hdf5 {

/// Stops libhdf5 from closing everything again at exit, where version 1.10 crashes on a file whose closing
/// failed, as on a full disk. For main() to call first; we close every file ourselves.
void skip_library_teardown();

}  // namespace sextant::hdf5
