#pragma once

// Clocks, the environment, and the small text files of /proc and /sys.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/io/descriptor.hpp"

namespace sextant::recorder {

using Count = std::uint64_t;
using MaybeCount = std::optional<Count>;

inline constexpr Count ns_per_ms = 1'000'000;
inline constexpr Count ns_per_s = 1'000'000'000;
inline constexpr Count kib_per_mib = 1024;

/// The difference, or 0 where it would be negative.
constexpr Count excess(Count value, Count over) {
    return value > over ? value - over : 0;
}
constexpr MaybeCount flag(bool is_set) {
    return is_set ? MaybeCount(1) : std::nullopt;
}
constexpr MaybeCount divided(MaybeCount value, Count by) {
    return value ? MaybeCount(*value / by) : value;
}

Count clock_ns(clockid_t clock);
Count monotonic_ms();
/// Of all its threads, ended ones included. Nothing once it has been reaped.
MaybeCount process_cpu_ns(pid_t pid);
Count ticks_to_ns(Count ticks);
Count page_bytes();

/// Empty if it is not set.
std::string_view variable(const char* name);
MaybeCount number_variable(const char* name);
/// The value in the text of /proc/PID/environ; empty if it is not set.
std::string_view variable_in(std::string_view environment, std::string_view name);

/// The number that `text` begins with, after any blanks.
MaybeCount leading_number(std::string_view text);
/// With or without 0x; 0 if there is none.
Count hexadecimal(std::string_view text);
/// The number after `label` on the line that begins with it.
MaybeCount labelled_number(std::string_view text, std::string_view label);
/// Removes and returns the text up to the next separator, skipping separators at the start.
std::string_view take_word(std::string_view& text, char separator = ' ');
std::string_view base_name(std::string_view path);
/// Without the mark that /proc puts after a deleted file's path.
std::string_view without_deleted_mark(std::string_view path);

std::string proc_path(pid_t pid, std::string_view file);
std::string task_path(pid_t pid, pid_t thread, std::string_view file);
std::string program_beside_us(std::string_view name);
/// A path of the kernel's, below $SEXTANT_RECORD_SYSROOT if that is set.
std::string kernel_path(std::string_view path);
/// Empty if it cannot be read.
std::string read_text(const std::string& path);
std::string read_link(const std::string& path);
/// For files that can be large. False if it cannot be opened or read.
bool for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit);
/// Sorted; empty if it cannot be read.
std::vector<std::string> folder_entries(const std::string& path);

/// A file of /proc that is read again and again. Keeping it open halves the cost, and ties it to one process
/// even if the id is reused.
class ProcFile {
public:
    ProcFile() = default;
    explicit ProcFile(std::string path) : path_(std::move(path)) {}
    /// The text is valid until the next read of any ProcFile.
    std::optional<std::string_view> read();

private:
    std::string path_;
    Descriptor kept_;
};

/// What /proc/PID/stat says.
struct Stat {
    std::string name;
    pid_t parent = 0;
    bool is_fork = false;    ///< It has not called exec, so it may share anonymous pages with its parent.
    bool is_loaded = false;  ///< False in the middle of an exec, while it has no arguments or environment.
    bool is_running = false;
    bool is_stopped = false;
    bool is_blocked = false;  ///< In state D, which nearly always means storage.
    bool ignores_children = false;
    Count faults = 0, major_faults = 0, child_faults = 0, child_major_faults = 0;
    Count user_ns = 0, system_ns = 0, child_user_ns = 0, child_system_ns = 0;
    Count threads = 0, start_ns = 0, virtual_kib = 0, rss_kib = 0;
};
std::optional<Stat> parse_stat(std::string_view text);
std::optional<Stat> read_stat(pid_t pid);
std::optional<Stat> read_stat(pid_t pid, pid_t thread);
std::vector<pid_t> threads_of(pid_t pid);
std::vector<pid_t> children_of(pid_t pid);

/// Lets ProcFile keep as many files open as the hard limit allows.
void raise_descriptor_limit();
void close_descriptors_except(std::initializer_list<int> kept);
/// Fills any free standard descriptor, so that a stray message cannot land in one of our files.
void fill_standard_descriptors();
bool is_pipe_or_socket(int descriptor);
/// For whole messages, both ways. They close on exec.
bool connect_sockets(Descriptor& first, Descriptor& second);
bool connect_pipe(Descriptor& read_end, Descriptor& write_end, int flags = 0);
/// False if the time ran out first.
bool wait_readable(int descriptor, Count timeout_ms);

/// A name that one process of this user on this node can hold, until it closes the result or dies.
Descriptor claim_name(std::string_view name);
bool is_claimed(std::string_view name);
void wait_for_release(std::string_view name, Count timeout_ms);
/// Sixteen hexadecimal digits that stand for the text.
std::string digest(std::string_view text);

/// Control characters in `text` are escaped. `hint` follows on a line of its own.
void print_message(std::string_view text, std::string_view hint = {});

}  // namespace sextant::recorder
