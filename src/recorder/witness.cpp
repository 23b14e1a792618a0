#include "recorder/witness.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <cstdlib>

namespace sextant::recorder {
namespace {

sigset_t set_of(int signal) {
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, signal);
    return set;
}

}  // namespace

SignalQueue::SignalQueue() {
    sigset_t all;
    ::sigfillset(&all);
    descriptor_ = Descriptor(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
}

std::optional<Sighting> SignalQueue::take() {
    for (signalfd_siginfo got{}; ::read(descriptor_.get(), &got, sizeof got) == sizeof got;) {
        if (got.ssi_signo == SIGCHLD && got.ssi_code > 0) continue;
        return Sighting{static_cast<int>(got.ssi_signo), got.ssi_code, static_cast<pid_t>(got.ssi_pid),
                        got.ssi_ptr, monotonic_ms()};
    }
    return std::nullopt;
}

void Witness::report() {
    while (const std::optional<Sighting> sighting = signals_.take())
        send_message(socket_, Word{.sighting = *sighting});
    tend_children_();
}

void Witness::answer(Word::Kind kind) {
    report();
    send_message(socket_, Word{kind});
}

std::optional<Word> Witness::serve(std::array<int, 2> others) {
    while (socket_) {
        std::array<pollfd, 4> wanted{{{socket_.get(), POLLIN, 0},
                                      {signals_.descriptor(), POLLIN, 0},
                                      {others[0], POLLIN, 0},
                                      {others[1], POLLIN, 0}}};
        ::poll(wanted.data(), wanted.size(), -1);
        if (wanted[1].revents != 0) report();
        if (wanted[0].revents != 0) {
            const std::optional<Word> word = receive_message<Word>(socket_);
            if (!word) hang_up();
            if (!word || word->kind != Word::Kind::roll_call) return word;
            answer(Word::Kind::roll_call);
        }
        if (wanted[2].revents != 0 || wanted[3].revents != 0) break;
    }
    return std::nullopt;
}

void discard_signal(int signal) {
    const sigset_t set = set_of(signal);
    const timespec at_once{};
    ::sigtimedwait(&set, nullptr, &at_once);
}

void suffer(int signal) {
    const sigset_t set = set_of(signal);
    std::signal(signal, SIG_DFL);
    ::raise(signal);
    ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
    ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

bool is_pending(pid_t pid, int signal) {
    constexpr std::string_view label = "\nShdPnd:";
    const std::string status = read_text(proc_path(pid, "status"));
    const std::size_t at = status.find(label);
    return at != std::string::npos &&
           (std::strtoull(&status[at + label.size()], nullptr, 16) >> (signal - 1) & 1) != 0;
}

}  // namespace sextant::recorder
