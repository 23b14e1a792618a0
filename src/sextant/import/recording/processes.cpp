#include <algorithm>
#include <span>
#include <utility>

#include "sextant/base/text/units.hpp"
#include "sextant/import/recording/run.hpp"

namespace sextant::recording {
namespace {

struct ProgramSum {
    profile::RecordedProgram program;
    std::vector<std::pair<FineInstant, double>> peak_changes;
};

void add_periods(const Writer& writer, const Log& log, std::vector<profile::Period>& periods) {
    using Key = journal::Program;
    periods.push_back({writer.instant(log.begin_ms), writer.instant(log.begin_ms)});
    bool running = true;
    log.for_each([&](std::string_view payload) {
        const Numbers<Key> record(payload);
        const FineInstant time = writer.instant(record[Key::time_ms]);
        if (!running) periods.push_back({time, time});
        periods.back().to = std::max(periods.back().to, time);
        running = record[Key::processes] > 0;
    });
    if (running) periods.back().to = writer.period().to;
}

void add_program(const Writer& writer, const Log& log, ProgramSum& sum) {
    using Key = journal::Program;
    const Numbers<Key> last(log.last());
    profile::RecordedProgram& program = sum.program;
    const auto processes = [&](Key key) {
        return static_cast<std::int64_t>(std::min(last.or_zero(key), 1e12));
    };
    program.count = program.count.value_or(0) + processes(Key::count);
    program.cpu_s += last.or_zero(Key::cpu_ms) / 1000;
    if (!writer.has_end && last[Key::processes] > 0) {
        program.running += processes(Key::processes);
        program.mem_bytes += last.or_zero(Key::mem_kib) * kib;
    }
    add_periods(writer, log, program.periods);
    if (!last.has(Key::mem_peak_kib)) return;
    sum.peak_changes.emplace_back(writer.instant(log.begin_ms), last[Key::mem_peak_kib] * kib);
    sum.peak_changes.emplace_back(program.periods.back().to + 1e-3, -last[Key::mem_peak_kib] * kib);
}

profile::RecordedProgram finish_program(ProgramSum sum) {
    std::ranges::sort(sum.peak_changes);
    double held = 0;
    for (const auto& [time, change] : sum.peak_changes) {
        held += change;
        sum.program.mem_peak_bytes = std::max(sum.program.mem_peak_bytes.value_or(0), held);
    }
    std::vector<profile::Period> periods = std::exchange(sum.program.periods, {});
    std::ranges::sort(periods, {}, &profile::Period::from);
    for (auto& joined = sum.program.periods; const profile::Period& period : periods) {
        if (joined.empty() || period.from > joined.back().to) joined.push_back(period);
        joined.back().to = std::max(joined.back().to, period.to);
    }
    return std::move(sum.program);
}

/// Threads that never entered the runtime and did little are helpers, such as those of an MPI library.
void add_team(const Writer& writer, std::span<const std::string_view> threads,
              std::vector<profile::ThreadTeam>& teams) {
    using Key = journal::Thread;
    std::vector<Numbers<Key>> records(threads.begin(), threads.end());
    if (std::ranges::none_of(records, [](const auto& one) { return one.has(Key::openmp_ms); })) return;
    std::ranges::stable_sort(records, {}, [](const auto& one) { return one[Key::tid] != one[Key::pid]; });
    const Numbers<Key> main = records.front();
    double busiest_ms = 0;
    for (const auto& thread : records) busiest_ms = std::fmax(busiest_ms, thread[Key::cpu_ms]);
    const double first_ms = std::min(main.or_zero(Key::first_ms), main[Key::time_ms]);
    profile::ThreadTeam team{
        writer.step,
        writer.node,
        writer.ranks.empty() ? writer.start.whole(journal::Start::rank) : main.whole(Key::rank),
        std::string(text_in(threads.front(), Key::program)),
        {writer.instant(first_ms), writer.instant(main[Key::time_ms])}};
    for (const auto& thread : records) {
        const double cpu_ms = thread.or_zero(Key::cpu_ms);
        if (thread.or_zero(Key::openmp_ms) == 0 && cpu_ms < 0.1 * busiest_ms) continue;
        if (cpu_ms >= 0.1 * busiest_ms && !tells_waiting(thread)) return;
        const double waiting_ms =
            std::min(cpu_ms, thread.or_zero(Key::openmp_ms) + thread.or_zero(Key::mpi_ms));
        team.threads.push_back(
            {thread.whole(Key::tid).value_or(0), (cpu_ms - waiting_ms) / 1000, waiting_ms / 1000});
    }
    if (team.threads.size() > 1) teams.push_back(std::move(team));
}

}  // namespace

std::vector<profile::RecordedProgram> programs_of(const Writers& writers) {
    std::map<std::string_view, ProgramSum> sums;
    double unnamed_s = 0;
    for (const Writer* writer : writers) {
        double named_ms = 0;
        for (const auto& [name, log] : writer->programs) {
            add_program(*writer, log, sums[name]);
            named_ms += Numbers<journal::Program>(log.last()).or_zero(journal::Program::cpu_ms);
        }
        // While it runs, a program's record can be older than the sample.
        const double total_ms =
            Numbers<journal::Sample>(writer->samples.last()).or_zero(journal::Sample::cpu_ms);
        if (writer->has_end) unnamed_s += std::max(0.0, total_ms - named_ms) / 1000;
    }
    std::vector<profile::RecordedProgram> programs;
    double named_s = 0;
    for (auto& [name, sum] : sums) {
        sum.program.command = name;
        named_s += sum.program.cpu_s;
        programs.push_back(finish_program(std::move(sum)));
    }
    if (unnamed_s > std::max(0.05, 0.01 * named_s))
        programs.push_back({.command = "(brief)", .cpu_s = unnamed_s});
    std::ranges::stable_sort(programs, std::greater(), &profile::RecordedProgram::cpu_s);
    return programs;
}

std::vector<profile::ThreadTeam> teams_of(const Writers& writers) {
    std::vector<profile::ThreadTeam> teams;
    for (const Writer* writer : writers) {
        std::map<std::int64_t, std::vector<std::string_view>> by_process;
        for (const auto& [ids, payload] : writer->threads) by_process[ids.first].push_back(payload);
        for (const auto& [pid, threads] : by_process) add_team(*writer, threads, teams);
    }
    return teams;
}

}  // namespace sextant::recording
