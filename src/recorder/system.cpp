#include "recorder/system.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <ctime>

namespace sextant::recorder {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

// Descriptors from here up are closed after use, so that some are always free.
int first_unkept_descriptor = 0;

Descriptor open_to_read(const std::string& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

// In the abstract namespace, which needs no file and no cleaning up.
sockaddr_un address_of(std::string_view name) {
    sockaddr_un address{.sun_family = AF_UNIX};
    ("sextant-record/" + std::to_string(::getuid()) + '/' + digest(name)).copy(address.sun_path + 1, 100);
    return address;
}

}  // namespace

Count clock_ns(clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return time.tv_sec * ns_per_s + time.tv_nsec;
}

Count monotonic_ms() {
    return clock_ns(CLOCK_MONOTONIC) / ns_per_ms;
}

MaybeCount process_cpu_ns(pid_t pid) {
    // The kernel's id for that clock. clock_getcpuclockid gives the same, at the cost of a system call.
    const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3 | 2);
    timespec time{};
    if (::clock_gettime(clock, &time) != 0) return std::nullopt;
    return time.tv_sec * ns_per_s + time.tv_nsec;
}

Count ticks_to_ns(Count ticks) {
    static const Count ns_per_tick = ns_per_s / ::sysconf(_SC_CLK_TCK);
    return ticks * ns_per_tick;
}

Count page_bytes() {
    static const Count bytes = ::sysconf(_SC_PAGESIZE);
    return bytes;
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

MaybeCount number_variable(const char* name) {
    return leading_number(variable(name));
}

std::string_view variable_in(std::string_view environment, std::string_view name) {
    while (!environment.empty()) {
        const std::string_view entry = take_word(environment, '\0');
        if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
            return entry.substr(name.size() + 1);
    }
    return {};
}

MaybeCount leading_number(std::string_view text) {
    while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
    Count value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
    return value;
}

Count hexadecimal(std::string_view text) {
    if (text.starts_with("0x")) text.remove_prefix(2);
    Count value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value, 16);
    return value;
}

MaybeCount labelled_number(std::string_view text, std::string_view label) {
    for (std::size_t at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
        if (at == 0 || text[at - 1] == '\n') return leading_number(text.substr(at + label.size()));
    }
    return std::nullopt;
}

std::string_view take_word(std::string_view& text, char separator) {
    while (text.starts_with(separator)) text.remove_prefix(1);
    const std::string_view word(text.begin(), std::ranges::find(text, separator));
    text.remove_prefix(word.size());
    return word;
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string_view without_deleted_mark(std::string_view path) {
    constexpr std::string_view mark = " (deleted)";
    return path.ends_with(mark) ? path.substr(0, path.size() - mark.size()) : path;
}

std::string proc_path(pid_t pid, std::string_view file) {
    return ("/proc/" + std::to_string(pid) + '/').append(file);
}

std::string task_path(pid_t pid, pid_t thread, std::string_view file) {
    return proc_path(pid, "task/" + std::to_string(thread) + '/').append(file);
}

std::string program_beside_us(std::string_view name) {
    const std::string self = read_link("/proc/self/exe");
    return self.substr(0, self.rfind('/') + 1).append(name);
}

std::string kernel_path(std::string_view path) {
    return std::string(variable("SEXTANT_RECORD_SYSROOT")).append(path);
}

std::string read_text(const std::string& path) {
    const Descriptor file = open_to_read(path);
    std::string text;
    std::array<char, 8192> block;
    for (ssize_t size = 0; file && (size = ::read(file.get(), block.data(), block.size())) > 0;)
        text.append(block.data(), size);
    return text;
}

std::string read_link(const std::string& path) {
    std::array<char, PATH_MAX> target;
    return {target.data(), static_cast<std::size_t>(
                               std::max<ssize_t>(::readlink(path.c_str(), target.data(), target.size()), 0))};
}

bool for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
    const Descriptor file = open_to_read(path);
    std::string pending;
    std::array<char, 8192> block;
    ssize_t size = -1;
    while (file && (size = ::read(file.get(), block.data(), block.size())) > 0) {
        pending.append(block.data(), size);
        const std::size_t whole = pending.rfind('\n') + 1;
        for (std::string_view lines(pending.data(), whole); lines.size() > 1;) visit(take_word(lines, '\n'));
        pending.erase(0, whole);
    }
    if (!pending.empty() && pending != "\n") visit(pending);
    return size == 0;
}

std::vector<std::string> folder_entries(const std::string& path) {
    std::vector<std::string> names;
    DIR* folder = ::opendir(path.c_str());
    if (folder == nullptr) return names;
    while (const dirent* entry = ::readdir(folder)) {
        if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    ::closedir(folder);
    std::ranges::sort(names);
    return names;
}

std::optional<std::string_view> ProcFile::read() {
    static std::string buffer(8192, '\0');
    Descriptor file = kept_ ? std::move(kept_) : open_to_read(path_);
    if (!file) return std::nullopt;
    // The kernel gives about a page at a time, so a much shorter piece is the last.
    constexpr ssize_t nearly_a_page = 4000;
    std::size_t size = 0;
    ssize_t piece = 0;
    do {
        if (buffer.size() < size + 4096) buffer.resize(2 * buffer.size());
        piece = ::pread(file.get(), buffer.data() + size, buffer.size() - size, static_cast<off_t>(size));
        size += std::max<ssize_t>(piece, 0);
    } while (piece >= nearly_a_page);
    if (file.get() < first_unkept_descriptor) kept_ = std::move(file);
    if (piece < 0) return std::nullopt;
    return std::string_view(buffer.data(), size);
}

std::optional<Stat> parse_stat(std::string_view text) {
    const std::size_t open = text.find('(');
    const std::size_t close = text.rfind(')');
    if (open == std::string_view::npos || close == std::string_view::npos || close < open)
        return std::nullopt;
    std::array<Count, 34> field{};  // Numbered as in proc(5).
    std::string_view rest = text.substr(close + 1);
    for (std::size_t index = 3; index < field.size(); ++index)
        field[index] = leading_number(take_word(rest)).value_or(0);
    constexpr Count forked_without_exec = 0x40;
    static const Count page_kib = ::sysconf(_SC_PAGESIZE) / 1024;
    return Stat{.name = std::string(text.substr(open + 1, close - open - 1)),
                .parent = static_cast<pid_t>(field[4]),
                .is_fork = (field[9] & forked_without_exec) != 0,
                .is_loaded = field[26] != 0,
                .is_running = text.substr(close).starts_with(") R"),
                .is_stopped = text.substr(close).starts_with(") T"),
                .is_blocked = text.substr(close).starts_with(") D"),
                .ignores_children = (field[33] >> (SIGCHLD - 1) & 1) != 0,
                .faults = field[10] + field[12],
                .major_faults = field[12],
                .child_faults = field[11] + field[13],
                .child_major_faults = field[13],
                .user_ns = ticks_to_ns(field[14]),
                .system_ns = ticks_to_ns(field[15]),
                .child_user_ns = ticks_to_ns(field[16]),
                .child_system_ns = ticks_to_ns(field[17]),
                .threads = field[20],
                .start_ns = ticks_to_ns(field[22]),
                .virtual_kib = field[23] / 1024,
                .rss_kib = field[24] * page_kib};
}

std::optional<Stat> read_stat(pid_t pid) {
    return parse_stat(read_text(proc_path(pid, "stat")));
}

std::optional<Stat> read_stat(pid_t pid, pid_t thread) {
    return parse_stat(read_text(task_path(pid, thread, "stat")));
}

std::vector<pid_t> threads_of(pid_t pid) {
    std::vector<pid_t> threads;
    for (const std::string& name : folder_entries(proc_path(pid, "task")))
        threads.push_back(static_cast<pid_t>(leading_number(name).value_or(0)));
    return threads;
}

std::vector<pid_t> children_of(pid_t pid) {
    std::vector<pid_t> children;
    for (const pid_t thread : threads_of(pid)) {
        const std::string text = read_text(proc_path(pid, "task/" + std::to_string(thread) + "/children"));
        std::string_view list = text;
        while (const MaybeCount child = leading_number(take_word(list)))
            children.push_back(static_cast<pid_t>(*child));
    }
    return children;
}

void raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    // Each open file of /proc holds a page of the kernel's memory, which is charged to the job.
    constexpr rlim_t most_kept = 4096;
    if (::setrlimit(RLIMIT_NOFILE, &limit) == 0)
        first_unkept_descriptor = static_cast<int>(std::min(limit.rlim_cur / 2, most_kept));
}

void close_descriptors_except(std::initializer_list<int> kept) {
    for (const std::string& name : folder_entries("/proc/self/fd")) {
        const int number = static_cast<int>(leading_number(name).value_or(0));
        if (std::ranges::find(kept, number) == kept.end()) ::close(number);
    }
}

void fill_standard_descriptors() {
    for (;;) {
        Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
        if (!null || null.get() > STDERR_FILENO) return;
        static_cast<void>(null.release());
    }
}

bool is_pipe_or_socket(int descriptor) {
    struct stat status{};
    return ::fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool connect_sockets(Descriptor& first, Descriptor& second) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
    first = Descriptor(ends[0]);
    second = Descriptor(ends[1]);
    return true;
}

bool connect_pipe(Descriptor& read_end, Descriptor& write_end, int flags) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | flags) != 0) return false;
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
    return true;
}

bool wait_readable(int descriptor, Count timeout_ms) {
    pollfd wanted{.fd = descriptor, .events = POLLIN};
    return ::poll(&wanted, 1, static_cast<int>(timeout_ms)) > 0;
}

Descriptor claim_name(std::string_view name) {
    Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_un address = address_of(name);
    if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return {};
    ::listen(socket.get(), 1);
    return socket;
}

bool is_claimed(std::string_view name) {
    const Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_un address = address_of(name);
    return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
           errno == EAGAIN;
}

void wait_for_release(std::string_view name, Count timeout_ms) {
    const Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_un address = address_of(name);
    // The holder never accepts, so the connection is reset when it goes.
    if (socket && ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
        wait_readable(socket.get(), timeout_ms);
}

std::string digest(std::string_view text) {
    Count hash = 0xcbf29ce484222325;  // FNV-1a
    for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    std::string digits;
    for (int shift = 60; shift >= 0; shift -= 4) digits += hex_digits[hash >> shift & 0xf];
    return digits;
}

void print_message(std::string_view text, std::string_view hint) {
    std::string line = "sextant record: ";
    const auto byte_at = [&](std::size_t at) {
        return at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
    };
    // UTF-8 writes the second set of control characters as C2 80 to C2 9F.
    const auto begins_wide_control = [&](std::size_t at) {
        return byte_at(at) == 0xc2 && byte_at(at + 1) >> 5 == 4;
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
        const int byte = byte_at(at);
        if (byte < 0x20 || byte == 0x7f || begins_wide_control(at) || begins_wide_control(at - 1))
            line += {'\\', 'x', hex_digits[byte >> 4], hex_digits[byte & 0xf]};
        else
            line += text[at];
    }
    if (!hint.empty()) line.append("\n  ").append(hint);
    line += '\n';
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace sextant::recorder
