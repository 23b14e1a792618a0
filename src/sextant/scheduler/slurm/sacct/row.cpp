#include "sextant/scheduler/slurm/sacct/row.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/identity.hpp"

namespace sextant::accounting {
namespace {

constexpr std::array<Extreme StepReading::*, StepReading::measures> step_extremes{
    &Step::max_rss, &Step::max_vm, &Step::min_cpu, &StepReading::max_read, &StepReading::max_written};

[[gnu::noinline]] bool means_no_value(std::string_view cell) {
    static constexpr std::array<std::string_view, 11> words{
        "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID", "N/A",
        "NA",      "NaN",  "null",      "(null)",          "-"};
    // A narrow column cuts a number to "123+", and Slurm 15.08 prints "16?" for none.
    return cell.ends_with('+') || cell.ends_with('?') ||
           std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(cell, word); });
}

// In place: a copy costs as much as the parse.
bool set_id(std::optional<RecordId>& id, std::string_view cell) {
    if (!read_record_id(cell, id.emplace())) id.reset();
    return id.has_value();
}

Tres& made(std::optional<Tres>& tres) {
    return tres ? *tres : tres.emplace();
}

[[gnu::noinline]] bool set_tres(std::optional<Tres>& tres, std::string_view cell) {
    if (parse_tres(cell, made(tres))) return true;
    tres.reset();
    return means_no_value(cell) && cell.find('=') == std::string_view::npos;
}

bool set_size(std::optional<Tres>& tres, std::string_view cell, TresCache& resources) {
    // An earlier column may have listed GPUs.
    const Tres* known = tres ? nullptr : resources.parse(cell);
    if (known == nullptr) return set_tres(tres, cell);
    tres = *known;
    return true;
}

const Tres& or_empty(const std::optional<Tres>& tres) {
    static const Tres empty;
    return tres ? *tres : empty;
}

template <typename Number>
bool store(Maybe<Number>& target, Maybe<double> value, double scale = 1) {
    if (!value) return false;
    if constexpr (std::is_integral_v<Number>) {
        target = narrow<Number>(Maybe(*value * scale + 0.5));
    } else {
        target = *value * scale;
    }
    return true;
}

// A mark for no value is a valid cell, and stays unknown.
bool store_below(Maybe<double>& target, Maybe<double> value, double limit) {
    if (value && *value < limit) target = value;
    return static_cast<bool>(value);
}

}  // namespace

bool SacctRow::set(const SacctColumn& column, std::string_view cell, TextPool& pool, TresCache& resources) {
    if (cell.empty()) return true;
    if (column.meaning >= Meaning::elapsed && column.meaning <= Meaning::energy_raw)
        return set_number(column, cell) || means_no_value(cell);
    switch (column.meaning) {
        case Meaning::ignored:
        case Meaning::free_text:
        case Meaning::comma_list:
            return true;
        case Meaning::id:
            return set_id(id_, cell);
        case Meaning::raw_id:
            return set_id(raw_id_, cell);
        case Meaning::name:
            name_ = cell;
            return true;
        case Meaning::user:
            user_ = cell;
            return true;
        case Meaning::uid:
            user_ = user_.empty() ? cell : user_;
            return true;
        case Meaning::group:
            group_ = cell;
            return true;
        case Meaning::gid:
            group_ = group_.empty() ? cell : group_;
            return true;
        case Meaning::account:
            account_ = cell;
            return true;
        case Meaning::partition:
            partition_ = cell;
            return true;
        case Meaning::qos:
            qos_ = cell;
            return true;
        case Meaning::cluster:
            cluster_ = cell;
            return true;
        case Meaning::node_list:
            node_list_ = cell.ends_with('+') ? "" : cell;
            return true;
        case Meaning::admin_comment:
            admin_comment_ = cell;
            return true;
        case Meaning::exclusive:
            exclusive_ = parse_exclusive(cell);
            return true;
        case Meaning::comment:
            comment_ = cell;
            return true;
        case Meaning::submission:
        case Meaning::reason:
            (submission_ ? *submission_ : submission_.emplace()).at(column.extreme) = cell;
            return true;
        case Meaning::task_usage:
            (task_usage_ ? *task_usage_ : task_usage_.emplace()).at(column.extreme) = cell;
            return true;
        case Meaning::extreme_node:
            (values_.*step_extremes.at(column.extreme)).node = pool.keep(cell);
            return true;
        case Meaning::state:
            return set_state(cell);
        case Meaning::submit:
            return set_stamp(submit_, cell, column.date_order);
        case Meaning::eligible:
            return set_stamp(eligible_, cell, column.date_order);
        case Meaning::start:
            return set_stamp(start_, cell, column.date_order);
        case Meaning::end:
            return set_stamp(end_, cell, column.date_order);
        case Meaning::allocated_tres:
            return set_size(allocated_, cell, resources);
        case Meaning::requested_tres:
            return set_size(requested_, cell, resources);
        case Meaning::usage_in:
            return set_tres(usage_in_, cell);
        case Meaning::usage_out:
            return set_tres(usage_out_, cell);
        case Meaning::allocated_gres:
        case Meaning::requested_gres:
            if (Tres& tres = made(column.meaning == Meaning::allocated_gres ? allocated_ : requested_);
                !tres.gpus && !cell.ends_with('+')) {
                parse_gres(cell, tres);
            }
            return true;
        default:
            return set_number(column, cell) || means_no_value(cell);
    }
}

bool SacctRow::set_number(const SacctColumn& column, std::string_view cell) {
    constexpr double max_task_cpu_s = 4e9;  // Older releases mark no value with 2^32 - 2 seconds.
    const auto extreme = [&]() -> Extreme& { return values_.*step_extremes.at(column.extreme); };
    switch (column.meaning) {
        case Meaning::exit_code:
            return parse_exit_code(cell, values_);
        case Meaning::elapsed:
            return store(values_.elapsed_s, parse_duration(cell));
        case Meaning::elapsed_raw:
            return store(values_.elapsed_s, parse_scaled(cell));
        case Meaning::suspended:
            return store(values_.suspended_s, parse_duration(cell));
        case Meaning::limit:
            return store(limit_s_, parse_duration(cell));
        case Meaning::limit_raw:
            return store(limit_s_, parse_scaled(cell), 60);
        case Meaning::core_time:
            return store(core_s_, parse_duration(cell));
        case Meaning::core_time_raw:
            return store(core_s_, parse_scaled(cell));
        case Meaning::total_cpu:
            return store_below(values_.cpu_s, parse_duration(cell), max_cpu_s);
        case Meaning::user_cpu:
            return store_below(values_.user_cpu_s, parse_duration(cell), max_cpu_s);
        case Meaning::system_cpu:
            return store_below(values_.system_cpu_s, parse_duration(cell), max_cpu_s);
        case Meaning::mean_cpu:
            return store_below(values_.means[StepReading::cpu], parse_duration(cell), max_task_cpu_s);
        case Meaning::min_cpu:
            return store_below(values_.min_cpu.value, parse_duration(cell), max_task_cpu_s);
        case Meaning::cpus:
            return store(values_.cpus, parse_scaled(cell));
        case Meaning::requested_cpus:
            return store(requested_cpus_, parse_scaled(cell));
        case Meaning::nodes:
            return store(values_.nodes, parse_scaled(cell));
        case Meaning::requested_nodes:
            return store(requested_nodes_, parse_scaled(cell));
        case Meaning::tasks:
            return store(values_.tasks, parse_scaled(cell));
        case Meaning::restarts: {
            const Maybe<double> count = parse_scaled(cell);
            restarted_ = count.value_or(0) > 0;
            return static_cast<bool>(count);
        }
        case Meaning::requested_memory:
            return set_requested_memory(cell);
        case Meaning::energy:
            return values_.energy_j || store(values_.energy_j, parse_scaled(cell, 1000));
        case Meaning::energy_raw:
            return store(values_.energy_j, parse_scaled(cell, 1000));
        case Meaning::unused_number: {
            Maybe<double> unused;
            return store(unused, parse_scaled(cell));
        }
        case Meaning::extreme_value:
            return store_below(extreme().value, parse_scaled(cell), max_amount);
        case Meaning::extreme_mean:
            return store_below(values_.means[column.extreme], parse_scaled(cell), max_amount);
        case Meaning::extreme_task:
            return cell == "65534" || store(extreme().task, parse_scaled(cell));
        default:
            return true;
    }
}

bool SacctRow::set_state(std::string_view cell) {
    constexpr std::string_view cancelled = "CANCELLED ";
    if (cell.starts_with(cancelled)) {
        values_.state = State::cancelled;
        cancelled_by_ = narrow<std::uint32_t>(parse_digits(cell.substr(cell.rfind(' ') + 1)));
        return true;
    }
    const auto state = parse_state(cell);
    values_.state = state.value_or(State::unknown);
    return state.has_value();
}

bool SacctRow::set_stamp(Stamp& target, std::string_view cell, DateOrder order) {
    target = parse_stamp(cell, order);
    if (target.seconds || means_no_value(cell) || cell == "0") return true;
    // SLURM_TIME_FORMAT allows "Ystday 12:42" or 03/04/24. The rest of such a row is still good.
    const bool broken_iso = cell.size() > 10 && cell[4] == '-' && cell[10] == 'T';
    if (broken_iso || cell.find_first_of("0123456789") == std::string_view::npos ||
        cell.find_first_of(":/-. ") == std::string_view::npos) {
        return false;
    }
    vague_time_ = cell;
    return true;
}

bool SacctRow::set_requested_memory(std::string_view cell) {
    if (cell.ends_with('?')) return true;  // 21.08 prints "0?" for a request it cannot total.
    // 2^64 MiB, in the first seconds of a job, until the database has its request.
    if (cell.starts_with("18446744073709551")) return true;
    if (cell.ends_with('c') || cell.ends_with('n')) {
        memory_per_ = cell.back();
        cell.remove_suffix(1);
    }
    if (!store(requested_memory_, parse_scaled(cell))) return false;
    // Some releases leave their per-CPU flag, the top bit of 32, in the number of MiB.
    constexpr double per_cpu_flag = 2147483648.0 * mib;
    if (*requested_memory_ >= per_cpu_flag) {
        requested_memory_ = cell.ends_with('M') ? *requested_memory_ - per_cpu_flag : 0;
        memory_per_ = 'c';
    }
    return true;
}

std::optional<RecordId> SacctRow::id() const {
    return id_ && (!id_->cut || !raw_id_) ? id_ : raw_id_;
}

Maybe<double> SacctRow::requested_bytes(const Run& run) const {
    Maybe<std::int32_t> times = 1;
    if (memory_per_ == 'c') times = run.cpus;
    if (memory_per_ == 'n') times = run.nodes;
    const double bytes = requested_memory_.value_or(0) * times.value_or(0);
    return bytes > 0 ? Maybe(bytes) : Maybe<double>();
}

bool SacctRow::fits_within(const Run& run, const Zone& zone) const {
    constexpr std::int32_t cleanup_s = 60;  // A step that is killed ends after its job.
    if (!run.start && run.state == State::pending) return false;
    const bool active = is_active(run.state);
    if (is_interruption(values_.state) && !is_interruption(run.state)) return false;
    if (is_active(values_.state) && !active) return false;
    if (run.elapsed_s && values_.elapsed_s.value_or(0) - (active ? 0 : cleanup_s) > *run.elapsed_s)
        return false;
    const Maybe<Instant> start = start_.in(zone);
    if (!start || !run.start) return !is_interruption(run.state) || name_ != run.name.view();
    return *start >= *run.start && *start < run.end.value_or(*run.start + run.elapsed_s.value_or(0) + 1);
}

void SacctRow::complete(const Zone& zone) {
    if (allocated_) take_size(values_, *allocated_);
    if (core_s_ && !values_.cpus && !values_.elapsed_s && start_.seconds && end_.seconds) {
        set_period(values_, start_, end_, zone);
        values_.elapsed_s =
            narrow<std::int32_t>(Maybe(*values_.end - *values_.start - values_.suspended_s.value_or(0)));
    }
    if (core_s_ && values_.cpus.value_or(0) > 0 && !values_.elapsed_s)
        store(values_.elapsed_s, core_s_, 1.0 / *values_.cpus);
    if (core_s_ && values_.elapsed_s.value_or(0) > 0 && !values_.cpus)
        store(values_.cpus, core_s_, 1.0 / *values_.elapsed_s);
    set_period(values_, start_, end_, zone);
}

void SacctRow::fill_submission(Run& run, TextPool& pool) const {
    if (!submission_) return;
    for (std::size_t index = 0; index < submission_texts.size(); ++index)
        run.details().submission.*submission_texts.at(index) = pool.keep(submission_->at(index));
}

void SacctRow::fill_run(Run& run, Text previous_name, const Zone& zone, TextPool& pool) {
    complete(zone);
    static_cast<Record&>(run) = values_;
    if (raw_id_ && !raw_id_->cut) run.raw_id = raw_id_->job.number;
    run.name = pool.keep_after(previous_name, name_);
    run.user = pool.keep(user_);
    run.group = pool.keep(group_);
    run.account = pool.keep(account_);
    run.partition = pool.keep(partition_);
    run.qos = pool.keep(qos_);
    run.cluster = pool.keep(cluster_);
    const bool no_nodes = node_list_ == "None assigned";
    if (!no_nodes) run.node_list = pool.keep(node_list_);

    run.submit = submit_.in(zone);
    if (run.submit && run.start && *run.start < *run.submit)
        set_period(run, {start_.in(zone, true)}, {end_.in(zone, true)}, zone);
    if (run.submit && eligible_.seconds)
        run.held_s = narrow<std::int32_t>(Maybe(*eligible_.in(zone) - *run.submit));
    if (limit_s_.value_or(0) > 0) run.limit_s = limit_s_;
    run.requested_cpus = requested_cpus_;
    run.cancelled_by = cancelled_by_;
    run.exclusive = exclusive_;
    run.lacks_earlier_runs = restarted_;  // Until assembly finds them.
    run.mem_per_cpu = memory_per_ == 'c';
    run.nodes.fill(requested_nodes_);
    run.cpus.fill(requested_cpus_);
    if (memory_per_ != 0) run.mem_alloc_bytes.fill(requested_bytes(run));
    take_resources(run, or_empty(allocated_), or_empty(requested_), pool);
    run.mem_alloc_bytes.fill(requested_bytes(run));
    run.energy_j.fill(or_empty(allocated_).energy);
    forget_start_without_nodes(run, no_nodes);
    if (core_s_ && !run.core_s()) {
        run.details().core_s = core_s_;
        run.started |= *core_s_ > 0;
    }
}

void SacctRow::complete_usage() {
    if (task_usage_) {
        std::array<Tres, task_usages> lists;
        for (std::size_t index = 0; index < lists.size(); ++index) {
            if (!parse_tres((*task_usage_)[index], lists[index])) lists[index] = {};
        }
        if (values_.id.kind == StepId::Kind::batch) values_.tasks.fill(1);
        if (!usage_in_) usage_in_ = total_of_tasks(lists[mean_in], lists[max_in], values_.tasks);
        if (!usage_out_) usage_out_ = total_of_tasks(lists[mean_out], lists[max_out], values_.tasks);
        values_.max_rss.value.fill(lists[max_in].mem_bytes);
    }
    take_usage(values_, or_empty(usage_in_), or_empty(usage_out_));
}

const StepReading& SacctRow::as_step(const StepId& id, bool described, const Zone& zone, TextPool& pool) {
    values_.id = id;
    values_.period = {start_.seconds, end_.seconds, values_.elapsed_s};
    const bool has_usage = usage_in_ || usage_out_ || task_usage_;
    if (described || has_usage || may_have_been_killed()) complete(zone);
    if (has_usage) complete_usage();
    if (described) {
        values_.name = pool.keep(name_);
        values_.node_list = pool.keep(node_list_);
    }
    return values_;
}

}  // namespace sextant::accounting
