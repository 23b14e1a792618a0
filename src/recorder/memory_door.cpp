#include "recorder/memory_door.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "recorder/messages.hpp"

namespace sextant::recorder {
namespace {

struct Request {
    pid_t pid = 0;
    pid_t thread = 0;  ///< Asks for its system call, and not for the memory.

    bool operator==(const Request&) const = default;
};

/// An answer, with room for the descriptor.
struct Parcel {
    Parcel() = default;
    Parcel(const Parcel&) = delete;
    Parcel& operator=(const Parcel&) = delete;

    struct {
        Request request;
        int error = 0;
        std::array<char, 192> text{};
    } answer;
    iovec piece{&answer, sizeof answer};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{
        .msg_iov = &piece, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

Descriptor open_directly(pid_t pid) {
    return Descriptor(::open(proc_path(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC));
}

Count yama_scope() {
    static const Count scope =
        leading_number(read_text(kernel_path("/proc/sys/kernel/yama/ptrace_scope"))).value_or(0);
    return scope;
}

Descriptor knock(const Descriptor& door, const Request& request, std::string& text) {
    constexpr Count patience_ms = 1000;  // The stand-in stops when the command does.
    for (bool is_asked = send_message(door, request); is_asked && wait_readable(door.get(), patience_ms);) {
        Parcel parcel;
        if (::recvmsg(door.get(), &parcel.message, MSG_CMSG_CLOEXEC) <= 0) break;
        int number = -1;
        if (const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message))
            std::memcpy(&number, CMSG_DATA(header), sizeof number);
        Descriptor memory(number);
        if (parcel.answer.request != request) continue;
        text = parcel.answer.text.data();
        errno = parcel.answer.error;
        return memory;
    }
    errno = EAGAIN;
    return {};
}

}  // namespace

Descriptor open_memory(pid_t pid, const Descriptor& door) {
    std::string unused;
    return door ? knock(door, {pid}, unused) : open_directly(pid);
}

std::string read_system_call(pid_t pid, pid_t thread, const Descriptor& door) {
    if (!door || yama_scope() == 0) return read_text(task_path(pid, thread, "syscall"));
    std::string text;
    knock(door, {pid, thread}, text);
    return text;
}

bool is_all_memory_closed(const Descriptor& door) {
    return yama_scope() > (door ? 1 : 0);
}

bool answer_door(const Descriptor& door) {
    const std::optional<Request> request = receive_message<Request>(door);
    if (!request) return false;
    const Descriptor memory = request->thread == 0 ? open_directly(request->pid) : Descriptor();
    Parcel parcel;
    parcel.answer = {*request, memory ? 0 : errno};
    if (auto& text = parcel.answer.text; request->thread != 0)
        read_text(task_path(request->pid, request->thread, "syscall")).copy(text.data(), text.size() - 1);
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
    const Count scope = yama_scope();
    return "its memory cannot be read: " +
           (scope > 0 ? "kernel.yama.ptrace_scope is " + std::to_string(scope) : std::strerror(error));
}

}  // namespace sextant::recorder
