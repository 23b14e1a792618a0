#include "sextant/input/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/jobcomp/reader.hpp"
#include "sextant/import/records/assemble.hpp"
#include "sextant/import/sacct/json.hpp"
#include "sextant/import/sacct/layout.hpp"
#include "sextant/import/sacct/live.hpp"
#include "sextant/import/sacct/text.hpp"
#include "sextant/import/text_log/reader.hpp"

namespace sextant::accounting {
namespace {

// sacct text comes last, as --columns makes it accept any text.
const std::array known_formats{
    &sacct_json_format,
    &jobcomp_format,
    &text_log_format,
    &sacct_text_format,
};

std::vector<std::string> files_below(const std::string& folder) {
    namespace fs = std::filesystem;
    std::vector<std::string> files;
    std::error_code failure;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, failure);
    for (; !failure && entry != fs::recursive_directory_iterator(); entry.increment(failure)) {
        std::error_code ignored;
        if (entry->path().filename().native().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (entry->path().extension() != ".h5" && entry->is_regular_file(ignored)) {
            files.push_back(entry->path());
        }
    }
    if (failure) throw Error(fmt::format("{}: cannot list: {}", folder, failure.message()));
    std::ranges::sort(files, natural_less);
    return files;
}

bool has_cr_line_ends(std::string_view head) {
    const std::size_t last = head.find_last_not_of("\r\n");
    return head.find('\r') < last && head.find('\n') > last && head.find('\0') == std::string_view::npos;
}

bool has_wide_header(std::string_view head) {
    const std::string_view line = take_line(head);
    return line.find("JobID") != std::string_view::npos &&
           std::cmp_greater_equal(std::ranges::count(line, '|'), SacctLayout::most_columns);
}

std::string why_unrecognised(const std::string& name, std::string_view head) {
    if (head.starts_with("PK\x03\x04"))
        return name + ": a ZIP archive or a workbook; unpack it, or save the sheet as CSV";
    if (head.starts_with("BZh")) return name + ": bzip2 is not read; pipe it through bzcat";
    if (has_cr_line_ends(head)) return name + ": lines end in CR alone; save the file with LF or CRLF";
    if (head.find("\x1b[") != std::string_view::npos && head.find('\0') == std::string_view::npos)
        return name + ": the text holds a terminal's colour codes; save it without them";
    if (head.find("\"jobs\"") != std::string_view::npos && head.find('{') != std::string_view::npos)
        return name + ": other text stands before the JSON; remove it";
    if (has_wide_header(head))
        return fmt::format("{}: the header is past the limit of {} columns", name, SacctLayout::most_columns);
    if (head.find('\0') == std::string_view::npos && looks_like_rows(head)) {
        return name +
               ": no header that names a JobID column\n"
               "  Give the list that followed sacct's -o, such as --columns JobID,JobName,User,State,Elapsed";
    }
    return name +
           ": not job records: expected sacct output (text or JSON), a completion log or an accounting log";
}

class InputReader {
public:
    InputReader(const ReadOptions& options, const Context& context) : options_(options), context_(context) {}

    void read_named(const std::string& path) {
        if (path != "-" && is_folder(path)) return read_found(files_below(path));
        InputStream input(path);
        read_required(input);
    }

    void read_required(InputStream& input) {
        if (!read(input)) throw Error(why_unrecognised(input.name(), input.peek(head_size)));
    }

    // One bad file does not stop a folder.
    void read_found(const std::vector<std::string>& files) {
        for (const std::string& path : files) {
            try {
                InputStream input(path);
                if (read(input)) continue;
                const std::string_view head = input.peek(head_size);
                if (head.find('\0') == std::string_view::npos && looks_like_rows(head))
                    throw Error(why_unrecognised(path, head));
                context_.diagnostics.detail(path + ": no job records");
            } catch (const Error& error) {
                context_.diagnostics.damage(error.what());
            }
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
    static constexpr std::size_t head_size = std::size_t{1} << 16U;

    // False if its format is not known.
    bool read(InputStream& input) {
        const std::string_view head = input.peek(head_size);
        if (head.starts_with("\x89HDF\r\n")) {
            context_.diagnostics.detail(input.name() + ": an HDF5 file, which holds no job records");
            return true;
        }
        if (head.size() < head_size && head.find_first_not_of(" \t\r\n") == std::string_view::npos) {
            context_.diagnostics.note(input.name() + " is empty");
            return true;
        }
        for (const Format* format : known_formats) {
            if (!format->recognises(head, options_)) continue;
            // Such a file would pass for one long record. JSON has no lines, and the log's reader checks
            // each.
            if (format != &sacct_json_format && format != &text_log_format && has_cr_line_ends(head))
                throw Error(why_unrecognised(input.name(), head));
            context_.diagnostics.detail(fmt::format("{}: {}", input.name(), format->name));
            set_.files.push_back(input.name());
            Reading reading{input, options_, context_, set_, sources_++, backlog_};
            format->read(reading);
            return true;
        }
        return false;
    }

    const ReadOptions& options_;
    const Context& context_;
    JobSet set_;
    std::unique_ptr<Backlog> backlog_;
    std::uint32_t sources_ = 0;
};

}  // namespace

JobSet read_jobs(const std::vector<std::string>& inputs, const ReadOptions& options, const Context& context) {
    if (inputs.empty()) {
        ReadOptions live = options;
        live.columns.clear();
        live.delimiter.clear();
        InputReader reader(live, context);
        query_sacct(live, context, [&](InputStream& output) {
            if (!output.at_end()) reader.read_required(output);
        });
        return reader.finish();
    }
    return read_jobs(inputs, {}, options, context);
}

JobSet read_jobs(const std::vector<std::string>& inputs, const std::vector<std::string>& found,
                 const ReadOptions& options, const Context& context) {
    InputReader reader(options, context);
    for (const std::string& path : inputs) reader.read_named(path);
    reader.read_found(found);
    return reader.finish();
}

JobSet read_jobs(InputStream& input, const ReadOptions& options, const Context& context) {
    InputReader reader(options, context);
    reader.read_required(input);
    return reader.finish();
}

}  // namespace sextant::accounting
