// What the fields of a record mean.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/digits.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/scheduler/gridengine/gridengine.hpp"

namespace sextant::gridengine {
namespace {

using accounting::State, accounting::narrow, accounting::take_char, accounting::take_digits;

struct Explanation {
    std::string_view reason;
    accounting::FailureWords words;
};

constexpr auto explanations = std::to_array<Explanation>({
    {"h_cpu", {"it reached its limit on CPU time", "Raise h_cpu and s_cpu, or leave them out."}},
    {"limit",
     {"it reached a limit on time, CPU time or memory, which its record does not show",
      "\"qconf -sq QUEUE\" lists those of its queue."}},
    {"signal",
     {"it was deleted, or reached a limit that its record does not show",
      "If nobody ran qdel, \"qconf -sq QUEUE\" lists the limits of its queue."}},
    {"26",
     {"Grid Engine could not open its output file",
      "Make the folder that -o and -e name, and check that you may write there."}},
    {"27", {"its shell was not found", "Check -S, and the script's first line."}},
    {"28", {"its working folder is not on the node", "Submit it from a folder that the nodes share."}},
    {"start", {"Grid Engine could not start it", "\"qstat -j ID\" gives the error while the job is listed."}},
});

/// What a job asked for, from "-u ann -l h_rt=600,h_vmem=1G -pe smp 2".
struct Asked {
    Maybe<double> time_s, cpu_s, virtual_bytes, resident_bytes;
    std::string resources;  ///< Those that advice bears on, as they are written.
    std::string_view virtual_name, resident_name;
    bool has_others = false;
};

Asked asked_in(std::string_view category, std::int64_t slots, const accounting::SiteSettings& settings) {
    Asked asked;
    const std::vector<std::string_view> words = split(category.substr(0, category.find("-soft ")), " ");
    const auto list = std::ranges::find(words, "-l");
    if (list == words.end() || list + 1 == words.end()) return asked;
    const auto lower = [](Maybe<double>& limit, Maybe<double> other) {
        const bool is_lower = other.value_or(0) > 0 && *other < limit.value_or(HUGE_VAL);
        if (is_lower) limit = other;
        return is_lower;
    };
    for_each_resource(list[1], [&](std::string_view name, std::string_view value) {
        if (name == "h_rt" || name == "s_rt") {
            lower(asked.time_s, parse_clock(value));
            if (parse_clock(value)) asked.resources += fmt::format("{}={:.0f},", name, *parse_clock(value));
            return;
        }
        if (name == "h_cpu" || name == "s_cpu") lower(asked.cpu_s, parse_clock(value));
        if (name == "h_vmem" || name == "s_vmem") {
            asked.has_others |= !asked.virtual_name.empty();
            if (lower(asked.virtual_bytes, parse_size(value))) asked.virtual_name = name;
        } else if (is_resident_memory(name, slots, settings) && asked.resident_name.empty() &&
                   lower(asked.resident_bytes, parse_size(value))) {
            asked.resident_name = name;
        } else {
            asked.has_others = true;
        }
    });
    return asked;
}

/// "12.5", or qacct's "12.5s".
Maybe<double> parse_seconds(std::string_view text) {
    return parse_real(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0)));
}

/// "116535296.0", or qacct's "1.2G" and "111.137MB".
Maybe<double> parse_used_bytes(std::string_view text) {
    return accounting::parse_scaled(text.substr(0, text.size() - (text.ends_with('B') ? 1 : 0)));
}

/// In seconds since 1970. Univa's log has milliseconds, and qacct a clock's reading with or without a
/// fraction.
Maybe<double> moment_in(const Fields& fields, Fields::Name name, const Zone& zone) {
    const std::string_view text = fields[name];
    if (text.empty() || text == "0" || text == "-/-") return {};
    constexpr double first_in_ms = 1e11;
    if (const Maybe<std::int64_t> count = accounting::parse_digits(text);
        count && *count < 1000 * static_cast<std::int64_t>(first_in_ms))
        return static_cast<double>(*count) / (static_cast<double>(*count) < first_in_ms ? 1 : 1000);
    const std::size_t dot = std::min(text.find('.', text.find(':')), text.size());
    const Maybe<Instant> whole =
        accounting::parse_stamp(text.substr(0, dot), accounting::DateOrder::month_first).in(zone);
    if (!whole) accounting::refuse_value(field_names.at(name.place), text);
    return static_cast<double>(*whole) +
           std::min(0.999, parse_real("0" + std::string(text.substr(dot))).value_or(0));
}

void read_period(const Fields& fields, const Zone& zone, Run& run) {
    const Maybe<double> start = moment_in(fields, "start_time", zone);
    Maybe<double> end = moment_in(fields, "end_time", zone);
    // The clock was put back meanwhile.
    if (start && end && *end < *start && *end + 3600 >= *start &&
        !accounting::parse_digits(fields["end_time"]))
        end = *end + 3600;
    run.submit = narrow<Instant>(moment_in(fields, "qsub_time", zone));
    run.start = narrow<Instant>(start);
    run.end = narrow<Instant>(end);
    if (start && end) run.elapsed_s = accounting::whole_seconds(*end - *start);
}

/// qacct puts words after the number.
std::int64_t code_in(const Fields& fields, Fields::Name name) {
    std::string_view text = fields[name];
    const std::int64_t code = take_digits(text);
    if (code < 0) accounting::refuse_value(field_names.at(name.place), fields[name]);
    return code;
}

/// One code stands for all limits, and another for any signal, so the figures must tell. Returns the key of
/// an explanation, if the state does not say it all.
std::string read_ending(const Fields& fields, const Asked& asked, Maybe<double> virtual_peak, Run& run) {
    const std::int64_t failed = code_in(fields, "failed");
    set_exit(run, code_in(fields, "exit_status"));
    const auto end_as = [&](State state, std::string reason = {}) {
        run.state = state;
        return reason;
    };
    const auto is_among = [&](std::initializer_list<int> codes) {
        return std::ranges::count(codes, failed) > 0;
    };
    const int signal = ending_signal(run);
    const auto reached = [&](Maybe<double> used, Maybe<double> each, double share) {
        return used && each && *used >= share * *each * run.cpus.value_or(1);
    };
    if (is_among({24, 25})) return end_as(State::requeued);
    if (!fields["deleted_by"].empty() && run.state != State::completed) return end_as(State::cancelled);
    if (is_among({18, 19, 21})) return end_as(State::node_fail);
    // Univa's own, for h_rt, h_vmem and h_rss.
    if (is_among({44, 46, 47})) return end_as(failed == 44 ? State::timeout : State::out_of_memory);
    if (is_among({26, 27, 28})) return end_as(State::failed, std::to_string(failed));
    if (!run.start) return end_as(State::failed, "start");
    if (failed == 0 && (signal == SIGKILL || signal == SIGXCPU) && reached(run.cpu_s, asked.cpu_s, 0.9))
        return "h_cpu";
    if (!is_among({17, 37, 100}) ||
        (failed != 37 && signal != SIGKILL && signal != SIGXCPU && signal != SIGUSR1 && signal != SIGUSR2))
        return {};

    if (asked.time_s && run.elapsed_s.value_or(0) + 1 >= *asked.time_s) return end_as(State::timeout);
    if (reached(virtual_peak, asked.virtual_bytes, 1)) return end_as(State::out_of_memory);
    if (reached(run.cpu_s, asked.cpu_s, 0.9)) return end_as(State::failed, "h_cpu");
    if (failed == 37) return end_as(State::failed, "limit");
    if (signal != SIGKILL) return {};
    return asked.time_s ? end_as(State::cancelled) : end_as(State::failed, "signal");
}

/// h_vmem is what kills a job, so that is judged where it is set, unless the kill was for resident memory.
void read_memory(const Fields& fields, const Asked& asked, Maybe<double> virtual_peak,
                 const accounting::RecordPlace& place, Run& run) {
    const double slots = run.cpus.value_or(1);
    if (asked.resident_bytes) run.mem_alloc_bytes = *asked.resident_bytes * slots;
    const bool is_virtual = asked.virtual_bytes && !fields["failed"].starts_with("47");
    if (!is_virtual && !place.reading.options.keep_steps) return;

    accounting::OwnRequest& request = run.details().request;
    if (is_virtual) {
        request.virtual_limit_bytes = *asked.virtual_bytes * slots;
        // Son of Grid Engine 8.1 gives resident memory under that name. Those that have maxrss do not.
        request.virtual_peak_may_be_resident =
            fields["maxrss"].empty() && value_of(maxvmem, place.reading.options.site_settings) != "virtual";
        if (virtual_peak.value_or(0) > 0) request.virtual_peak_bytes = virtual_peak;
    }
    const std::string_view name = is_virtual ? asked.virtual_name : asked.resident_name;
    run.mem_per_cpu = !name.empty();
    if (run.nodes && !name.empty()) request.memory_parts = slots;
    const bool has_others = asked.has_others || (asked.virtual_bytes && asked.resident_bytes);
    request.text = place.pool.keep(fmt::format("{}memory={},pe={}{}", asked.resources, name,
                                               fields["granted_pe"], has_others ? ",others=yes" : ""));
}

}  // namespace

void for_each_resource(std::string_view list,
                       const std::function<void(std::string_view, std::string_view)>& visit) {
    for (const std::string_view item : split(list, ",")) {
        const std::string_view name = item.substr(0, item.find('='));
        if (!name.empty()) visit(name, item.substr(std::min(name.size() + 1, item.size())));
    }
}

Maybe<double> parse_size(std::string_view text) {
    return accounting::parse_scaled(text, !text.empty() && text.back() >= 'a' ? 1000 : kib);
}

Maybe<double> parse_clock(std::string_view text) {
    // A log cannot hold a colon, and has this byte for it.
    const auto take_colon = [&] { return take_char(text, ':') || take_char(text, '\xff'); };
    std::int64_t part = take_digits(text);
    if (text.empty()) return part < 0 ? Maybe<double>() : static_cast<double>(part);
    double seconds = static_cast<double>(std::max<std::int64_t>(part, 0));
    for (int later = 0; later < 2; ++later) {
        if (!take_colon()) return {};
        part = take_digits(text);
        seconds = (seconds * 60) + static_cast<double>(std::max<std::int64_t>(part, 0));
    }
    return text.empty() ? seconds : Maybe<double>();
}

bool is_resident_memory(std::string_view name, std::int64_t slots, const accounting::SiteSettings& settings) {
    const std::string_view sites = value_of(slot_memory, settings);
    return sites.empty() ? slots == 1 && (name == "mem_free" || name == "m_mem_free" || name == "h_rss")
                         : name == sites;
}

bool keeps_to_one_host(std::string_view environment, const accounting::SiteSettings& settings) {
    std::vector<std::string> environments;
    append_items(environments, value_of(one_host, settings));
    return std::ranges::count(environments, environment) > 0;
}

void read_fields(Fields fields, const accounting::RecordPlace& place, Run& run) {
    for (const Fields::Name name : std::initializer_list<Fields::Name>{
             "taskid", "pe_taskid", "project", "deleted_by", "granted_pe", "category"}) {
        if (fields[name] == "NONE" || fields[name] == "undefined") fields[name] = {};
    }
    const Maybe<std::uint32_t> number = fields.count<std::uint32_t>("jobnumber");
    const std::uint32_t task = fields.count<std::uint32_t>("taskid").value_or(0);
    run.cpus = fields.count<std::int32_t>("slots");
    if (!number || !run.cpus) throw Error("the record is cut short: it lacks its jobnumber or slots");
    run.id = {*number, task, task > 0 ? accounting::JobId::Kind::array_task : accounting::JobId::Kind::plain};
    // The ru_ fields lack the children of a shell that was killed.
    run.cpu_s = fields.amount("cpu", parse_seconds);
    if (!fields["pe_taskid"].empty()) {
        accounting::mark_as_remark(run);
        return;
    }

    accounting::TextPool& pool = place.pool;
    const accounting::SiteSettings& settings = place.reading.options.site_settings;
    run.name = pool.keep(fields["jobname"]);
    run.user = pool.keep(fields["owner"]);
    run.group = pool.keep(fields["group"]);
    run.partition = pool.keep(fields["qname"]);
    run.account = pool.keep(fields["project"].empty() && fields["account"] != "sge" ? fields["account"]
                                                                                    : fields["project"]);
    read_period(fields, place.reading.context.zone, run);
    // The record names only the first host.
    if (run.start && (*run.cpus == 1 || keeps_to_one_host(fields["granted_pe"], settings))) {
        run.nodes = 1;
        run.node_list = pool.keep(fields["hostname"]);
    }

    run.mem_peak_bytes = fields.amount("maxrss", parse_used_bytes);
    run.mem_source = accounting::MemorySource::node_peaks;
    if (const Maybe<double> largest = fields.amount("ru_maxrss", parse_used_bytes);
        largest && run.mem_peak_bytes.value_or(0) == 0) {
        run.mem_peak_bytes = *largest * kib;  // Also where qacct has scaled it as if it were bytes.
        run.mem_source = accounting::MemorySource::largest_process;
    }
    const Asked asked = asked_in(fields["category"], *run.cpus, settings);
    const Maybe<double> virtual_peak = fields.amount("maxvmem", parse_used_bytes);
    run.limit_s = accounting::whole_seconds(asked.time_s);
    if (!fields["failed"].empty()) {
        if (const std::string reason = read_ending(fields, asked, virtual_peak, run); !reason.empty())
            run.details().submission.reason = pool.keep(reason);
    }
    read_memory(fields, asked, virtual_peak, place, run);
    complete_run(run);
}

accounting::FailureWords explain_failure(const Run& run, const accounting::Record& /*failed*/) {
    const auto* found = std::ranges::find(explanations, run.submission().reason.view(), &Explanation::reason);
    return found == explanations.end() ? accounting::FailureWords() : found->words;
}

void TaskFolder::operator()(std::vector<Run>& runs) {
    for (Run& run : runs) {
        const std::pair key(run.id.number, run.id.index);
        if (accounting::is_remark(run)) {
            cpu_s_[key].add(run.cpu_s);
        } else if (const auto tasks = cpu_s_.extract(key)) {
            run.cpu_s.add(tasks.mapped());
            // Its memory is that of the script alone.
            run.mem_source = run.mem_peak_bytes ? accounting::MemorySource::largest_process : run.mem_source;
            if (run.detail) run.detail->request.virtual_peak_bytes = {};
        }
    }
}

}  // namespace sextant::gridengine
