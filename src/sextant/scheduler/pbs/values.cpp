// What the attributes of a job mean.

#include <algorithm>
#include <csignal>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/digits.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/scheduler/pbs/pbs.hpp"
#include "sextant/scheduler/spelling.hpp"

namespace sextant::pbs {
namespace {

using accounting::State, accounting::narrow, accounting::parse_digits, accounting::take_char,
    accounting::take_digits;

struct Ending {
    int status;
    State state;
    accounting::FailureWords words;
};

constexpr accounting::FailureWords not_started{
    "PBS could not start it",
    "Check that its shell exists, and that it may write its output files. If so, tell the site's staff."};
constexpr accounting::FailureWords over_cpu_time{"it reached its limit on CPU time",
                                                 "Raise cput, or leave it out."};
constexpr accounting::FailureWords over_cpus{"it kept more CPUs busy than it asked for",
                                             "Raise ncpus, or start fewer threads."};

/// The two differ from -8 on. Torque's are given PBS Pro's numbers.
constexpr auto endings = std::to_array<Ending>({
    {-1, State::failed, not_started},
    {-2, State::failed, not_started},
    {-3, State::failed, not_started},
    {-4, State::node_fail},
    {-5, State::node_fail},
    {-6, State::node_fail},
    {-14, State::node_fail},
    {-20, State::node_fail},
    {-17, State::cancelled},
    {-19, State::cancelled},
    {-24, State::failed, over_cpus},
    {-25, State::failed, over_cpus},
    {-26, State::out_of_memory},
    {-27, State::out_of_memory},
    {-28, State::failed, over_cpu_time},
    {-29, State::timeout},
});
constexpr std::array<int, 6> torques_from_minus_8{-1, -1, -27, -29, -28, -3};
constexpr int over_virtual_memory = -26;
constexpr int over_memory = -27;
constexpr int over_cpu_time_status = -28;
constexpr int over_time = -29;

const Ending* ending_of(std::int64_t status) {
    const auto* found = std::ranges::find(endings, status, &Ending::status);
    return found == endings.end() ? nullptr : found;
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    return piece;
}

/// Of "0", "0*13" or Torque's "0-3,6".
std::int64_t cpus_in_slots(std::string_view slots) {
    constexpr std::int64_t most = 1'000'000;
    std::int64_t cpus = 0;
    do {
        const std::int64_t first = take_digits(slots);
        const std::int64_t count = take_char(slots, '*')   ? take_digits(slots)
                                   : take_char(slots, '-') ? take_digits(slots) - first + 1
                                                           : 1;
        if (first < 0 || count < 0 || count > most) throw Error("exec_host is not a list of hosts and slots");
        cpus += count;
    } while (take_char(slots, ','));
    return cpus;
}

void read_allocation(const Attributes& job, accounting::TextPool& pool, Run& run) {
    thread_local std::vector<std::string_view> hosts;
    hosts.clear();
    std::int64_t slots = 0;
    for (std::string_view rest = job["exec_host"]; !rest.empty();) {
        std::string_view chunk = take_until(rest, '+');
        const std::string_view host = take_until(chunk, '/');
        if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
        slots += cpus_in_slots(chunk);
    }
    set_hosts(run, hosts, pool);
    run.requested_cpus = job.count<std::int32_t>("Resource_List.ncpus");
    // Torque's ncpus has nothing to do with its slots, and PBS Pro's exec_host may say *0.
    const bool by_slots = job["exec_vnode"].empty() && slots > 0;
    run.cpus = by_slots ? narrow<std::int32_t>(Maybe(slots)) : run.requested_cpus;
    if (by_slots) run.requested_cpus = run.cpus;
    run.cpus.fill(slots > 0 ? narrow<std::int32_t>(Maybe(slots)) : Maybe<std::int32_t>());
    const Maybe<std::int32_t> chunks = narrow<std::int32_t>(parse_digits(job["Resource_List.nodect"]));
    if (!run.start) run.nodes = chunks;

    run.gpus = job.count<std::int32_t>("Resource_List.ngpus");
    if (const std::string_view nodes = job["Resource_List.nodes"];
        !nodes.empty() && nodes.find('+') == std::string_view::npos && chunks) {
        const auto each = narrow<std::int16_t>(parse_digits(item_of(nodes, "gpus")));
        if (each) run.gpus.fill(narrow<std::int32_t>(Maybe(std::int64_t{*each} * *chunks)));
    }
    if (const std::string_view place = job["Resource_List.place"];
        place.find("excl") != std::string_view::npos)
        run.exclusive = accounting::Exclusive::yes;
}

void read_memory(const Attributes& job, const accounting::RecordPlace& place, bool ran_out_of_virtual,
                 Run& run) {
    run.mem_peak_bytes = job.amount("resources_used.mem", parse_size);
    run.mem_source = accounting::MemorySource::node_peaks;
    run.mem_alloc_bytes = job.amount("Resource_List.mem", parse_size);
    if (const auto each = job.amount("Resource_List.pmem", parse_size);
        each && run.cpus && !run.mem_alloc_bytes) {
        run.mem_alloc_bytes = *each * *run.cpus;
        run.mem_per_cpu = true;
    }
    const Maybe<double> virtual_limit = job.amount("Resource_List.vmem", parse_size);
    if (virtual_limit.value_or(0) > 0 && (!run.mem_alloc_bytes || ran_out_of_virtual)) {
        const Maybe<double> peak = job.amount("resources_used.vmem", parse_size);
        run.details().request.virtual_limit_bytes = virtual_limit;
        if (peak.value_or(0) > 0) run.details().request.virtual_peak_bytes = peak;
    }
    if (!place.reading.options.keep_steps) return;
    const std::string_view select = job["Resource_List.select"];
    const std::string_view nodes = job["Resource_List.nodes"];
    if (select.empty() && nodes.empty()) return;
    run.details().request.text =
        place.pool.keep(select.empty() ? "nodes=" + std::string(nodes) : "select=" + std::string(select));
}

/// PBS Pro's code for the first limit that its use has reached.
Maybe<std::int64_t> exceeded_limit(const Attributes& job) {
    const auto exceeds = [&](Attributes::Name use, Attributes::Name request, auto parse) {
        const Maybe<double> used = job.amount(use, parse);
        const Maybe<double> limit = job.amount(request, parse);
        return used && limit.value_or(0) > 0 && *used >= *limit;
    };
    if (exceeds("resources_used.walltime", "Resource_List.walltime", parse_clock)) return over_time;
    if (exceeds("resources_used.cput", "Resource_List.cput", parse_clock)) return over_cpu_time_status;
    if (exceeds("resources_used.vmem", "Resource_List.vmem", parse_size)) return over_virtual_memory;
    if (exceeds("resources_used.mem", "Resource_List.mem", parse_size)) return over_memory;
    return {};
}

/// Returns PBS Pro's code for the limit that ended it, if one did. Before 2021, and for a limit on the sum
/// over its nodes, the status shows only the signal, as that of a deletion does.
std::int64_t read_ending(const Attributes& job, Run& run) {
    const std::optional<std::int64_t> given = parse_integer(job["Exit_status"]);
    if (!given) accounting::refuse_value("Exit_status", job["Exit_status"]);
    constexpr std::int64_t signal_base = 256;
    const bool by_signal = given.value() > signal_base && given.value() < signal_base + NSIG;
    set_exit(run, by_signal ? 0 : given.value(), by_signal ? given.value() - signal_base : 0);

    std::int64_t status = given.value();
    const bool is_torque = job["exec_vnode"].empty() && job["project"].empty();
    if (is_torque && status <= -8 && status >= -13)
        status = torques_from_minus_8.at(static_cast<std::size_t>(-8 - status));
    // Torque once had that one code for every limit.
    if (is_torque && status == over_memory) status = exceeded_limit(job).value_or(status);
    if (const int signal = ending_signal(run); signal == SIGTERM || signal == SIGKILL) {
        if (by_signal && signal == SIGTERM) run.state = State::cancelled;
        status = exceeded_limit(job).value_or(status);
    }
    // Torque gives status 0 to a job that was deleted as it waited.
    if (status == 0 && !run.start) run.state = State::cancelled;
    if (const Ending* ending = ending_of(status)) run.state = ending->state;
    return status;
}

Maybe<Instant> moment_in(const Attributes& job, Attributes::Name name, const Zone& zone) {
    if (job[name].empty() || job[name] == "0") return {};
    const Maybe<Instant> moment = accounting::parse_stamp(job[name]).in(zone);
    if (!moment) accounting::refuse_value(attribute_names.at(name.place), job[name]);
    return moment;
}

}  // namespace

Maybe<double> parse_size(std::string_view text) {
    if (text.ends_with('b') || text.ends_with('B')) text.remove_suffix(1);
    return accounting::parse_scaled(text);
}

Maybe<double> parse_clock(std::string_view text) {
    double seconds = 0;
    for (int parts = 0; parts < 4; ++parts) {
        const std::int64_t part = take_digits(text);
        if (part < 0) return {};
        // Torque also takes days.
        seconds = (seconds * (parts == 1 && std::ranges::count(text, ':') == 2 ? 24 : 60)) +
                  static_cast<double>(part);
        if (!take_char(text, ':')) return text.empty() ? Maybe(seconds) : Maybe<double>();
    }
    return {};
}

std::string spell_size(double bytes) {
    return to_lower(accounting::spell_memory(bytes)) + 'b';
}

std::string_view item_of(std::string_view chunk, std::string_view key) {
    while (!chunk.empty()) {
        std::string_view item = take_until(chunk, ':');
        if (take_until(item, '=') == key) return item;
    }
    return {};
}

bool read_id(std::string_view text, accounting::TextPool& pool, Run& run) {
    std::string_view rest = text;
    const auto id = accounting::take_bracketed_id(rest);
    const bool is_parent = text.substr(0, text.size() - rest.size()).ends_with("[]");
    if (!id || (!rest.empty() && !take_char(rest, '.'))) accounting::refuse_value("a job's id", text);
    run.id = id.value();
    run.cluster = pool.keep(take_until(rest, '.'));
    return !is_parent;
}

void read_attributes(const Attributes& job, const accounting::RecordPlace& place, Run& run) {
    accounting::TextPool& pool = place.pool;
    const Zone& zone = place.reading.context.zone;
    std::string_view name = job["jobname"];
    // Torque adds a task's number to its name.
    if (const std::size_t dash = name.rfind('-');
        run.id.kind == accounting::JobId::Kind::array_task && dash != std::string_view::npos &&
        parse_digits(name.substr(dash + 1)) == Maybe<std::int64_t>(run.id.index))
        name = name.substr(0, dash);
    run.name = pool.keep(name);
    run.user = pool.keep(job["user"]);
    run.group = pool.keep(job["group"]);
    run.partition = pool.keep(job["queue"]);
    run.account = pool.keep(
        job["account"].empty() && job["project"] != "_pbs_project_default" ? job["project"] : job["account"]);
    run.submit = moment_in(job, "ctime", zone);
    run.start = moment_in(job, "start", zone);
    run.end = moment_in(job, "end", zone);
    if (const auto eligible = moment_in(job, "etime", zone); eligible && run.submit)
        run.held_s = narrow<std::int32_t>(Maybe(*eligible - *run.submit));
    run.limit_s = accounting::whole_seconds(job.amount("Resource_List.walltime", parse_clock));
    run.cpu_s = job.amount("resources_used.cput", parse_clock);
    run.lacks_earlier_runs = job.count<std::int32_t>("run_count").value_or(0) > 1;
    read_allocation(job, pool, run);
    const std::int64_t status = job["Exit_status"].empty() ? 0 : read_ending(job, run);
    read_memory(job, place, status == over_virtual_memory, run);
    if (const Ending* ending = ending_of(status); ending != nullptr && !ending->words.clause.empty())
        run.details().submission.reason = pool.keep(std::to_string(status));
    complete_run(run);
}

void note_deletion(Run& run) {
    const int signal = ending_signal(run);
    if ((signal == SIGTERM || signal == SIGKILL) && run.state != State::timeout &&
        run.state != State::requeued)
        run.state = State::cancelled;
}

accounting::FailureWords explain_failure(const Run& run, const accounting::Record& /*failed*/) {
    const Ending* ending = ending_of(parse_integer(run.submission().reason.view()).value_or(0));
    if (ending != nullptr && ending->words.clause == not_started.clause &&
        run.mem_alloc_bytes.value_or(mib) < mib)
        return {"PBS could not start it in so little memory",
                "A bare number after mem= is bytes. Add a unit, as in mem=30gb."};
    return ending != nullptr ? ending->words : accounting::FailureWords();
}

}  // namespace sextant::pbs
