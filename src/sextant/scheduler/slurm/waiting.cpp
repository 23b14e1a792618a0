#include "sextant/scheduler/slurm/waiting.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

// The reasons are those of Slurm 18.08 to 26.05.
namespace sextant::slurm {
namespace {

using accounting::Wait;
using Outlook = Wait::Outlook;

/// The words may name the job's {id}, {partition}, {qos}, {account} and {time} limit.
struct PlainReason {
    std::string_view start;  ///< Of Slurm's word, or of the sentence that it gives in its place.
    Outlook outlook;
    std::string_view clause;
    std::string_view remedy;
};

constexpr std::string_view backfill_remedy =
    "Wait. A shorter --time or a smaller request fits into gaps sooner.";
constexpr std::string_view no_remedy = "Nothing needs doing.";
constexpr std::string_view partition_remedy =
    "See the limits with \"scontrol show partition {partition}\", and submit it again to fit.";
constexpr std::string_view association_remedy = "\"sacctmgr show assoc user=$USER\" lists what you may use.";
constexpr std::string_view admin_remedy = "Ask an administrator why.";
constexpr std::string_view release_remedy = "When it is ready, run: scontrol release {id}";

constexpr auto plain_reasons = std::to_array<PlainReason>({
    {"None", Outlook::in_time, "Slurm has given no reason yet", "Ask again in a minute."},
    {"SchedDefer", Outlook::in_time, "the scheduler has not looked at it yet", "Ask again in a minute."},
    {"Priority", Outlook::in_time, "jobs of higher priority are ahead of it in partition {partition}",
     backfill_remedy},
    {"Resources", Outlook::in_time, "it is next in line, and waits for nodes to come free", backfill_remedy},
    {"BeginTime", Outlook::in_time, "the earliest time at which it may begin has not come",
     "To let it start now, run: scontrol update job {id} StartTime=now"},
    {"JobArrayTaskLimit", Outlook::in_time, "as many of the array's tasks run as its % limit allows",
     "To run more at once: scontrol update job {id} ArrayTaskThrottle=N"},
    {"JobHeldUser", Outlook::held, "it is held, and waits for its owner to release it", release_remedy},
    {"JobHeldAdmin", Outlook::held, "an administrator has put it on hold", admin_remedy},
    {"JobHoldMaxRequeue", Outlook::held, "it was requeued too often, and is now held", admin_remedy},
    {"job requeued in held", Outlook::held, "it was requeued, and is held until it is released",
     release_remedy},
    {"job requeued in special", Outlook::held, "it was requeued, and is held until it is released",
     release_remedy},
    {"launch failed", Outlook::held, "a node failed to launch it, so it is held", release_remedy},
    {"user env retrieval failed", Outlook::held, "your login environment could not be loaded, so it is held",
     "Check your shell's start-up files, and then run: scontrol release {id}"},
    {"PartitionTimeLimit", Outlook::never, "it asks for {time}, more than partition {partition} allows",
     "See the limit with \"sinfo -p {partition}\", and run: scontrol update job {id} TimeLimit=..."},
    {"PartitionNodeLimit", Outlook::never,
     "its number of nodes is outside what partition {partition} allows, or has in service", partition_remedy},
    {"PartitionConfig", Outlook::never, "it asks for more than partition {partition} has or allows",
     partition_remedy},
    {"MaxMemPerLimit", Outlook::never,
     "it asks for more memory than partition {partition} allows a CPU or node", partition_remedy},
    {"PartitionDown", Outlook::held, "partition {partition} is down",
     "Wait, or move it to another partition."},
    {"PartitionInactive", Outlook::held, "partition {partition} is closed", "Move it to another partition."},
    {"BadConstraints", Outlook::never, "no set of nodes has what it asks for",
     "Compare its request with \"sinfo -o '%N %c %m %f %G'\", and submit it again."},
    {"Constraints", Outlook::in_time, "no nodes with the features that it asks for are free",
     backfill_remedy},
    {"InvalidAccount", Outlook::never, "you may not use account {account}", association_remedy},
    {"InvalidQOS", Outlook::never, "you may not use QOS {qos}", association_remedy},
    {"AccountNotAllowed", Outlook::never, "partition {partition} does not take account {account}",
     partition_remedy},
    {"Job's account not permitted", Outlook::never, "partition {partition} does not take account {account}",
     partition_remedy},
    {"QOSNotAllowed", Outlook::never, "partition {partition} does not take QOS {qos}", partition_remedy},
    {"Job's QOS not permitted", Outlook::never, "partition {partition} does not take QOS {qos}",
     partition_remedy},
    {"QOSUsageThreshold", Outlook::held, "your fair share is too far used up for QOS {qos}",
     "Wait until past use counts for less, or choose another QOS."},
    {"DeadLine", Outlook::never, "it can no longer end before its deadline",
     "Submit it with a later --deadline."},
    {"ReservationDeleted", Outlook::never, "its reservation was deleted",
     "Submit it again without --reservation."},
    {"ReservationInvalid", Outlook::never, "its reservation is not valid",
     "Submit it again without --reservation."},
    {"Reservation", Outlook::in_time, "its reservation has not begun, or is full",
     "See \"scontrol show reservation\"."},
    {"ReqNodeNotAvail, Reserved for maintenance", Outlook::in_time,
     "it would not end before the next maintenance",
     "See \"scontrol show reservation\". A --time that ends before it lets the job start."},
    {"ReqNodeNotAvail", Outlook::in_time, "nodes that it needs are down, drained or reserved",
     "See \"sinfo -R\" and \"scontrol show reservation\"."},
    {"Nodes required for job are DOWN", Outlook::in_time,
     "the nodes that it needs are down, drained or kept for a partition of higher priority", backfill_remedy},
    {"NodeDown", Outlook::in_time, "a node that it needs is down", "See \"sinfo -R\"."},
    {"Licenses", Outlook::in_time, "the licences that it asks for are in use",
     "See \"scontrol show licenses\"."},
    {"Cleaning", Outlook::in_time, "it was requeued, and its last run is still being cleared away",
     no_remedy},
    {"Prolog", Outlook::in_time, "Slurm is preparing its nodes", no_remedy},
    {"BurstBuffer", Outlook::in_time, "its burst buffer is not ready", "See \"scontrol show burstbuffer\"."},
    {"MaxPoweredUpNodes", Outlook::in_time, "no more nodes may be powered up", backfill_remedy},
    {"FedJobLock", Outlook::in_time, "the federation is choosing a cluster for it", no_remedy},
    {"AssociationTimeLimit", Outlook::never, "it asks for {time}, more than account {account} allows",
     association_remedy},
    {"QOSTimeLimit", Outlook::never, "it asks for {time}, more than QOS {qos} allows",
     "See the limit with \"sacctmgr show qos {qos}\", and submit it again to fit."},
    {"AccountingPolicy", Outlook::in_time, "a limit of account {account} or QOS {qos} holds it back",
     association_remedy},
});

std::string with_names(std::string_view words, const accounting::Run& run) {
    const auto named = [](const accounting::Text& text) { return text.empty() ? "NAME" : text.view(); };
    std::string phrase(words);
    for (const auto& [noun, name] : {std::pair("partition", run.partition), std::pair("account", run.account),
                                     std::pair("QOS", run.qos)}) {
        const std::string both = fmt::format("{} {{{}}}", noun, to_lower(noun));
        const std::size_t at = phrase.find(both);
        if (name.empty() && at != std::string::npos && phrase.find('"') > at)
            phrase.replace(at, both.size(), fmt::format("its {}", noun));
    }
    const bool is_range = run.id.kind == accounting::JobId::Kind::array_range;
    return fmt::format(fmt::runtime(phrase),
                       fmt::arg("id", is_range ? std::to_string(run.id.number) : run.id_text()),
                       fmt::arg("partition", named(run.partition)), fmt::arg("qos", named(run.qos)),
                       fmt::arg("account", named(run.account)),
                       fmt::arg("time", run.limit_s ? format_duration(*run.limit_s) : "unlimited time"));
}

/// Of "afterok:1001(unfulfilled)". Nothing if it is fulfilled.
std::optional<std::string> dependency_words(std::string_view entry, bool only_failed) {
    constexpr auto goals = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"afterok", "succeed"}, {"aftercorr", "succeed"}, {"afternotok", "fail"}, {"after", "start"}});
    if (entry.ends_with("(fulfilled)") || (only_failed && !entry.ends_with("(failed)"))) return std::nullopt;
    entry = entry.substr(0, entry.find('('));
    if (entry == "singleton") return "your earlier jobs of the same name to end";
    const std::size_t colon = entry.find(':');
    if (colon == std::string_view::npos) return std::nullopt;
    const auto* goal =
        std::ranges::find_if(goals, [&](const auto& each) { return each.first == entry.substr(0, colon); });
    std::string_view job = entry.substr(colon + 1);
    job = job.substr(0, job.find('+'));  // A delay in minutes.
    const bool is_array = job.ends_with("_*");
    return fmt::format("{} {} to {}", is_array ? "array" : "job",
                       job.substr(0, job.size() - (is_array ? 2 : 0)),
                       goal != goals.end() ? goal->second : "end");
}

Wait dependency_wait(const accounting::Run& run, bool never) {
    constexpr std::size_t max_named = 4;
    const std::string_view list = run.submission().dependency.view();
    const bool any_will_do = list.find('?') != std::string_view::npos;
    std::vector<std::string> jobs;
    for (const std::string_view entry : split(list, any_will_do ? "?" : ",")) {
        if (auto words = dependency_words(entry, never && list.find("(failed)") != std::string_view::npos))
            jobs.push_back(std::move(*words));
    }
    if (const std::size_t count = jobs.size(); count > max_named) {
        jobs.resize(max_named - 1);
        jobs.push_back(fmt::format("{} more", count - jobs.size()));
    }
    std::string clause =
        jobs.empty() ? "it waits for another job"
                     : fmt::format("it waits for {}", fmt::join(jobs, any_will_do ? " or " : " and "));
    if (!never)
        return {Outlook::in_time, std::move(clause),
                "Nothing needs doing; \"sextant job\" explains that job too."};
    return {Outlook::never, clause + ", which can no longer happen",
            with_names("Cancel it, or let it run regardless: scontrol update job {id} Dependency=", run)};
}

/// Some 170 reasons are spelled from parts: whose limit, on what, and over which jobs, as in
/// QOSMaxCpuPerUserLimit.
std::optional<Wait> limit_wait(std::string_view reason, const accounting::Run& run) {
    const auto has = [&](std::string_view part) { return reason.find(part) != std::string_view::npos; };
    const bool of_account = reason.starts_with("Assoc");
    if (!of_account && !reason.starts_with("QOS") && !(reason.starts_with("Max") && has("Per")))
        return std::nullopt;

    constexpr auto resources = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"Submit", "submitted jobs"},
         {"Jobs", "running jobs"},
         {"JobLimit", "running jobs"},
         {"Wall", "time"},
         {"Cpu", "CPUs"},
         {"CPU", "CPUs"},
         {"Mem", "memory"},
         {"GRES", "GPUs or other generic resources"},
         {"Billing", "billing units"},
         {"License", "licences"},
         {"Energy", "energy"},
         {"BB", "burst buffer space"},
         {"Node", "nodes"}});
    const std::string_view subject = reason.substr(0, reason.find("Per"));
    const auto* resource = std::ranges::find_if(
        resources, [&](const auto& each) { return subject.find(each.first) != std::string_view::npos; });
    std::string what(resource != resources.end() ? resource->second : "resources");
    const bool over_time = has("Minutes") || has("RunMins");
    if (over_time) what += " times minutes";

    const std::string owner = with_names(of_account ? "account {account}" : "QOS {qos}", run);
    const std::string see = with_names(
        of_account ? "\"sacctmgr show assoc account={account}\" gives the limit."
                   : "\"sacctmgr show qos\" gives the limit, which may be that of the partition's own QOS.",
        run);
    if (reason.starts_with("QOSMin")) {
        return Wait{Outlook::never, fmt::format("it is below the minimum that {} sets on {}", owner, what),
                    see + " Submit it again to fit."};
    }
    if (has("PerJob") || has("PerNode")) {
        return Wait{Outlook::never,
                    fmt::format("it is over the limit that {} sets on {} for one {}", owner, what,
                                has("PerJob") ? "job" : "node"),
                    see + " Submit it again to fit."};
    }
    if (has("Grp") && (has("Wall") || (over_time && !has("Run")))) {
        return Wait{Outlook::held, fmt::format("too little is left of the budget of {} in {}", owner, what),
                    "A shorter --time may fit what is left. Else ask for a larger budget."};
    }
    const char* whose = has("PerUser") || has("AssocMax") ? "your jobs"
                        : has("PerAccount")               ? "your account's jobs"
                                                          : "the jobs";
    return Wait{Outlook::in_time, fmt::format("{} in {} are at their limit on {}", whose, owner, what),
                "It starts when others end, unless it is over the limit by itself. " + see};
}

std::optional<Wait> known_wait(std::string_view reason, const accounting::Run& run) {
    if (reason.starts_with("Dependency")) return dependency_wait(run, reason == "DependencyNeverSatisfied");
    for (const PlainReason& plain : plain_reasons) {
        if (reason.starts_with(plain.start))
            return Wait{plain.outlook, with_names(plain.clause, run), with_names(plain.remedy, run)};
    }
    return limit_wait(reason, run);
}

}  // namespace

Wait explain_reason(const accounting::Run& run) {
    std::string reason(run.submission().reason.view());
    if (reason.empty()) {
        return {.clause = "the record does not say why",
                .remedy = with_names("On the cluster, \"sextant job {id}\" asks Slurm.", run)};
    }
    // scontrol joins the words of a sentence with underscores; the names of nodes follow a colon.
    std::replace(reason.begin(), std::ranges::find(reason, ':'), '_', ' ');
    std::optional<Wait> known = known_wait(reason, run);
    if (known) known->is_known = true;
    Wait wait = known.value_or(Wait{.clause = fmt::format("Slurm's reason is \"{}\"", reason),
                                    .remedy = "\"man squeue\" lists the reasons."});
    wait.reason = std::move(reason);
    return wait;
}

}  // namespace sextant::slurm
