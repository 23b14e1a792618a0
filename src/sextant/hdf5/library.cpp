#include "sextant/hdf5/library.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"

namespace sextant::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
    static std::recursive_mutex mutex;
    return mutex;
}

/// A failed system call is described by a long list of fields, of which one is for people.
std::string without_system_fields(const std::string& cause) {
    constexpr std::string_view marker = "error message = '";
    const auto found = cause.find(marker);
    if (found == std::string::npos) return cause;
    const auto start = found + marker.size();
    return cause.substr(start, cause.find('\'', start) - start);
}

}  // namespace

LibraryLock::LibraryLock() : lock_(library_mutex()) {
    // Thread-safe builds keep this setting per thread.
    thread_local bool silenced = false;
    if (!std::exchange(silenced, true)) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Handle::~Handle() {
    if (id_ < 0) return;
    const LibraryLock lock;
    H5Idec_ref(id_);
}

std::string take_library_error() {
    std::string cause;
    const auto keep_first = [](unsigned, const H5E_error2_t* entry, void* result) -> herr_t {
        auto& text = *static_cast<std::string*>(result);
        // The search for a plugin hides the entry that names the missing filter.
        if (text.empty() && entry->desc != nullptr && entry->maj_num != H5E_PLUGIN) text = entry->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
    H5Eclear2(H5E_DEFAULT);
    return cause.empty() ? "libhdf5 gave no reason" : without_system_fields(cause);
}

void throw_library_error(std::string_view place, std::string_view action) {
    throw Error(fmt::format("{}: cannot {}: {}", place, action, take_library_error()));
}

}  // namespace sextant::hdf5
