#include "sextant/commands/session.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/child_process.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/query/outputs.hpp"

namespace sextant::commands {
namespace {

// A file of a million bad rows must not flood the terminal; -v names them all.
constexpr std::size_t max_damage_reports = 50;
constexpr std::int64_t max_threads = 256;
constexpr int status_damaged_input = 3;

}  // namespace

void CommonFlags::declare(Flags& flags, bool prints_results, bool has_metrics) {
    offers_metrics = has_metrics;
    if (prints_results) {
        std::vector<std::string> formats{"text", "csv", "json", "jsonl", "parquet"};
        if (has_metrics) formats.emplace_back("prometheus");
        flags.choice("--format", std::move(formats), format,
                     "Output format (default: from the extension of -o, else text)");
        flags.text("-o,--output", "FILE", output, "Write to FILE instead of standard output");
        flags.toggle("--raw-csv", raw_csv,
                     "Do not guard CSV text such as =1+1 from spreadsheets with an apostrophe");
    }
    declare_for_library(flags);
    flags.toggle("-v,--verbose", verbose, "Show details, and every skipped input");
    flags.toggle("-q,--quiet", quiet, "Hide notes and progress");
}

void CommonFlags::declare_for_library(Flags& flags) {
    flags.text("--tz", "ZONE", zone,
               "Time zone for output, and for input that has none: Europe/Berlin, +01:00 (default: local)");
    flags.integer("--threads", "N", threads, 1, max_threads,
                  "Threads to use (default: the CPUs allowed, up to 8)");
}

Session::Session(CommonFlags flags, std::optional<Embedder> embedder)
    : flags_(std::move(flags)),
      embedder_(std::move(embedder)),
      diagnostics_(
          [this](Diagnostics::Level level, std::string_view message) { print_diagnostic(level, message); }),
      context_{diagnostics_, flags_.threads ? static_cast<unsigned>(*flags_.threads) : default_thread_count(),
               flags_.zone.empty() ? Zone::local() : Zone::named(flags_.zone)},
      programs_asked_before_(ChildProcess::started_by_this_thread()) {
    if (embedder_) return;
    const Terminal errors = Terminal::behind(STDERR_FILENO);
    Progress::enable(errors.redraws && !flags_.quiet);
}

table::Format Session::format() const {
    return table::format_named(flags_.format.empty() ? extension_of(flags_.output) : flags_.format)
        .value_or(table::Format::text);
}

bool Session::for_metrics() const {
    return flags_.offers_metrics &&
           (flags_.format.empty() ? extension_of(flags_.output) == "prom" : flags_.format == "prometheus");
}

void Session::plan_outputs(const std::vector<std::string>& inputs, const std::string& page,
                           const std::string& figure) {
    output_paths_ = {page, figure, flags_.output};
    protect(inputs);
    query::check_report_path(page, "HTML");
    query::check_report_path(figure, "SVG");
    query::check_report_path(flags_.output, format() == table::Format::parquet ? "Parquet" : "text");
}

void Session::protect(const std::vector<std::string>& inputs) {
    query::check_outputs_apart(inputs, output_paths_);
    input_paths_.insert(input_paths_.end(), inputs.begin(), inputs.end());
}

void Session::keep_apart(const std::vector<std::string>& outputs) const {
    query::check_outputs_apart(outputs, output_paths_);
}

Access Session::access_for(const std::string& output) const {
    if (ChildProcess::started_by_this_thread() > programs_asked_before_) return {};
    return query::access_of_inputs(input_paths_).for_output(output);
}

void Session::write_page(const std::string& path, std::string_view page) const {
    if (embedder_ && embedder_->take_page) return embedder_->take_page(page);
    write_file(path, page, access_for(path));
}

void Session::write_figure(const std::string& path, std::string_view figure) const {
    write_file(path, figure, access_for(path));
}

render::Sources Session::sources(std::vector<std::string> inputs, const accounting::Filter& filter) const {
    render::Sources sources = reported_;
    sources.inputs = std::move(inputs);
    sources.filters = query::describe_filter(filter, context_.zone);
    return sources;
}

Output& Session::output() {
    // A file stays private until finish(), when all inputs are known.
    if (!output_) {
        output_ = embedder_ ? std::make_unique<Output>(embedder_->take_text)
                            : std::make_unique<Output>(flags_.output, Access{});
    }
    return *output_;
}

table::WriterOptions Session::writer_options() {
    return {format(), context_.zone, Terminal::behind(output().descriptor()), !flags_.raw_csv};
}

table::Writer& Session::open_table(const table::Schema& schema) {
    const table::WriterOptions options = writer_options();
    if (options.format == table::Format::parquet && options.terminal.interactive) {
        throw UsageError("Parquet is not for a terminal; add -o FILE");
    }
    writer_ = embedder_ ? embedder_->take_table(schema) : table::make_writer(output(), schema, options);
    return *writer_;
}

int Session::finish() {
    if (writer_) writer_->finish();
    if (output_ && output_->is_new_file()) access_for(flags_.output).give_to(output_->descriptor());
    if (output_) output_->commit();
    if (reported_.skipped.count > max_damage_reports && !flags_.verbose && !embedder_) {
        print_message(count_of(reported_.skipped.count - max_damage_reports, "more problem") +
                      " not shown; -v shows all");
    }
    return diagnostics_.damage_count() > 0 ? status_damaged_input : 0;
}

void Session::print_diagnostic(Diagnostics::Level level, std::string_view message) {
    if (level == Diagnostics::Level::note) reported_.notes.add(message);
    if (level == Diagnostics::Level::warning) reported_.warnings.add(message);
    if (level == Diagnostics::Level::damage) reported_.skipped.add(message);
    if (embedder_) return embedder_->take_message(level, message);
    switch (level) {
        case Diagnostics::Level::detail:
            if (flags_.verbose) print_message(message);
            break;
        case Diagnostics::Level::note:
            if (!flags_.quiet) print_message(fmt::format("note: {}", message));
            break;
        case Diagnostics::Level::warning:
            print_message(fmt::format("warning: {}", message));
            break;
        case Diagnostics::Level::damage:
            if (reported_.skipped.count <= max_damage_reports || flags_.verbose) print_message(message);
            break;
    }
}

void print_message(std::string_view message) {
    std::string text = "sextant: ";
    bool first = true;
    for (const std::string_view line : split(message, "\n ")) {
        if (!std::exchange(first, false)) text += "\n ";
        text += printable(line);
    }
    Progress::clear_line();
    std::fputs((text + '\n').c_str(), stderr);
}

}  // namespace sextant::commands
