#include "recorder/memory_door.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "recorder/messages.hpp"

namespace sextant::recorder {
namespace {

/// An answer, with room for the descriptor.
struct Parcel {
    Parcel() = default;
    Parcel(const Parcel&) = delete;
    Parcel& operator=(const Parcel&) = delete;

    struct {
        pid_t pid = 0;
        int error = 0;
    } answer;
    iovec piece{&answer, sizeof answer};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{
        .msg_iov = &piece, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

Descriptor open_directly(pid_t pid) {
    return Descriptor(::open(proc_path(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

Descriptor open_memory(pid_t pid, const Descriptor& door) {
    if (!door) return open_directly(pid);
    constexpr Count patience_ms = 1000;  // The stand-in stops when the command does.
    for (bool is_asked = send_message(door, pid); is_asked && wait_readable(door.get(), patience_ms);) {
        Parcel parcel;
        if (::recvmsg(door.get(), &parcel.message, MSG_CMSG_CLOEXEC) <= 0) break;
        int number = -1;
        if (const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message))
            std::memcpy(&number, CMSG_DATA(header), sizeof number);
        Descriptor memory(number);
        errno = parcel.answer.error;
        if (parcel.answer.pid == pid) return memory;
    }
    errno = EAGAIN;
    return {};
}

bool answer_door(const Descriptor& door) {
    const std::optional<pid_t> pid = receive_message<pid_t>(door);
    if (!pid) return false;
    const Descriptor memory = open_directly(*pid);
    Parcel parcel;
    parcel.answer = {*pid, memory ? 0 : errno};
    if (const int number = memory.get(); memory) {
        cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
        *header = {.cmsg_len = CMSG_LEN(sizeof number), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        std::memcpy(CMSG_DATA(header), &number, sizeof number);
    } else {
        parcel.message.msg_controllen = 0;
    }
    ::sendmsg(door.get(), &parcel.message, MSG_NOSIGNAL | MSG_DONTWAIT);
    return true;
}

std::string memory_refusal(int error) {
    const Count scope = leading_number(read_text("/proc/sys/kernel/yama/ptrace_scope")).value_or(0);
    return "its memory cannot be read: " +
           (scope > 0 ? "kernel.yama.ptrace_scope is " + std::to_string(scope) : std::strerror(error));
}

}  // namespace sextant::recorder
