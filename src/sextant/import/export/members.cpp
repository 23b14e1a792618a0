#include "sextant/import/export/members.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "sextant/base/text/unicode.hpp"
#include "sextant/import/export/jobstats_text.hpp"
#include "sextant/import/export/model_json.hpp"
#include "sextant/import/export/tables.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::exports {
namespace {

using accounting::Engine;
using accounting::Exclusive;
using accounting::JobId;
using accounting::Maybe;
using accounting::MemorySource;
using accounting::Rebuilt;
using accounting::Run;
using accounting::RunDetail;
using accounting::State;
using accounting::Step;
using accounting::Text;
using accounting::TextPool;
using table::PackedColumn;
using table::Type;

// A member's getter gives one of the types that a column can hold: a text, a flag or a Maybe.

template <typename Value>
constexpr Type stored_type = Type::text;
template <>
constexpr Type stored_type<Maybe<double>> = Type::real;
template <>
constexpr Type stored_type<Maybe<Instant>> = Type::instant;
template <>
constexpr Type stored_type<bool> = Type::boolean;
template <>
constexpr Type stored_type<std::optional<bool>> = Type::boolean;
template <typename Number>
constexpr Type stored_type<Maybe<Number>> = Type::integer;

template <typename Value>
void push_member(PackedColumn& column, const Value& value) {
    if constexpr (std::is_same_v<Value, Text>) {
        value.empty() ? column.push_unknown() : column.push_text(value.view());
    } else if constexpr (stored_type<Value> == Type::text) {
        value.empty() ? column.push_unknown() : column.push_text(value);
    } else if constexpr (std::is_same_v<Value, bool>) {
        column.push_integer(value ? 1 : 0);
    } else if constexpr (stored_type<Value> == Type::real) {
        value ? column.push_real(*value) : column.push_unknown();
    } else {
        value ? column.push_integer(*value) : column.push_unknown();
    }
}

template <typename Value>
auto stored_member(const PackedColumn& column, std::size_t at, TextPool& pool) {
    if constexpr (std::is_same_v<Value, Text>) {
        return pool.keep(column.text(at));
    } else if constexpr (stored_type<Value> == Type::text) {
        return column.text(at);
    } else if constexpr (stored_type<Value> == Type::boolean) {
        return column.integers[at] != 0;
    } else if constexpr (stored_type<Value> == Type::real) {
        return Value(column.reals[at]);
    } else {
        using Number = decltype(*Value());
        const std::int64_t number = column.integers[at];
        return std::in_range<Number>(number) ? Value(static_cast<Number>(number)) : Value();
    }
}

template <typename Value>
std::uint64_t hash_member(const Value& value) {
    if constexpr (std::is_same_v<Value, Text>) {
        return value.empty() ? 0 : hash_member(value.view());
    } else if constexpr (stored_type<Value> == Type::text) {
        const std::string_view text = value;
        if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
            return std::hash<std::string_view>()(text);
        return std::hash<std::string_view>()(valid_utf8(text));
    } else if constexpr (std::is_same_v<Value, bool>) {
        return value ? 1 : 0;
    } else {
        // SQLite does not keep the sign of a zero.
        return value ? std::bit_cast<std::uint64_t>(static_cast<double>(*value) + 0.0) : 1;
    }
}

template <typename Owner, typename Get, typename Set>
Member<Owner> member(const char* name, const char* meaning, Get /*get*/, Set /*set*/) {
    using Value = decltype(Get()(std::declval<const Owner&>()));
    return {{.name = name, .type = stored_type<Value>, .meaning = meaning},
            [](std::span<const Owner* const> owners, PackedColumn& column) {
                for (const Owner* owner : owners) push_member(column, Get()(*owner));
            },
            [](const PackedColumn& column, Owner* owners, TextPool& pool) {
                column.for_each_known([&](std::size_t row, std::size_t at) {
                    Set()(owners[row], stored_member<Value>(column, at, pool));
                });
            },
            [](const Owner& owner) { return hash_member(Get()(owner)); }};
}

// Bit fields and members of members have no pointers, so each gets a getter and a setter.
#define SEXTANT_MEMBER(path) \
    [](const auto& of) { return of.path; }, [](auto& of, auto value) { of.path = value; }
#define SEXTANT_NUMBER(path) \
    [](const Run& of) { return Maybe(of.path); }, [](Run& of, auto value) { of.path = value.value_or(0); }
#define SEXTANT_DETAIL(path)                                                                 \
    [](const Run& of) { return of.detail ? of.detail->path : decltype(of.detail->path)(); }, \
        [](Run& of, auto value) { of.details().path = value; }

/// The value of an enumeration that has this name, else its first.
template <typename Enum, std::size_t Count>
Enum value_named(const std::array<std::string_view, Count>& names, std::string_view name) {
    return static_cast<Enum>((std::ranges::find(names, name) - names.begin()) % Count);
}

template <typename Owner>
std::vector<Member<Owner>> record_members() {
    return {
        member<Owner>("name", "Its name", SEXTANT_MEMBER(name)),
        member<Owner>(
            "state", "How it ended, or what it is doing",
            [](const Owner& of) { return state_name(of.state); },
            [](Owner& of, std::string_view name) {
                of.state = name == "COMPLETED" ? State::completed
                                               : accounting::state_named(name).value_or(State::unknown);
            }),
        member<Owner>("exit_code", "Its exit status", SEXTANT_MEMBER(exit_code)),
        member<Owner>("signal", "The signal that ended it, or 0", SEXTANT_MEMBER(signal)),
        member<Owner>("start", "When it started", SEXTANT_MEMBER(start)),
        member<Owner>("end", "When it ended", SEXTANT_MEMBER(end)),
        member<Owner>("elapsed_s", "Time running, without time suspended", SEXTANT_MEMBER(elapsed_s)),
        member<Owner>("suspended_s", "Time suspended", SEXTANT_MEMBER(suspended_s)),
        member<Owner>("nodes", "Nodes allocated", SEXTANT_MEMBER(nodes)),
        member<Owner>("node_list", "Its nodes, as in node[01-04]", SEXTANT_MEMBER(node_list)),
        member<Owner>("tasks", "Tasks of the step, or of its widest step", SEXTANT_MEMBER(tasks)),
        member<Owner>("cpus", "CPUs allocated; requested while it waits", SEXTANT_MEMBER(cpus)),
        member<Owner>("gpus", "GPUs allocated", SEXTANT_MEMBER(gpus)),
        member<Owner>("mem_alloc_bytes", "Memory allocated on all nodes", SEXTANT_MEMBER(mem_alloc_bytes)),
        member<Owner>("cpu_s", "CPU time used", SEXTANT_MEMBER(cpu_s)),
        member<Owner>("user_cpu_s", "CPU time in user mode", SEXTANT_MEMBER(user_cpu_s)),
        member<Owner>("system_cpu_s", "CPU time in the kernel", SEXTANT_MEMBER(system_cpu_s)),
        member<Owner>("gpu_mem_bytes", "Peak GPU memory", SEXTANT_MEMBER(gpu_mem_bytes)),
        member<Owner>("energy_j", "Energy that its nodes drew", SEXTANT_MEMBER(energy_j)),
        member<Owner>("read_bytes", "Read by all tasks", SEXTANT_MEMBER(read_bytes)),
        member<Owner>("written_bytes", "Written by all tasks", SEXTANT_MEMBER(written_bytes)),
    };
}

template <JobId::Kind Kind>
Member<Run> index_member(const char* name, const char* meaning) {
    return member<Run>(
        name, meaning,
        [](const Run& of) { return of.id.kind == Kind ? Maybe(of.id.index) : Maybe<std::uint32_t>(); },
        [](Run& of, Maybe<std::uint32_t> index) {
            of.id.kind = Kind;
            of.id.index = index.value_or(0);
            if (Kind == JobId::Kind::array_range) of.details();
        });
}

std::vector<Member<Run>> identity_members() {
    return {
        member<Run>(
            "job_number", "1016 in 1016_3", [](const Run& of) { return Maybe(of.id.number); },
            [](Run& of, Maybe<std::uint32_t> number) { of.id.number = number.value_or(0); }),
        index_member<JobId::Kind::array_task>("array_task", "3 in 1016_3"),
        index_member<JobId::Kind::het_part>("het_offset", "1 in 1019+1"),
        index_member<JobId::Kind::array_range>("array_range_size", "How many array tasks are listed as one"),
        member<Run>("array_range", "Those tasks, as 1-20%4", SEXTANT_DETAIL(array_tasks)),
        member<Run>("raw_number", "The job's number in profile file names", SEXTANT_MEMBER(raw_id)),
        member<Run>("cluster", "The cluster's name", SEXTANT_MEMBER(cluster)),
        member<Run>("user", "Who submitted it", SEXTANT_MEMBER(user)),
        member<Run>("group", "The user's group", SEXTANT_MEMBER(group)),
        member<Run>("account", "The account charged", SEXTANT_MEMBER(account)),
        member<Run>("partition", "Where it ran, or may run", SEXTANT_MEMBER(partition)),
        member<Run>("qos", "Its quality of service", SEXTANT_MEMBER(qos)),
        member<Run>("submit", "When it was queued", SEXTANT_MEMBER(submit)),
    };
}

std::vector<Member<Run>> request_members() {
    return {
        member<Run>("held_s", "Time from submission until it was eligible to start", SEXTANT_MEMBER(held_s)),
        member<Run>("time_limit_s", "Its time limit", SEXTANT_MEMBER(limit_s)),
        member<Run>("requested_cpus", "CPUs requested", SEXTANT_MEMBER(requested_cpus)),
        member<Run>("billing", "Its billing TRES, charged per hour", SEXTANT_MEMBER(billing)),
        member<Run>("gpu_types", "GPUs by type, as a100=2", SEXTANT_MEMBER(gpu_types)),
        member<Run>("shares_gpu", "It held shards or an MPS share", SEXTANT_MEMBER(shares_gpu)),
        member<Run>("mem_per_cpu", "It is known to have requested memory per CPU",
                    SEXTANT_MEMBER(mem_per_cpu)),
        member<Run>(
            "exclusive", "It had its nodes to itself",
            [](const Run& of) {
                return of.exclusive == Exclusive::unknown ? std::nullopt
                                                          : std::optional(of.exclusive == Exclusive::yes);
            },
            [](Run& of, bool alone) { of.exclusive = alone ? Exclusive::yes : Exclusive::no; }),
        member<Run>("request", "How it asked for CPUs and memory, in its scheduler's words",
                    SEXTANT_DETAIL(request.text)),
        member<Run>("memory_parts", "How often a node gets the memory written there",
                    SEXTANT_DETAIL(request.memory_parts)),
        member<Run>("virtual_limit_bytes", "Its limit on address space, if that is what limits its memory",
                    SEXTANT_DETAIL(request.virtual_limit_bytes)),
        member<Run>("virtual_peak_bytes", "The peak of that address space",
                    SEXTANT_DETAIL(request.virtual_peak_bytes)),
        member<Run>(
            "virtual_peak_may_be_resident", "The scheduler may have counted only resident memory there",
            [](const Run& of) {
                return of.request().virtual_peak_may_be_resident ? std::optional(true) : std::nullopt;
            },
            [](Run& of, bool may) { of.details().request.virtual_peak_may_be_resident = may; }),
        member<Run>("comment", "With --submit-lines its comment, else only Snakemake's rule",
                    SEXTANT_DETAIL(comment)),
        member<Run>("work_dir", "Its working folder", SEXTANT_DETAIL(submission.work_dir)),
        member<Run>("submit_line", "With --submit-lines, the command that submitted it",
                    SEXTANT_DETAIL(submission.command)),
        member<Run>("std_out", "Its output file, perhaps with patterns such as %j",
                    SEXTANT_DETAIL(submission.std_out)),
        member<Run>("std_err", "Its error file", SEXTANT_DETAIL(submission.std_err)),
        member<Run>("reason", "Why it waits, or last waited", SEXTANT_DETAIL(submission.reason)),
        member<Run>("dependency", "The jobs that it waits for", SEXTANT_DETAIL(submission.dependency)),
        member<Run>("expected_start", "When the scheduler expected it to start",
                    SEXTANT_DETAIL(submission.expected_start)),
    };
}

std::vector<Member<Run>> outcome_members() {
    static constexpr std::array<std::string_view, 3> engines{"", "nextflow", "snakemake"};
    return {
        member<Run>("started", "It got its allocation", SEXTANT_MEMBER(started)),
        member<Run>("cancelled_by", "The uid that cancelled it", SEXTANT_MEMBER(cancelled_by)),
        member<Run>("core_s", "CPUs times seconds, where the record lacks either", SEXTANT_DETAIL(core_s)),
        member<Run>("cpu_is_partial", "cpu_s may lack processes that a signal ended",
                    SEXTANT_MEMBER(cpu_is_partial)),
        member<Run>("mem_step_peak_bytes", "Peak memory of its largest step", SEXTANT_MEMBER(mem_peak_bytes)),
        member<Run>("mem_together_bytes", "The largest sum of simultaneous steps' peaks",
                    SEXTANT_MEMBER(mem_together_bytes)),
        member<Run>(
            "mem_source", "Where the memory peak comes from",
            [](const Run& of) { return source_name(of.mem_source); },
            [](Run& of, std::string_view name) { of.mem_source = memory_source_named(name); }),
        member<Run>("gpu_busy_s", "GPU-seconds, had each step stayed at its peak utilisation",
                    SEXTANT_MEMBER(gpu_busy_s)),
        member<Run>("steps", "How many steps it had", SEXTANT_NUMBER(step_count)),
        member<Run>("only_batch_step", "No step was launched with srun", SEXTANT_MEMBER(only_batch_step)),
        member<Run>("step_out_of_memory", "A step was killed for memory", SEXTANT_MEMBER(step_out_of_memory)),
        member<Run>("step_node_bytes", "The most that one step held on a node, at least",
                    SEXTANT_MEMBER(step_node_bytes)),
        member<Run>("launched_s", "Time of all the steps that srun launched", SEXTANT_NUMBER(launched_s)),
        member<Run>("longest_launched_s", "Time of the longest such step",
                    SEXTANT_NUMBER(longest_launched_s)),
        member<Run>(
            "killed_step", "The step most likely killed for memory",
            [](const Run& of) { return of.killed_step() != nullptr ? of.killed_step()->id.name() : ""; },
            [](Run& of, std::string_view name) {
                of.details().killed_step.id = accounting::parse_step_id(name).value_or(StepId());
                of.details().killed_step.reported = of.step_out_of_memory;
            }),
        member<Run>("killed_step_bytes", "What that step's fullest node held, at least",
                    SEXTANT_DETAIL(killed_step.node_bytes)),
        member<Run>("killed_step_limit_bytes", "That step's limit on each node",
                    SEXTANT_DETAIL(killed_step.limit_bytes)),
        member<Run>("sample_interval_s", "Time between accounting's samples",
                    SEXTANT_MEMBER(sample_interval_s)),
        member<Run>("lacks_earlier_runs", "It was restarted, but its earlier runs are missing",
                    SEXTANT_MEMBER(lacks_earlier_runs)),
        member<Run>("had_impossible_value", "An impossible reading was left unknown",
                    SEXTANT_MEMBER(had_impossible_value)),
        member<Run>(
            "jobstats", "What jobstats measured on each node, as JSON",
            [](const Run& of) { return jobstats_text(of.jobstats()); },
            [](Run& of, std::string_view text) { of.details().jobstats = parse_jobstats_text(text); }),
        member<Run>(
            "workflow", "nextflow or snakemake, if that wrote the record",
            [](const Run& of) { return engines.at(static_cast<std::size_t>(of.engine)); },
            [](Run& of, std::string_view name) { of.engine = value_named<Engine>(engines, name); }),
        member<Run>(
            "scheduler", "pbs, lsf or gridengine; null for Slurm",
            [](const Run& of) { return of.scheduler == 0 ? "" : scheduler_of(of).name; },
            [](Run& of, std::string_view name) {
                of.scheduler = accounting::scheduler_named(name).value_or(0);
            }),
    };
}

std::vector<Member<Run>> recording_members() {
    Member<Run> measured = member<Run>(
        "measured", "JSON for Sextant's own use", [](const Run& of) { return measured_text(of.measured()); },
        [](Run& of, std::string_view text) { of.details().measured = parse_measured_text(text); });
    measured.hash = nullptr;
    return {
        member<Run>("only_recorded", "It has a recording but no accounting record",
                    SEXTANT_MEMBER(only_recorded)),
        member<Run>("recording_id", "Its id, if it was recorded outside Slurm", SEXTANT_DETAIL(recording_id)),
        measured};
}

Member<Run> rebuilt_member() {
    static constexpr std::array<std::string_view, 3> names{"", "totals", "estimate"};
    Member<Run> rebuilt = member<Run>(
        "rebuilt", "totals or estimate, if rebuilt from schema 1 or 2",
        [](const Run& of) { return names.at(static_cast<std::size_t>(of.rebuilt())); },
        [](Run& of, std::string_view name) { of.details().rebuilt = value_named<Rebuilt>(names, name); });
    rebuilt.hash = nullptr;
    return rebuilt;
}

template <typename Owner>
std::vector<Member<Owner>> joined_members(std::initializer_list<std::vector<Member<Owner>>> lists) {
    std::vector<Member<Owner>> all;
    for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
    return all;
}

template <typename Owner>
table::Schema member_schema(const std::vector<Member<Owner>>& members) {
    table::Schema schema{key_column(),
                         {.name = "run", .type = Type::integer, .meaning = "Which run of the job, from 1"}};
    for (const Member<Owner>& one : members) schema.push_back(one.column);
    return schema;
}

template <typename Owner>
void write_members(const std::vector<Member<Owner>>& members, const std::vector<const Owner*>& owners,
                   table::PackedRows& rows) {
    for (std::size_t index = 0; index < members.size(); ++index)
        members[index].write(owners, rows.columns[index + 2]);
}

template <typename Owner>
void mix_members(const std::vector<Member<Owner>>& members, const Owner& owner, std::uint64_t& hash) {
    for (const Member<Owner>& one : members) {
        if (one.hash == nullptr) continue;
        hash = (hash ^ one.hash(owner)) * 0x9e3779b97f4a7c15U;
        hash = (hash ^ (hash >> 32U)) + 1;
    }
}

}  // namespace

MemorySource memory_source_named(std::string_view name) {
    static const auto names = [] {
        std::array<std::string_view, static_cast<std::size_t>(MemorySource::node_peaks) + 1> all;
        for (std::size_t source = 0; source < all.size(); ++source)
            all.at(source) = source_name(static_cast<MemorySource>(source));
        return all;
    }();
    return value_named<MemorySource>(names, name);
}

const std::vector<Member<Run>>& run_members() {
    static const auto members = joined_members<Run>({identity_members(),
                                                     record_members<Run>(),
                                                     request_members(),
                                                     outcome_members(),
                                                     {rebuilt_member()},
                                                     recording_members()});
    return members;
}

const std::vector<Member<Step>>& step_members() {
    static const auto members = joined_members<Step>(
        {{member<Step>(
             "step", "A number, batch, extern or interactive", [](const Step& of) { return of.id.name(); },
             [](Step& of, std::string_view name) {
                 of.id = accounting::parse_step_id(name).value_or(StepId());
             })},
         record_members<Step>(),
         {member<Step>("mem_total_bytes", "The sum of its tasks' peaks", SEXTANT_MEMBER(mem_total_bytes)),
          member<Step>("gpu_busy", "Peak utilisation summed over GPUs", SEXTANT_MEMBER(gpu_busy)),
          member<Step>("max_rss_bytes", "The largest task's peak resident memory",
                       SEXTANT_MEMBER(max_rss.value)),
          member<Step>("max_rss_node", "", SEXTANT_MEMBER(max_rss.node)),
          member<Step>("max_rss_task", "", SEXTANT_MEMBER(max_rss.task)),
          member<Step>("max_vm_bytes", "The largest task's peak virtual memory",
                       SEXTANT_MEMBER(max_vm.value)),
          member<Step>("max_vm_node", "", SEXTANT_MEMBER(max_vm.node)),
          member<Step>("max_vm_task", "", SEXTANT_MEMBER(max_vm.task)),
          member<Step>("min_cpu_s", "CPU time of the task that used least", SEXTANT_MEMBER(min_cpu.value)),
          member<Step>("min_cpu_node", "", SEXTANT_MEMBER(min_cpu.node)),
          member<Step>("min_cpu_task", "", SEXTANT_MEMBER(min_cpu.task))}});
    return members;
}

#undef SEXTANT_MEMBER
#undef SEXTANT_NUMBER
#undef SEXTANT_DETAIL

const table::Schema& run_schema() {
    static const table::Schema schema = member_schema(run_members());
    return schema;
}

const table::Schema& run_step_schema() {
    static const table::Schema schema = member_schema(step_members());
    return schema;
}

void add_runs(std::span<const KeyedJob> jobs, table::PackedRows& runs, table::PackedRows& steps) {
    std::vector<const Run*> all_runs;
    std::vector<const Step*> all_steps;
    for (const auto& [key, job] : jobs) {
        std::int64_t number = 0;
        const auto add_place = [&, name = key](table::PackedRows& rows) {
            rows.columns[0].push_text(name);
            rows.columns[1].push_integer(number);
        };
        for (const Run* run : job.runs) {
            ++number;
            all_runs.push_back(run);
            add_place(runs);
            for (const Step& step : run->steps()) {
                all_steps.push_back(&step);
                add_place(steps);
            }
        }
    }
    write_members(run_members(), all_runs, runs);
    write_members(step_members(), all_steps, steps);
}

std::uint64_t fingerprint_of(const accounting::Job& job) {
    std::uint64_t hash = 0;
    for (const Run* run : job.runs) {
        mix_members(run_members(), *run, hash);
        for (const Step& step : run->steps()) mix_members(step_members(), step, hash);
    }
    return hash;
}

}  // namespace sextant::exports
