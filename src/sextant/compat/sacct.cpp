#include "sextant/compat/sacct.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "sextant/base/error.hpp"
#include "sextant/base/io/output.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/compat/sacct_dump.hpp"
#include "sextant/compat/sacct_options.hpp"

namespace sextant::compat {
namespace {

using accounting::LogRecord;
using accounting::LogRemark;

void tell_sacct_user(std::string_view message) {
    fmt::print(stderr, "{}\n", printable(message));
}

std::string describe_conflict(const LogRecord& record) {
    if (record.type == LogRecord::Type::start) return fmt::format("JOB_START for job {}", record.job);
    if (record.type == LogRecord::Type::step)
        return fmt::format("JOB_STEP record for jobstep {}.{}", record.job, record.step);
    return fmt::format("JOB_TERMINATED record ({}) for job {}", sacct_state_name(record.state), record.job);
}

void tell_remark(const LogRemark& remark, const SacctOptions& options) {
    const LogRecord& record = remark.record;
    const auto tell_at_line = [&](std::string_view what) {
        tell_sacct_user(fmt::format("sacct: {}: line {}: {}", options.file, remark.line, what));
    };
    if (remark.kind == LogRemark::Kind::bad_line) {
        tell_at_line(remark.cause);
    } else if (!options.wants(record.job, record.uid, record.gid, record.partition)) {
        return;
    } else if (remark.kind == LogRemark::Kind::conflict) {
        tell_sacct_user(
            fmt::format("Conflicting {} at line {} -- ignoring it", describe_conflict(record), remark.line));
    } else if (remark.kind == LogRemark::Kind::few_fields) {
        tell_at_line("the step lacks its last fields, which stay unknown");
    } else if (remark.kind == LogRemark::Kind::blank_in_name) {
        tell_at_line("the step's name is taken to hold a blank");
    } else if (options.verbosity > 1 && remark.kind == LogRemark::Kind::repeated_node_fail) {
        tell_sacct_user(fmt::format("Note: Duplicate JOB_TERMINATED record (nf) for job {} at line {}",
                                    record.job, remark.line));
    } else if (options.verbosity > 1) {
        tell_sacct_user(fmt::format("Note: {} record for job {} preceded its JOB_START record at line {}",
                                    record_type_name(record.type), record.job, remark.line));
    }
}

void tell_options(const SacctOptions& options) {
    fmt::print(stderr,
               "Options selected:\n\topt_filein={}\n\topt_dup={:d}\n\topt_uid={}\n{} fields selected:\n",
               printable(options.file), options.duplicates, options.uid ? std::int64_t{*options.uid} : -1,
               options.fields.size());
    for (const auto& field : options.fields) fmt::print(stderr, "\t{}\n", field);
}

void print_raw_records(InputStream& input, const SacctOptions& options, Output& output) {
    while (const auto read = input.read_line()) {
        const std::string_view line = trim(*read);
        if (line.empty()) continue;
        LogRecord record;
        if (const auto fault = parse_log_record(line, record)) {
            tell_remark({LogRemark::Kind::bad_line, input.line_number(), record, *fault}, options);
        } else if (options.wants(record.job, record.uid, record.gid, record.partition) &&
                   (record.type != LogRecord::Type::step || options.wants_whole(record.job) ||
                    options.names_step(record.job, record.step))) {
            output.write(dump_fields(line, input.line_number(), record));
        }
    }
}

void print_logged_job(const accounting::LogJob& job, const SacctOptions& options, const SacctTable& table,
                      Output& output) {
    const bool dumping = options.mode == SacctOptions::Mode::dump;
    const bool whole = options.wants_whole(job.id);
    const SacctRow job_row = sacct_row(job);
    if (options.verbosity > 1 && !job.terminated) {
        tell_sacct_user(fmt::format("Note: No JOB_TERMINATED record for job {}", job.id));
    }
    if (whole) output.write(dumping ? dump_start(job_row) : table.line(job_row));
    for (const auto& step : job.steps) {
        const bool listed = options.names_step(job.id, step.id) || (whole && (dumping || lists_steps(job)));
        if (!listed || (options.totals_only && !dumping)) continue;
        const SacctRow row = sacct_row(job, step);
        if (options.wants_state(row.state)) output.write(dumping ? dump_usage(row) : table.line(row));
    }
    if (whole && dumping) output.write(dump_usage(job_row));
}

void print_log(const SacctOptions& options, Output& output) {
    Diagnostics diagnostics([&](Diagnostics::Level level, std::string_view message) {
        if (level != Diagnostics::Level::detail || options.verbosity > 0)
            tell_sacct_user(fmt::format("sacct: {}", message));
    });
    const Context context{diagnostics, default_thread_count()};
    const SacctTable table(options.fields, context.zone, options.raw);
    if (options.verbosity > 0) tell_options(options);
    InputStream input(options.file);
    if (const auto head = input.peek(std::size_t{1} << 20U);
        !trim(head).empty() && !accounting::looks_like_text_log(head)) {
        throw Error(input.name() +
                    ": not a text accounting log of Slurm 1.1 to 20.02; `sextant jobs` reads other forms");
    }
    if (options.mode == SacctOptions::Mode::formatted_dump) {
        print_raw_records(input, options, output);
        return;
    }

    accounting::TextPool pool;
    const auto jobs = accounting::read_log(input, options.log_version, pool, context,
                                           [&](const LogRemark& remark) { tell_remark(remark, options); });
    if (options.header && options.mode == SacctOptions::Mode::list) output.write(table.heading());
    for (const auto& job : jobs) {
        if (options.wants(job.id, job.uid, job.gid, job.partition.view()) && options.wants_state(job.state) &&
            (options.duplicates || !job.superseded)) {
            print_logged_job(job, options, table, output);
        }
    }
}

void print_sacct_help(Output& output) {
    output.write(sacct_help());
    output.write("\nFields:");
    std::size_t count = 0;
    for (const auto& column : all_sacct_columns(Zone::utc(), false)) {
        output.write(fmt::format("{}{}", count++ % 8 == 0 ? "\n  " : " ", column.name));
    }
    output.write("\n");
}

}  // namespace

int sacct_main(int argc, char** argv) {
    try {
        const SacctOptions options = parse_sacct_options(argc, argv);
        Output output;
        if (options.mode == SacctOptions::Mode::help) {
            print_sacct_help(output);
        } else if (options.mode == SacctOptions::Mode::version) {
            output.write("sacct (Sextant), standing in for Slurm 1.2\n");
        } else {
            print_log(options, output);
        }
        output.commit();
        return 0;
    } catch (const Error& error) {
        tell_sacct_user(fmt::format("sacct: {}", error.what()));
        return 1;
    }
}

}  // namespace sextant::compat
