#include "sextant/input/jobs.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/input/recognise.hpp"
#include "sextant/input/site.hpp"
#include "sextant/scheduler/slurm/live_job.hpp"
#include "sextant/scheduler/slurm/sacct/layout.hpp"

namespace sextant::input {
namespace {

using accounting::JobSet;
using accounting::ReadOptions;

bool lacks_only_header(std::string_view head) {
    return head.find('\0') == std::string_view::npos && accounting::looks_like_rows(head);
}

Error unrecognised(const std::string& name, std::string_view head) {
    if (accounting::lines_above_header(head) > accounting::max_title_lines)
        return Error{fmt::format("{}: its header lies past the limit of {} title lines", name,
                                 accounting::max_title_lines)};
    return Error{fmt::format(
        "{}: not job records: expected sacct's text or JSON, a completion or accounting log, "
        "another scheduler's records, a Nextflow trace or a Snakemake benchmark\n"
        "  Text may have {} columns, and no colour codes. Only sacct's messages may stand before the JSON.{}",
        name, accounting::SacctLayout::max_columns,
        lacks_only_header(head) ? "\n  If it has no header, give the list that followed sacct's -o, such as "
                                  "--columns JobID,JobName,User,State,Elapsed"
                                : "")};
}

class InputReader {
public:
    InputReader(const ReadOptions& options, const Context& context, accounting::RecordTaker taker = {})
        : options_(options), context_(context), records_(options, context, std::move(taker)) {}

    void read_required(InputStream& input) {
        if (!read(input, true)) throw unrecognised(input.name(), input.peek(head_size));
    }

    void read_file(const InputFile& file) {
        if (file.export_reader) return records_.add_export(file.export_reader);
        try {
            // Of a cut file in a folder, what can be read is kept.
            InputStream input(file.path,
                              file.named ? InputStream::OnDamage::fail : InputStream::OnDamage::end_early);
            const bool known = read(input, file.named);
            if (!input.damage().empty())
                throw Error(fmt::format("{}; the lines before were read", input.damage()));
            if (known) return;
            const std::string_view head = input.peek(head_size);
            if (file.named || lacks_only_header(head)) throw unrecognised(input.name(), head);
            context_.diagnostics.detail(file.path + ": no job records");
        } catch (const Error& error) {
            if (file.named) throw;
            context_.diagnostics.damage(error.what());
        }
    }

    accounting::RecordCollector records() && { return std::move(records_); }

private:
    // False if its format is not known.
    bool read(InputStream& input, bool is_named) {
        const std::string_view head = input.peek(head_size);
        if (starts_as_hdf5(head)) {
            context_.diagnostics.detail(input.name() + ": an HDF5 file, which holds no job records");
            return true;
        }
        if (head.size() < head_size && head.find_first_not_of(" \t\r\n") == std::string_view::npos) {
            context_.diagnostics.note(input.name() + " is empty");
            return true;
        }
        const accounting::Format* format = records_format_of(head, options_);
        if (format == nullptr && input.size() > head_size) format = records_format_at_end_of(input.name());
        if (format == nullptr) return false;
        if (format->make_reader == nullptr) {
            const std::string message =
                fmt::format("{}: this is {}, which is not read\n  In its place, give {}.", input.name(),
                            format->name, format->instead);
            if (is_named) throw Error(message);
            context_.diagnostics.once(Diagnostics::Level::note, std::string(format->name), message);
            return true;
        }
        context_.diagnostics.detail(fmt::format("{}: {}", input.name(), format->name));
        records_.read(*format, input);
        return true;
    }

    const ReadOptions& options_;
    const Context& context_;
    accounting::RecordCollector records_;
};

}  // namespace

accounting::RecordCollector collect_from_site(const ReadOptions& options, const Context& context) {
    if (const accounting::Scheduler* site = site_scheduler(); site != nullptr && !site_lists_jobs()) {
        throw UsageError(
            fmt::format("no input is named, and {} is asked only about one job\n"
                        "  Name its accounting file, or give \"sextant job\" an id.",
                        site->title));
    }
    return slurm::collect_from_sacct(options, context);
}

accounting::RecordCollector collect_records(std::span<const InputFile> files, const ReadOptions& options,
                                            const Context& context, accounting::RecordTaker taker) {
    InputReader reader(options, context, std::move(taker));
    for (const InputFile& file : files) reader.read_file(file);
    return std::move(reader).records();
}

JobSet read_jobs(std::span<const InputFile> files, const ReadOptions& options, const Context& context) {
    return collect_records(files, options, context).take_jobs();
}

JobSet read_jobs(InputStream& input, const ReadOptions& options, const Context& context) {
    InputReader reader(options, context);
    reader.read_required(input);
    return std::move(reader).records().take_jobs();
}

}  // namespace sextant::input
