#include "sextant/base/stop.hpp"

#include <poll.h>

#include <cerrno>
#include <utility>

namespace sextant {
namespace {

thread_local const std::atomic<bool>* thread_stop_flag = nullptr;

}  // namespace

StopScope::StopScope(const std::atomic<bool>* flag) : outer_(std::exchange(thread_stop_flag, flag)) {}

StopScope::~StopScope() {
    thread_stop_flag = outer_;
}

const std::atomic<bool>* StopScope::current() {
    return thread_stop_flag;
}

bool stop_requested() {
    return thread_stop_flag != nullptr && *thread_stop_flag;
}

void throw_if_stopped() {
    if (stop_requested()) throw Stopped();
}

void await_input(int descriptor) {
    constexpr int patience_ms = 50;
    while (thread_stop_flag != nullptr) {
        throw_if_stopped();
        pollfd wanted{.fd = descriptor, .events = POLLIN};
        const int ready = ::poll(&wanted, 1, patience_ms);
        if (ready > 0 || (ready < 0 && errno != EINTR)) return;
    }
}

}  // namespace sextant
