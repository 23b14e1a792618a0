#include "sextant/input/jobs.hpp"

#include <fmt/format.h>

#include <memory>
#include <string>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/assemble.hpp"
#include "sextant/import/sacct/layout.hpp"
#include "sextant/import/sacct/live.hpp"
#include "sextant/input/recognise.hpp"

namespace sextant::input {
namespace {

using accounting::JobSet;
using accounting::Reading;
using accounting::ReadOptions;

bool lacks_only_header(std::string_view head) {
    return head.find('\0') == std::string_view::npos && accounting::looks_like_rows(head);
}

Error unrecognised(const std::string& name, std::string_view head) {
    return Error{fmt::format(
        "{}: not job records: expected sacct's text or JSON, a completion log or an accounting log\n"
        "  Text may have {} columns, and no colour codes. Only sacct's messages may stand before the JSON.{}",
        name, accounting::SacctLayout::most_columns,
        lacks_only_header(head) ? "\n  If it has no header, give the list that followed sacct's -o, such as "
                                  "--columns JobID,JobName,User,State,Elapsed"
                                : "")};
}

class InputReader {
public:
    InputReader(const ReadOptions& options, const Context& context) : options_(options), context_(context) {}

    void read_required(InputStream& input) {
        if (!read(input)) throw unrecognised(input.name(), input.peek(head_size));
    }

    void read_file(const InputFile& file) {
        try {
            InputStream input(file.path);
            if (read(input)) return;
            const std::string_view head = input.peek(head_size);
            if (file.named || lacks_only_header(head)) throw unrecognised(input.name(), head);
            context_.diagnostics.detail(file.path + ": no job records");
        } catch (const Error& error) {
            if (file.named) throw;
            context_.diagnostics.damage(error.what());
        }
    }

    JobSet finish() {
        if (backlog_) {
            InputStream none = InputStream::from_memory({}, {});
            Reading reading{none, options_, context_, set_, sources_++, backlog_};
            backlog_->hand_over(reading);
        }
        if (const std::size_t undated = assemble_jobs(set_, options_.filter, context_.threads); undated > 0) {
            context_.diagnostics.warning(
                fmt::format("{} left out for lack of the times that --since and --until go by\n"
                            "  Ask sacct for Submit, Start and End too.",
                            count_of(undated, "job")));
        }
        return std::move(set_);
    }

private:
    // False if its format is not known.
    bool read(InputStream& input) {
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
        if (format == nullptr) return false;
        context_.diagnostics.detail(fmt::format("{}: {}", input.name(), format->name));
        set_.files.push_back(input.name());
        Reading reading{input, options_, context_, set_, sources_++, backlog_};
        format->read(reading);
        return true;
    }

    const ReadOptions& options_;
    const Context& context_;
    JobSet set_;
    std::unique_ptr<accounting::Backlog> backlog_;
    std::uint32_t sources_ = 0;
};

}  // namespace

JobSet ask_sacct(const ReadOptions& options, const Context& context) {
    ReadOptions live = options;
    live.columns.clear();
    live.delimiter.clear();
    InputReader reader(live, context);
    query_sacct(live, context, [&](InputStream& output) {
        if (!output.at_end()) reader.read_required(output);
    });
    return reader.finish();
}

JobSet read_jobs(std::span<const InputFile> files, const ReadOptions& options, const Context& context) {
    InputReader reader(options, context);
    for (const InputFile& file : files) reader.read_file(file);
    return reader.finish();
}

JobSet read_jobs(InputStream& input, const ReadOptions& options, const Context& context) {
    InputReader reader(options, context);
    reader.read_required(input);
    return reader.finish();
}

}  // namespace sextant::input
