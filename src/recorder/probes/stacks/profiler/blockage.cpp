#include "recorder/probes/stacks/profiler/blockage.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <bit>

#include "recorder/open_files.hpp"

namespace sextant::recorder {
namespace {

using journal::Medium;

/// What a call's first arguments are.
enum class Takes : std::uint8_t { nothing, descriptor, path, folder_and_path };

struct BlockingCall {
    long number;
    std::string_view on;
    Takes takes = Takes::nothing;
};

constexpr auto blocking_calls = std::to_array<BlockingCall>({
    {SYS_read, "read", Takes::descriptor},
    {SYS_readv, "read", Takes::descriptor},
    {SYS_pread64, "read", Takes::descriptor},
    {SYS_preadv, "read", Takes::descriptor},
    {SYS_recvfrom, "read", Takes::descriptor},
    {SYS_recvmsg, "read", Takes::descriptor},
    {SYS_getdents64, "read", Takes::descriptor},
    {SYS_write, "write", Takes::descriptor},
    {SYS_writev, "write", Takes::descriptor},
    {SYS_pwrite64, "write", Takes::descriptor},
    {SYS_pwritev, "write", Takes::descriptor},
    {SYS_sendto, "write", Takes::descriptor},
    {SYS_sendmsg, "write", Takes::descriptor},
    {SYS_fsync, "sync", Takes::descriptor},
    {SYS_fdatasync, "sync", Takes::descriptor},
    {SYS_close, "close"},
    {SYS_fstat, "stat", Takes::descriptor},
    {SYS_newfstatat, "stat", Takes::folder_and_path},
    {SYS_statx, "stat", Takes::folder_and_path},
    {SYS_faccessat, "stat", Takes::folder_and_path},
    {SYS_statfs, "stat", Takes::path},
    {SYS_openat, "open", Takes::folder_and_path},
    {SYS_mkdirat, "mkdir", Takes::folder_and_path},
    {SYS_unlinkat, "unlink", Takes::folder_and_path},
    {SYS_flock, "flock", Takes::descriptor},
    {SYS_fcntl, "fcntl", Takes::descriptor},
    {SYS_connect, "connect"},
    {SYS_accept, "accept"},
    {SYS_accept4, "accept"},
    {SYS_futex, "condition"},
    {SYS_wait4, "child"},
    {SYS_waitid, "child"},
    {SYS_nanosleep, "sleep"},
    {SYS_clock_nanosleep, "sleep"},
    {SYS_rt_sigsuspend, "pause"},
    {SYS_rt_sigtimedwait, "pause"},
    {SYS_ppoll, "poll"},
    {SYS_pselect6, "poll"},
    {SYS_epoll_pwait, "poll"},
#ifdef SYS_open  // Newer architectures have only the calls above.
    {SYS_open, "open", Takes::path},
    {SYS_stat, "stat", Takes::path},
    {SYS_lstat, "stat", Takes::path},
    {SYS_access, "stat", Takes::path},
    {SYS_mkdir, "mkdir", Takes::path},
    {SYS_unlink, "unlink", Takes::path},
    {SYS_pause, "pause"},
    {SYS_poll, "poll"},
    {SYS_select, "poll"},
    {SYS_epoll_wait, "poll"},
#endif
});

struct SleepingPlace {
    std::string_view function;  ///< A part of its name.
    std::string_view on;
    Medium medium = Medium::none;
};

constexpr auto sleeping_places = std::to_array<SleepingPlace>({
    {"pipe_read", "read", Medium::pipe},
    {"pipe_write", "write", Medium::pipe},
    {"wait_for_partner", "open", Medium::pipe},
    {"fifo_open", "open", Medium::pipe},
    {"lock_inode_wait", "flock", Medium::file},
    {"fcntl_setlk", "fcntl", Medium::file},
    {"futex", "condition"},
    {"do_wait", "child"},
    {"nanosleep", "sleep"},
    {"poll", "poll"},
});

Blockage by_sleeping_place(pid_t pid, pid_t thread) {
    const std::string function = read_text(task_path(pid, thread, "wchan"));
    const auto* place = std::ranges::find_if(sleeping_places, [&](const SleepingPlace& one) {
        return function.find(one.function) != std::string::npos;
    });
    return place != sleeping_places.end() ? Blockage{place->on, place->medium} : Blockage();
}

// glibc's mutex begins with its futex word, a count, its owner and its number of users. A thread that is
// joined has its id in the futex word.
void add_futex(Blockage& blockage, pid_t pid, const SystemCall& call, Subject& subject) {
    const Count address = call.arguments[0];
    const auto operation = static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK;
    const auto expected = static_cast<pid_t>(call.arguments[2]);
    const auto is_ours = [&](pid_t id) {
        return id > 0 && ::access(task_path(pid, id, "").c_str(), F_OK) == 0;
    };
    std::array<Count, 2> room{};
    if (subject.is_gil(address)) {
        blockage.on = "gil";
    } else if (operation == FUTEX_LOCK_PI || (operation == FUTEX_WAIT && expected == 2)) {
        if (subject.read_words(address, room).size() < room.size()) return;
        const auto [word, count, owner, users] = std::bit_cast<std::array<pid_t, 4>>(room);
        if (users < 1 || !is_ours(owner)) return;
        blockage = {.on = "mutex", .variable = subject.variable_at(address), .holder = {pid, owner}};
    } else if ((call.arguments[1] & FUTEX_PRIVATE_FLAG) == 0 && expected > 2 && is_ours(expected)) {
        blockage = {.on = "join", .holder = {pid, expected}};
    }
}

void add_descriptor(Blockage& blockage, pid_t thread, Count number, const Stat& state, Holders& holders) {
    const std::string link = read_link(descriptor_path(thread, number));
    if (link.starts_with('/')) blockage.path = without_deleted_mark(link);
    // Even a cached answer may wait for a lock that the blocked call holds.
    blockage.medium =
        state.is_blocked && is_data_path(link) ? Medium::file : describe_open_file(thread, number).medium;
    if (blockage.medium == Medium::pipe)
        blockage.holder = holders.of_pipe(link, blockage.on == "read", thread);
}

Blockage by_system_call(pid_t pid, pid_t thread, const Stat& state, const SystemCall& call, Subject& subject,
                        Holders& holders) {
    // A 32-bit program numbers its calls otherwise.
    const auto* known = std::ranges::find(blocking_calls, call.number, &BlockingCall::number);
    if (known == blocking_calls.end() || call.sp <= UINT32_MAX) return by_sleeping_place(pid, thread);
    Blockage blockage{known->on};
    const Count first = call.arguments[0];
    if (call.number == SYS_futex) add_futex(blockage, pid, call, subject);
    if (known->takes == Takes::descriptor) add_descriptor(blockage, thread, first, state, holders);
    if (known->takes == Takes::path || known->takes == Takes::folder_and_path) {
        blockage.path = known->takes == Takes::path
                            ? subject.read_path(AT_FDCWD, first)
                            : subject.read_path(static_cast<int>(first), call.arguments[1]);
        blockage.medium = by_sleeping_place(pid, thread).medium;
    }
    // Without descriptors, this is how Python before 3.11 sleeps.
    if (call.number == SYS_pselect6 && static_cast<int>(first) == 0) blockage.on = "sleep";
    return blockage;
}

}  // namespace

std::optional<SystemCall> parse_system_call(std::string_view line) {
    const std::string_view number = take_word(line);
    if (line.empty()) return std::nullopt;
    SystemCall call;
    if (number != "-1") {
        call.number = static_cast<long>(leading_number(number).value_or(0));
        for (Count& argument : call.arguments) argument = hexadecimal(take_word(line));
    }
    call.sp = hexadecimal(take_word(line));
    call.pc = hexadecimal(take_word(line));
    return call;
}

Blockage blockage_of(pid_t pid, pid_t thread, const Stat& state, const std::optional<SystemCall>& call,
                     Subject& subject, Holders& holders) {
    if (state.is_stopped) return {"stopped"};
    Blockage blockage =
        call ? by_system_call(pid, thread, state, *call, subject, holders) : by_sleeping_place(pid, thread);
    if (blockage.on == "flock" || blockage.on == "fcntl") blockage.holder = Holders::of_lock(pid);
    if (state.is_blocked && blockage.medium == Medium::none &&
        (!blockage.path.empty() || blockage.on == "close"))
        blockage.medium = Medium::file;
    if (state.is_blocked && blockage.on == "other") blockage.on = "kernel";
    return blockage;
}

}  // namespace sextant::recorder
