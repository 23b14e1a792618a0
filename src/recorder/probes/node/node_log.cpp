#include "recorder/probes/node/node_log.hpp"

#include <ctime>

namespace sextant::recorder {
namespace {

using journal::Node;

MaybeCount sum(MaybeCount first, MaybeCount second) {
    return first ? MaybeCount(*first + second.value_or(0)) : first;
}

MaybeCount millicpus(MaybeCount quota, MaybeCount period) {
    return quota && period && *period > 0 ? MaybeCount(*quota * 1000 / *period) : std::nullopt;
}

}  // namespace

NodeLog::NodeLog(const Scene& scene) : journal_(scene.journal) {
    if (!scene.identity.job) return;
    cgroup_ = JobCgroup::find(
        scene.launch.was_running ? proc_path(scene.launch.command, "cgroup") : "/proc/self/cgroup",
        *scene.identity.job);
    earlier_kills_ = cgroup_.kills().value_or(0);
}

void NodeLog::describe_cgroup(journal::Fields<Node>& fields) const {
    if (cgroup_.empty()) return;
    const auto text = [](const std::string& folder, const char* file) {
        return folder.empty() ? "" : read_text(folder + file);
    };
    const auto number = [&](const std::string& folder, const char* file) {
        return leading_number(text(folder, file));
    };
    const bool is_v2 = !cgroup_.unified.empty();
    const std::string& memory = is_v2 ? cgroup_.unified : cgroup_.memory_v1;

    // Both versions count shared memory as cache, though it cannot be dropped.
    const std::string stat = text(memory, "memory.stat");
    const MaybeCount shared = labelled_number(stat, is_v2 ? "shmem " : "total_shmem ");
    const MaybeCount cache = labelled_number(stat, is_v2 ? "file " : "total_cache ");
    MaybeCount limit = number(memory, is_v2 ? "memory.max" : "memory.limit_in_bytes");
    if (limit >= Count{1} << 60) limit.reset();  // Version 1's way to say "none".
    const MaybeCount kills = cgroup_.kills();
    const auto scope = cgroup_.is_part ? journal::CgroupScope::step : journal::CgroupScope::job;
    fields.number(Node::cgroup_scope, static_cast<Count>(scope))
        .number(Node::cgroup_mem_kib,
                divided(sum(labelled_number(stat, is_v2 ? "anon " : "total_rss "), shared), 1024))
        .number(Node::cgroup_cache_kib, cache ? MaybeCount(excess(*cache, shared.value_or(0)) / 1024) : cache)
        .number(Node::cgroup_peak_kib,
                divided(number(memory, is_v2 ? "memory.peak" : "memory.max_usage_in_bytes"), 1024))
        .number(Node::cgroup_limit_kib, divided(limit, 1024))
        .number(Node::cgroup_oom_kills, kills ? MaybeCount(excess(*kills, earlier_kills_)) : kills);
    if (is_v2) {
        const std::string cpu = text(cgroup_.unified, "cpu.stat");
        const std::string quota = text(cgroup_.unified, "cpu.max");
        fields.number(Node::cgroup_cpu_ms, divided(labelled_number(cpu, "usage_usec "), 1000))
            .number(Node::cgroup_throttled_ms, divided(labelled_number(cpu, "throttled_usec "), 1000))
            .number(Node::cgroup_quota_millicpus,
                    millicpus(leading_number(quota), leading_number(quota.substr(quota.find(' ') + 1))));
    } else {
        fields.number(Node::cgroup_cpu_ms, divided(number(cgroup_.cpuacct_v1, "cpuacct.usage"), ns_per_ms))
            .number(Node::cgroup_throttled_ms,
                    divided(labelled_number(text(cgroup_.cpu_v1, "cpu.stat"), "throttled_time "), ns_per_ms))
            .number(Node::cgroup_quota_millicpus, millicpus(number(cgroup_.cpu_v1, "cpu.cfs_quota_us"),
                                                            number(cgroup_.cpu_v1, "cpu.cfs_period_us")));
    }
}

void NodeLog::sample(const Moment& moment) {
    const Count now_ms = moment.now_ms;
    if (!turn_) {
        turn_ = claim_name("node " + journal_.path());
        if (!turn_) return;
        if (cgroup_.empty()) {
            journal_.note_source("cgroup", journal::SourceState::absent,
                                 "the command has no cgroup that is a Slurm job's own");
        } else {
            journal_.note_source("cgroup", journal::SourceState::working);
        }
    }
    journal::Fields<Node> fields;
    fields.number(Node::time_ms, now_ms)
        .number(Node::wall_ms, clock_ns(CLOCK_REALTIME) / ns_per_ms - (journal_.now_ms() - now_ms));
    if (std::string_view line = stat_.read().value_or(""); take_word(line) == "cpu") {
        std::array<Count, 8> ticks{};
        for (Count& value : ticks) value = leading_number(take_word(line)).value_or(0);
        const auto [user, nice, system, idle, io_wait, interrupts, soft_interrupts, steal] = ticks;
        fields
            .number(Node::busy_ms,
                    ticks_to_ns(user + nice + system + interrupts + soft_interrupts) / ns_per_ms)
            .number(Node::steal_ms, ticks_to_ns(steal) / ns_per_ms);
    }
    fields.number(Node::mem_available_kib, labelled_number(meminfo_.read().value_or(""), "MemAvailable:"));
    describe_cgroup(fields);
    journal_.add(journal::Type::node, fields);
}

}  // namespace sextant::recorder
