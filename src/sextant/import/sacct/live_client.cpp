#include "sextant/import/sacct/live_client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "sextant/base/io/child_process.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/stop.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"

namespace sextant::accounting {
namespace {

/// Under Python we are not the running program, and a wheel has copies in place of links.
bool is_our_stand_in(const std::string& program) {
    std::error_code ignored;
    const std::filesystem::path real = std::filesystem::canonical(program, ignored);
    return same_file(program, "/proc/self/exe") || real.filename() == "sextant" ||
           real.parent_path().string().ends_with("/libexec/sextant");
}

}  // namespace

std::string find_slurm_client(std::string_view name) {
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path == nullptr ? "" : path, ":")) {
        std::string program = fmt::format("{}/{}", folder, name);
        if (!folder.empty() && ::access(program.c_str(), X_OK) == 0 && !is_our_stand_in(program))
            return program;
    }
    return {};
}

std::vector<std::string> slurm_client_environment() {
    // Without the second, an array's list of waiting tasks is cut at 64 bytes.
    std::vector<std::string> variables{"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"};
    // sacct and sstat do not obey SLURM_CLUSTERS, so it would send only the others to another cluster.
    constexpr std::array dropped{
        "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN=", "SACCT_FORMAT=", "SLURM_JSON=",
        "SLURM_YAML=",        "SQUEUE_",           "SINFO_",        "SLURM_CLUSTERS="};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        if (std::ranges::none_of(dropped, [&](const char* start) { return variable.starts_with(start); }))
            variables.emplace_back(variable);
    }
    return variables;
}

std::chrono::seconds slurm_time_limit() {
    const char* setting = std::getenv("SEXTANT_SLURM_TIMEOUT");
    return std::chrono::seconds(std::clamp<std::int64_t>(
        parse_integer(setting == nullptr ? "" : setting).value_or(10), 1, seconds_per_day));
}

bool wait_for_output(int descriptor, std::chrono::steady_clock::time_point deadline) {
    constexpr int slice_ms = 100;
    pollfd output{.fd = descriptor, .events = POLLIN};
    while (std::chrono::steady_clock::now() < deadline) {
        throw_if_stopped();
        if (::poll(&output, 1, slice_ms) > 0) return true;
    }
    return false;
}

WindowTooWide::WindowTooWide()
    : Error(
          "sacct refused to look at so long a time (the site's MaxQueryTimeRange)\n"
          "  Give a shorter one with --since and --until, or a job's id.") {}

bool says_too_wide(std::string_view message) {
    return message.find("Too wide of a date range") != std::string_view::npos;
}

Instant ask_in_windows(Instant from, Instant to, const std::function<bool(Instant, Instant)>& ask) {
    constexpr Instant narrowest = 3600;
    constexpr Instant widest = 366 * seconds_per_day;
    Instant width = std::min((to - from + 1) / 2, widest);
    for (int answers = 0; to > from && answers < max_windows && width >= narrowest;) {
        const Instant start = std::max(from, to - width);
        try {
            if (!ask(start, to)) return from;
            to = start;
            ++answers;
        } catch (const WindowTooWide&) {
            width = (width + 1) / 2;
        }
    }
    return to;
}

std::optional<std::string> ask_slurm(std::string_view client, std::vector<std::string> arguments,
                                     const Context& context) {
    constexpr std::size_t max_bytes = std::size_t{256} << 20U;
    const std::string program = find_slurm_client(client);
    if (program.empty()) {
        context.diagnostics.detail(fmt::format("there is no {} on PATH to ask", client));
        return std::nullopt;
    }
    arguments.insert(arguments.begin(), program);
    context.diagnostics.detail(fmt::format("running {}", fmt::join(arguments, " ")));
    const auto deadline = std::chrono::steady_clock::now() + slurm_time_limit();
    ChildProcess child(std::move(arguments), slurm_client_environment());
    const Descriptor output = child.take_output();
    std::string text;
    std::string block(std::size_t{1} << 16U, '\0');
    while (true) {
        if (text.size() > max_bytes || !wait_for_output(output.get(), deadline)) {
            context.diagnostics.warning(fmt::format("{} did not finish its answer in {} s, and was stopped",
                                                    client, slurm_time_limit().count()));
            return std::nullopt;
        }
        const ssize_t count = ::read(output.get(), block.data(), block.size());
        if (count == 0 || (count < 0 && errno != EINTR)) break;
        if (count > 0) text.append(block, 0, count);
    }
    if (child.succeeded()) return text;
    InputStream messages(std::string(client), child.take_errors());
    const std::string_view said = trim(messages.peek(1024));
    if (says_too_wide(said)) throw WindowTooWide();
    const bool is_unknown = said.find("Invalid job id") != std::string_view::npos || text.starts_with("Job ");
    context.diagnostics.report(
        is_unknown ? Diagnostics::Level::detail : Diagnostics::Level::warning,
        fmt::format("{} failed: {}", client, printable(said.substr(0, said.find('\n')))));
    return std::nullopt;
}

}  // namespace sextant::accounting
