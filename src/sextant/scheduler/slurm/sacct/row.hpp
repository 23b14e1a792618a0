#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "sextant/import/records/run_builder.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/scheduler/slurm/sacct/columns.hpp"

namespace sextant::accounting {

/// The values of one line of sacct text, before it is known to be a job's or a step's.
class SacctRow {
public:
    /// A value that a step needs, and mostly shares with the row above.
    struct Repeated {
        Stamp stamp;
        Maybe<std::int32_t> elapsed_s;
        State state = State::unknown;
    };

    /// False if the cell is not a value of that column. Text is borrowed.
    bool set(const SacctColumn& column, std::string_view cell, TextPool& pool, TresCache& resources);

    /// From JobID, else JobIDRaw.
    [[nodiscard]] std::optional<RecordId> id() const;
    [[nodiscard]] bool has_id() const { return id_ || raw_id_; }
    /// As far as the cells set so far show.
    [[nodiscard]] bool is_step() const { return id_ && id_->step; }
    /// True if it has a value that sacct prints only on a job's line.
    [[nodiscard]] bool has_job_values() const { return !user_.empty() || !partition_.empty(); }
    /// True if it has a value that sacct prints only on a step's line.
    [[nodiscard]] bool may_have_been_killed() const {
        return values_.state == State::out_of_memory || values_.state == State::failed ||
               values_.state == State::cancelled;
    }
    [[nodiscard]] bool has_step_values() const { return values_.tasks || values_.max_rss.value; }
    /// False if its state or times rule out that it is a step of this run.
    [[nodiscard]] bool fits_within(const Run& run, const Zone& zone) const;
    /// Copies one value out of the row, or into it.
    void save(Meaning meaning, Repeated& value) const {
        if (meaning == Meaning::start) value.stamp = start_;
        if (meaning == Meaning::end) value.stamp = end_;
        if (meaning == Meaning::state) value.state = values_.state;
        if (meaning == Meaning::elapsed) value.elapsed_s = values_.elapsed_s;
    }
    void restore(Meaning meaning, const Repeated& value) {
        if (meaning == Meaning::start) start_ = value.stamp;
        if (meaning == Meaning::end) end_ = value.stamp;
        if (meaning == Meaning::state) values_.state = value.state;
        if (meaning == Meaning::elapsed) values_.elapsed_s = value.elapsed_s;
    }
    [[nodiscard]] std::string_view comment() const { return comment_; }
    [[nodiscard]] std::string_view name() const { return name_; }
    /// A time that does not say its day beyond doubt, and was left unknown.
    [[nodiscard]] std::string_view vague_time() const { return vague_time_; }
    [[nodiscard]] std::string_view admin_comment() const { return admin_comment_; }

    void fill_submission(Run& run, TextPool& pool) const;
    void fill_run(Run& run, Text previous_name, const Zone& zone, TextPool& pool);
    /// Without `described`, the step gets only what bears on its run.
    const StepReading& as_step(const StepId& id, bool described, const Zone& zone, TextPool& pool);

private:
    bool set_number(const SacctColumn& column, std::string_view cell);
    bool set_state(std::string_view cell);
    bool set_stamp(Stamp& target, std::string_view cell, DateOrder order);
    bool set_requested_memory(std::string_view cell);
    void complete(const Zone& zone);
    void complete_usage();
    [[nodiscard]] Maybe<double> requested_bytes(const Run& run) const;

    StepReading values_;
    std::optional<RecordId> id_;
    std::optional<RecordId> raw_id_;
    std::string_view name_, user_, group_, account_, partition_, qos_, cluster_, node_list_, admin_comment_;
    std::string_view comment_, vague_time_;
    std::optional<std::array<std::string_view, task_usages>> task_usage_;
    std::optional<std::array<std::string_view, submission_texts.size()>> submission_;
    Stamp submit_, eligible_, start_, end_;
    std::optional<Tres> allocated_, requested_, usage_in_, usage_out_;  ///< Most rows lack most of them.
    Maybe<double> core_s_;
    Maybe<double> requested_memory_;
    Maybe<std::int32_t> limit_s_, requested_cpus_, requested_nodes_;
    Maybe<std::uint32_t> cancelled_by_;
    char memory_per_ = 0;  ///< 'c' for CPU, 'n' for node.
    bool restarted_ = false;
    Exclusive exclusive_ = Exclusive::unknown;
};

}  // namespace sextant::accounting
