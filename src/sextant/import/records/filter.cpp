#include "sextant/import/records/filter.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::accounting {
namespace {

template <typename Entry, typename Test>
bool passes(const std::vector<Entry>& wanted, Test test) {
    return wanted.empty() || std::ranges::any_of(wanted, test);
}

// By reference, so that an empty filter never fetches a run from memory.
bool passes_text(const std::vector<std::string>& wanted, const Text& text) {
    return passes(wanted, [&](const std::string& entry) { return entry == text.view(); });
}

bool ran_on(const Run& run, const std::vector<std::string>& nodes) {
    if (run.node_list.empty()) return false;
    try {
        const HostList hosts(run.node_list.view());
        return passes(nodes, [&](const std::string& node) { return hosts.contains(node); });
    } catch (const Error&) {
        return false;  // A list in no known notation names no host.
    }
}

// The last moment that the record shows.
Maybe<Instant> last_seen(const Run& run) {
    if (run.end) return run.end;
    return run.start ? Maybe(*run.start + run.elapsed_s.value_or(0) + run.suspended_s.value_or(0))
                     : run.submit;
}

// "7d" or "now-7days", as seconds.
std::optional<std::int64_t> parse_age(std::string_view text) {
    if (text.starts_with("now-")) text.remove_prefix(4);
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    if (digits == 0 || digits > 9 || digits == text.size()) return std::nullopt;
    for (const auto& [unit, seconds] : std::initializer_list<std::pair<std::string_view, std::int64_t>>{
             {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}}) {
        if (unit.starts_with(text.substr(digits)))
            return parse_integer(text.substr(0, digits)).value_or(0) * seconds;
    }
    return std::nullopt;
}

}  // namespace

bool Filter::wants_id(const Run& run) const {
    return passes(ids, [&](const JobId& id) {
        if (id.kind == JobId::Kind::plain)
            return id.number == run.id.number || Maybe(id.number) == run.raw_id;
        if (id.kind == JobId::Kind::array_task && run.id.kind == JobId::Kind::array_range && run.detail &&
            id.number == run.id.number) {
            return std::ranges::count(expand_tasks(run.detail->array_tasks.view()), id.index) > 0;
        }
        return id == run.id;
    });
}

bool Filter::wants(const Job& job) const {
    const Run& last = job.last();
    const auto in_partition = [&](const std::string& partition) {
        // A job that waits may name several.
        return std::ranges::any_of(job.runs, [&](const Run* run) {
            return std::ranges::count(split(run->partition.view(), ","), partition) > 0;
        });
    };
    const auto in_account = [&](const std::string& account) {
        return std::ranges::any_of(job.runs, [&](const Run* run) { return run->account.view() == account; });
    };
    const auto has_name = [&](const std::string& pattern) {
        return pattern == last.name.view() ||
               ::fnmatch(pattern.c_str(), std::string(last.name.view()).c_str(), 0) == 0;
    };
    if (since && !is_active(last.state) && !(last_seen(last) && *last_seen(last) >= *since)) return false;
    if (until &&
        job.first().submit.value_or(job.first().start.value_or(last.end.value_or(*until))) >= *until) {
        return false;
    }
    return wants_id(last) && passes_text(users, last.user) && passes_text(groups, last.group) &&
           passes(accounts, in_account) && passes_text(clusters, last.cluster) &&
           passes(partitions, in_partition) && passes(names, has_name) &&
           passes(states, [&](State state) { return state == last.state; }) &&
           (nodes.empty() ||
            std::ranges::any_of(job.runs, [&](const Run* run) { return ran_on(*run, nodes); }));
}

std::optional<Instant> parse_moment(const std::string& text, const Zone& zone) {
    if (text == "now") return now();
    if (text == "today" || text == "yesterday") {
        const CivilTime clock = zone.clock_at(now());
        return zone.instant_of(CivilTime{clock.year, clock.month, clock.day - (text == "today" ? 0 : 1)});
    }
    if (const auto age = parse_age(text)) return now() - *age;
    for (const char* rest : {"", "T00:00:00", "-01T00:00:00", "-01-01T00:00:00"}) {
        if (const auto instant = parse_stamp(text + rest).in(zone)) return *instant;
    }
    return std::nullopt;
}

std::optional<JobId> parse_job_id(std::string_view text, const Scheduler& scheduler) {
    const auto id = parse_record_id(text);
    if (id && !id->step && !id->cut && id->job.kind != JobId::Kind::array_range) return id->job;
    return scheduler.parse_id != nullptr ? scheduler.parse_id(text) : std::nullopt;
}

std::optional<JobId> parse_job_id(std::string_view text) {
    for (const Scheduler* scheduler : all_schedulers) {
        if (const auto id = parse_job_id(text, *scheduler)) return id;
    }
    return std::nullopt;
}

std::string common_spelling(const std::string& id) {
    const auto parsed = parse_job_id(id);
    if (!parsed) return id;
    Run run;
    run.id = *parsed;
    return run.id_text();
}

}  // namespace sextant::accounting
