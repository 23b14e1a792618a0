// What both kinds of record mean.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/scheduler/lsf/lsf.hpp"

namespace sextant::lsf {
namespace {

using accounting::State;

constexpr auto terminations = std::to_array<Termination>({
    {1, "TERM_PREEMPT", State::preempted},
    {2, "TERM_WINDOW", State::preempted},
    {3, "TERM_LOAD", State::preempted},
    {5, "TERM_RUNLIMIT", State::timeout},
    {6, "TERM_DEADLINE", State::deadline},
    {7,
     "TERM_PROCESSLIMIT",
     State::failed,
     {"it reached its limit on processes", "Raise -p, or start fewer at once."}},
    {8, "TERM_FORCE_OWNER", State::cancelled},
    {9, "TERM_FORCE_ADMIN", State::cancelled},
    {10, "TERM_REQUEUE_OWNER", State::requeued},
    {11, "TERM_REQUEUE_ADMIN", State::requeued},
    {12, "TERM_CPULIMIT", State::failed, {"it reached its limit on CPU time", "Raise -c, or leave it out."}},
    {14, "TERM_OWNER", State::cancelled},
    {15, "TERM_ADMIN", State::cancelled},
    {16, "TERM_MEMLIMIT", State::out_of_memory},
    {19, "TERM_ZOMBIE", State::node_fail},
    {20,
     "TERM_SWAP",
     State::failed,
     {"it reached its limit on virtual memory", "Raise -v, or leave it out."}},
    {21,
     "TERM_THREADLIMIT",
     State::failed,
     {"it reached its limit on threads", "Raise -T, or start fewer at once."}},
    {23, "TERM_BUCKET_KILL", State::cancelled},
    {25,
     "TERM_CWD_NOTEXIST",
     State::failed,
     {"its working folder is not on the node", "Submit it from a folder that the nodes share."}},
    {28,
     "TERM_PRE_EXEC_FAIL",
     State::failed,
     {"the command that runs before it failed", "Check -E, or tell the site's staff."}},
    {31, "TERM_REQUEUE_RC", State::requeued},
});

template <typename Key, typename Member>
const Termination* termination_with(Key key, Member member) {
    const auto* found = std::ranges::find(terminations, key, member);
    return found == terminations.end() ? nullptr : found;
}

}  // namespace

const Termination* termination_numbered(std::int64_t number) {
    return termination_with(number, &Termination::number);
}

const Termination* termination_named(std::string_view name) {
    return termination_with(name, &Termination::name);
}

void set_termination(Run& run, const Termination* termination, accounting::TextPool& pool) {
    if (termination == nullptr) return;
    run.state = termination->state;
    if (!termination->words.clause.empty()) run.details().submission.reason = pool.keep(termination->name);
}

std::string_view add_slots(std::string_view entry, Run& run) {
    const std::size_t star = entry.find('*');
    const Maybe<std::int64_t> slots = star == std::string_view::npos
                                          ? Maybe<std::int64_t>(1)
                                          : accounting::parse_digits(entry.substr(0, star));
    run.cpus = slots ? accounting::narrow<std::int32_t>(Maybe(run.cpus.value_or(0) + *slots))
                     : Maybe<std::int32_t>();
    if (!run.cpus) throw Error("its hosts do not have a count of slots");
    return entry.substr(star + 1);
}

std::string_view reserved_in(std::string_view requirement) {
    constexpr std::string_view section = "rusage[";
    const std::size_t start = requirement.find(section);
    if (start == std::string_view::npos || requirement.rfind(section) != start) return {};
    const std::string_view items =
        requirement.substr(start + section.size(), requirement.find(']', start) - start - section.size());
    if (items.find_first_of("|(") != std::string_view::npos) return {};  // Alternatives, or phases.
    for (std::size_t at = 0; at < items.size();) {
        const std::size_t end = std::min(items.find_first_of(",:", at), items.size());
        if (const std::string_view item = trim(items.substr(at, end - at)); item.starts_with("mem="))
            return item.substr(4);
        at = end + 1;
    }
    return {};
}

Maybe<double> parse_size(std::string_view text, const accounting::SiteSettings& settings) {
    std::string size = to_lower(text);
    std::erase(size, ' ');
    if (parse_real(size)) size += value_of(memory_unit, settings);
    if (size.ends_with('b')) size.pop_back();
    return parse_real(size) ? Maybe<double>() : accounting::parse_scaled(size);
}

std::string spell_size(double bytes) {
    return accounting::spell_memory(bytes) + 'B';
}

std::string spell_limit(double seconds) {
    const double minutes = std::ceil(seconds / 60);
    return fmt::format("{:.0f}:{:02.0f}", std::floor(minutes / 60), std::fmod(minutes, 60));
}

void set_memory_parts(Run& run, const accounting::SiteSettings& settings) {
    const std::string_view per = run.cpus.value_or(0) == 1 ? "host" : value_of(memory_per, settings);
    if (per.empty() || !run.nodes || !run.cpus) return;
    run.mem_per_cpu = per == "slot";
    run.details().request.memory_parts = per == "host" ? 1 : (run.mem_per_cpu ? *run.cpus : 1.0) / *run.nodes;
}

}  // namespace sextant::lsf
