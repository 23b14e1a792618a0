#include "recorder/stderr_watch.hpp"

#include <cerrno>

namespace sextant::recorder {
namespace {

// It must be closed at two looks running, as many programs close it just before they end.
constexpr Count between_looks_ms = 250;

}  // namespace

StderrWatch::StderrWatch() : stream_(is_pipe_or_socket(STDERR_FILENO) ? read_link("/proc/self/fd/2") : "") {}

bool StderrWatch::sees_it_closed(pid_t thread, Count now_ms) {
    if (stream_.empty() || now_ms < next_look_ms_) return false;
    next_look_ms_ = now_ms + between_looks_ms;
    errno = 0;
    const bool is_closed = read_link(proc_path(thread, "fd/2")) != stream_ && errno != EACCES &&
                           read_stat(thread).value_or(Stat{}).virtual_kib > 0;
    if (!std::exchange(seemed_closed_, is_closed) || !is_closed) return false;
    stream_.clear();
    seemed_closed_ = false;
    return true;
}

Count StderrWatch::patience_ms() const {
    return seemed_closed_ ? between_looks_ms : UINT64_MAX;
}

}  // namespace sextant::recorder
