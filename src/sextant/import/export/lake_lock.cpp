#include "sextant/import/export/lake_lock.hpp"

#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "sextant/base/stop.hpp"

namespace sextant::exports {

LakeLock::LakeLock(const std::string& path, Role role)
    : file_(::open(path.c_str(), (role == Role::reader ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NONBLOCK)) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 1min;
    const auto set = [&](int type, off_t byte) {
        struct flock range{};
        range.l_type = static_cast<short>(type);
        range.l_start = byte;
        range.l_len = 1;
        while (::fcntl(file_.get(), F_OFD_SETLK, &range) != 0) {
            if ((errno != EAGAIN && errno != EACCES) || std::chrono::steady_clock::now() > deadline)
                return false;
            throw_if_stopped();
            std::this_thread::sleep_for(2ms);
        }
        return true;
    };
    // A writer that waits shuts the gate, or else readers that overlap would keep it out.
    constexpr off_t gate = off_t{1} << 32U;
    const int type = role == Role::reader ? F_RDLCK : F_WRLCK;
    is_held_ = set(type, gate) && set(type, gate + 1);
    set(F_UNLCK, gate);
}

}  // namespace sextant::exports
