#include "sextant/scheduler/client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "sextant/base/io/child_process.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/stop.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/collector.hpp"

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

std::string find_client(std::string_view name) {
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path == nullptr ? "" : path, ":")) {
        std::string program = fmt::format("{}/{}", folder, name);
        if (!folder.empty() && ::access(program.c_str(), X_OK) == 0 && !is_our_stand_in(program))
            return program;
    }
    return {};
}

std::chrono::seconds client_time_limit() {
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

std::vector<std::string> own_environment() {
    std::vector<std::string> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
    return variables;
}

std::optional<Answer> ask_client(std::string_view client, std::vector<std::string> arguments,
                                 const Context& context, std::vector<std::string> environment,
                                 std::chrono::seconds limit) {
    constexpr std::size_t max_bytes = std::size_t{256} << 20U;
    const std::string program = find_client(client);
    if (program.empty()) {
        context.diagnostics.detail(fmt::format("there is no {} on PATH to ask", client));
        return std::nullopt;
    }
    arguments.insert(arguments.begin(), program);
    context.diagnostics.detail(fmt::format("running {}", fmt::join(arguments, " ")));
    const auto deadline = std::chrono::steady_clock::now() + limit;
    ChildProcess child(std::move(arguments), std::move(environment));
    const Descriptor output = child.take_output();
    Answer answer;
    std::string block(std::size_t{1} << 16U, '\0');
    while (true) {
        if (answer.text.size() > max_bytes || !wait_for_output(output.get(), deadline)) {
            context.diagnostics.warning(
                fmt::format("{} did not finish its answer in {} s, and was stopped", client, limit.count()));
            return std::nullopt;
        }
        const ssize_t count = ::read(output.get(), block.data(), block.size());
        if (count == 0 || (count < 0 && errno != EINTR)) break;
        if (count > 0) answer.text.append(block, 0, count);
    }
    answer.succeeded = child.succeeded();
    answer.complaint = trim(InputStream(std::string(client), child.take_errors()).peek(1024));
    return answer;
}

void report_failure(std::string_view client, const Answer& answer, bool job_is_unknown,
                    const Context& context) {
    context.diagnostics.report(
        job_is_unknown ? Diagnostics::Level::detail : Diagnostics::Level::warning,
        fmt::format("{} failed: {}", client,
                    printable(answer.complaint.substr(0, answer.complaint.find('\n')))));
}

JobSet read_answer(std::string_view client, std::string_view text, const Format& format,
                   const ReadOptions& options, const Context& context) {
    RecordCollector records(options, context);
    InputStream input = InputStream::from_memory(std::string(client), text);
    records.read(format, input);
    return std::move(records).take_jobs();
}

}  // namespace sextant::accounting
