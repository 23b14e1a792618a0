#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

// The thin layer over libhdf5's C API. Include it only from source files of this folder.
namespace sextant::hdf5 {

/// Hold one around every use of libhdf5, which may not be thread-safe. May be nested.
/// It also stops libhdf5 from printing its own diagnostics.
class LibraryLock {
public:
    LibraryLock();

private:
    std::unique_lock<std::recursive_mutex> lock_;
};

/// Owns a libhdf5 identifier of any kind.
class Handle {
public:
    Handle() = default;
    explicit Handle(hid_t id) : id_(id) {}
    Handle(Handle&& other) noexcept : id_(other.release()) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    /// Ignores failure. To learn whether a written file closed well, check H5Fclose(handle.release()).
    ~Handle();

    [[nodiscard]] hid_t get() const { return id_; }
    [[nodiscard]] hid_t release() noexcept { return std::exchange(id_, H5I_INVALID_HID); }
    explicit operator bool() const { return id_ >= 0; }

private:
    hid_t id_ = H5I_INVALID_HID;
};

/// The innermost cause on libhdf5's error stack, which is then cleared.
std::string take_library_error();

/// Throws Error "PLACE: cannot ACTION: <libhdf5's cause>".
[[noreturn]] void throw_library_error(std::string_view place, std::string_view action);

/// Passes on the result of a libhdf5 call, or throws if it is negative. `place` is "FILE" or "FILE: OBJECT".
template <typename Result>
Result check(Result result, std::string_view place, std::string_view action) {
    if (result < 0) throw_library_error(place, action);
    return result;
}

/// check(), for a call that returns an identifier to be closed.
inline Handle own(hid_t id, std::string_view place, std::string_view action) {
    return Handle(check(id, place, action));
}

}  // namespace sextant::hdf5
