#include "sextant/scheduler/slurm/sacct/block.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "sextant/base/text/scanning.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/jobstats.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/scheduler/slurm/sacct/cells.hpp"

namespace sextant::accounting {
namespace {

using Outcome = RowReader::Outcome;

// A few jobs are looked for as grep would. A short text is read all the same, to report its damage.
bool may_hold_wanted_id(std::string_view text, const Filter& filter) {
    constexpr std::size_t short_text = std::size_t{1} << 17U;
    constexpr std::size_t max_searches = 8;
    if (filter.ids.empty() || filter.ids.size() > max_searches || text.size() < short_text) return true;
    return std::ranges::any_of(filter.ids, [&](const JobId& id) {
        const std::string digits = std::to_string(id.number);
        return ::memmem(text.data(), text.size(), digits.data(), digits.size()) != nullptr;
    });
}

std::uint64_t count_lines(std::string_view text) {
    std::uint64_t lines = text.ends_with('\n') ? 0 : 1;
    for (std::size_t at = 0; at < text.size(); at += mask_bytes) {
        for (std::uint64_t ends = places_of('\n', text, at); ends != 0; ends &= ends - 1) ++lines;
    }
    return lines;
}

class BlockReader {
public:
    BlockReader(const SacctLayout& layout, const Reading& reading, TextPool& pool)
        : layout_(layout),
          reading_(reading),
          pool_(pool),
          rows_(layout, pool, reading.options.keep_steps),
          builder_(reading.options.keep_steps) {}

    BlockResult read(std::string_view text, std::size_t expected_runs) {
        result_.runs.reserve(expected_runs + (expected_runs / 32));
        while (!text.empty()) {
            const std::string_view line = take_line(text);
            if (rows_.read(line) == Outcome::good) {
                take_row();
            } else if (!is_decoration(line)) {
                join_lines(line, text);
            }
            ++result_.lines;
        }
        close_run();
        if (result_.runs.capacity() - result_.runs.size() > result_.runs.size() / 8)
            result_.runs.shrink_to_fit();
        return std::move(result_);
    }

private:
    static constexpr std::size_t max_lines_per_record = 256;

    // Blank rows, rules, comments, prompts, and repeated headers, which may follow a byte order mark.
    [[nodiscard]] bool is_decoration(std::string_view line) const {
        return (!layout_.header.empty() && line.ends_with(layout_.header)) || line.starts_with('#') ||
               line == "```" || is_prompt(line) ||
               line.find_first_not_of(" \t-,;\"\x1a" + layout_.delimiter) == std::string_view::npos;
    }

    // A newline in free text spreads a record over several lines.
    void join_lines(std::string_view line, std::string_view& rest) {
        std::string cause = rows_.cause();
        const bool starts_row = rows_.saw_id();
        if (!starts_row && after_good_row_ && may_hold(layout_.columns.back().meaning, "") &&
            !looks_like_rows(line)) {
            if (layout_.columns.back().meaning == Meaning::name && builder_.run.step_count == 0 &&
                builder_.run.name.view().size() < 4096) {
                builder_.run.name = pool_.keep(fmt::format("{}\n{}", builder_.run.name.view(), line));
            }
            return;
        }
        std::string_view ahead = rest;
        const std::size_t reach =
            starts_row || after_good_row_ || result_.lines == 0 ? max_lines_per_record : 0;
        std::size_t added = 0;
        for (; (starts_row || added + 1 < reach) && !ahead.empty(); ++added) {
            std::string_view after = ahead;
            const std::string_view next = take_line(after);
            // A row that was cut short must not swallow the next one.
            if (rows_.read(next) == Outcome::good || (rows_.saw_id() && looks_like_rows(next))) break;
            ahead = after;
            if (added + 1 >= reach || rows_.read({line.data(), next.data() + next.size()}) != Outcome::good)
                continue;
            take_row();
            result_.lines += added + 1;
            rest = ahead;
            return;
        }
        if (added < max_lines_per_record) return refuse(cause + "; skipped");
        refuse(fmt::format("the record is past the limit of {} lines; skipped, with the next {}",
                           max_lines_per_record, count_of(added, "line")));
        result_.lines += added;
        rest = ahead;
    }

    void refuse(std::string cause) {
        after_good_row_ = false;
        lost_row_ = true;
        if (result_.bad_lines.size() < BlockResult::max_named_lines) {
            result_.bad_lines.emplace_back(result_.lines, std::move(cause));
        } else {
            ++result_.more_bad_lines;
        }
    }

    // A narrow column cuts "12345678_12.batch" before its dot, and a spreadsheet saves "1001.0" as 1001.
    [[nodiscard]] std::optional<StepId> step_in_disguise(const RecordId& id, const SacctRow& row) const {
        const Run& run = builder_.run;
        if (!open_ || row.has_job_values() || !(id.cut || id.job == run.id)) return std::nullopt;
        if (id.cut && id.job.number != run.id.number) return std::nullopt;
        if (row.name() == "batch" || row.name() == "extern") return parse_step_id(row.name());
        const bool job_had_values = !run.user.empty() || !run.partition.empty();
        if (id.cut) return job_had_values ? std::optional(StepId{}) : std::nullopt;
        const bool is_step_zero = job_had_values || (layout_.quoted && !step_numbers_.contains(0) &&
                                                     row.fits_within(run, reading_.context.zone));
        return is_step_zero ? std::optional(StepId{StepId::Kind::numbered}) : std::nullopt;
    }

    // A spreadsheet saves step 1007.10 as 1007.1, which then comes a second time, after 1007.9.
    void restore_trailing_zeros(std::uint32_t& number) {
        std::uint64_t whole = number;
        while (whole > 0 && step_numbers_.contains(whole)) whole *= 10;
        if (whole > number && step_numbers_.contains(whole - 1)) number = static_cast<std::uint32_t>(whole);
        step_numbers_.insert(number);
    }

    // Where every id is a number, pandas saves job 1001 as 1001.0.
    [[nodiscard]] bool is_job_with_decimals(const RecordId& id, const SacctRow& row) const {
        return layout_.quoted && row.has_job_values() && !row.has_step_values() &&
               id.step == StepId{StepId::Kind::numbered} &&
               !(open_ && id.job == builder_.run.id && !had_decimals_);
    }

    void take_row() {
        SacctRow& row = rows_.row();
        const RecordId id = row.id().value_or(RecordId{});
        after_good_row_ = true;
        if (result_.vague_time.empty() && !row.vague_time().empty()) result_.vague_time = row.vague_time();
        if (auto step = id.step ? id.step : step_in_disguise(id, row);
            step && !is_job_with_decimals(id, row)) {
            const Run& run = builder_.run;
            if (!open_ || !(id.cut || id.job == run.id || Maybe(id.job.number) == run.raw_id)) {
                if (lost_row_) return;  // Its job's row was skipped.
                open_run(id);
            }
            if (layout_.quoted && step->kind == StepId::Kind::numbered && !step->het_part)
                restore_trailing_zeros(step->number);
            builder_.add_step(row.as_step(*step, reading_.options.keep_steps, reading_.context.zone, pool_));
        } else if (id.cut) {
            close_run();
            refuse("the job id is cut short; skipped. Ask sacct for JobID%30, or use -P");
        } else {
            open_run(id);
            had_decimals_ = id.step.has_value();
            row.fill_run(builder_.run, result_.runs.empty() ? Text() : result_.runs.back().name,
                         reading_.context.zone, pool_);
            if (reading_.options.keep_steps && !row.comment().empty())
                builder_.run.details().comment = pool_.keep(row.comment());
            if (reading_.options.keep_submission) row.fill_submission(builder_.run, pool_);
            if (const auto fault = read_jobstats(row.admin_comment(), builder_.run); !fault.empty())
                refuse(std::string(fault));
            lost_row_ = false;
        }
    }

    void open_run(const RecordId& id) {
        close_run();
        open_ = true;
        if (!step_numbers_.empty()) step_numbers_.clear();
        builder_.run.id = id.job;
        if (id.job.kind == JobId::Kind::array_range)
            builder_.run.details().array_tasks = pool_.keep(id.tasks);
    }

    void close_run() {
        if (!std::exchange(open_, false)) return;
        builder_.finish_into(result_.runs);
        if (!reading_.options.filter.wants_id(result_.runs.back())) result_.runs.pop_back();
    }

    const SacctLayout& layout_;
    const Reading& reading_;
    TextPool& pool_;
    RowReader rows_;
    RunBuilder builder_;
    BlockResult result_;
    std::set<std::uint64_t> step_numbers_;  ///< Of the open run, in a file that a spreadsheet saved.
    bool open_ = false;
    bool had_decimals_ = false;
    bool after_good_row_ = false;
    bool lost_row_ = false;
};

}  // namespace

BlockResult read_block(std::string_view text, const SacctLayout& layout, const Reading& reading,
                       TextPool& pool, std::size_t expected_runs) {
    if (!may_hold_wanted_id(text, reading.options.filter)) return {.lines = count_lines(text)};
    return BlockReader(layout, reading, pool).read(text, expected_runs);
}

std::size_t last_job_start(std::string_view text, const SacctLayout& layout, TextPool& pool) {
    RowReader rows(layout, pool);
    const bool jobs_are_marked = layout.has(Meaning::user) || layout.has(Meaning::partition);
    // Without those columns, a spreadsheet's step 0 looks like a job, unless the row above has another id.
    const bool may_be_step_zero = layout.quoted && !jobs_are_marked;
    JobId candidate;
    std::size_t candidate_start = 0;
    for (std::size_t end = text.size(); end > 1;) {
        const std::size_t start = text.rfind('\n', end - 2) + 1;
        std::string_view line = text.substr(start, end - start);
        end = start;
        if (rows.read(take_line(line)) != Outcome::good) continue;
        const RecordId id = rows.row().id().value_or(RecordId{});
        if (candidate_start > 0 && id.job != candidate) return candidate_start;
        const bool is_job =
            !id.cut &&
            (jobs_are_marked ? rows.row().has_job_values() && (!id.step || layout.quoted) : !id.step);
        if (is_job && !may_be_step_zero && !id.step) return start;
        candidate = id.job;
        candidate_start = is_job ? start : 0;
    }
    return 0;
}

}  // namespace sextant::accounting
