#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/access.hpp"
#include "sextant/base/io/output.hpp"
#include "sextant/commands/flags.hpp"
#include "sextant/query/filter_words.hpp"
#include "sextant/render/html/sources.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::commands {

/// The flags that all commands share.
struct CommonFlags {
    std::string format;
    std::string output;
    bool raw_csv = false;
    std::string zone;
    std::optional<std::int64_t> threads;
    bool verbose = false;
    bool quiet = false;
    bool offers_metrics = false;

    void declare(Flags& flags, bool prints_results, bool has_metrics);
    /// Those that say nothing of printing.
    void declare_for_library(Flags& flags);
};

/// A program that runs a command within itself, and takes what it would print.
struct Embedder {
    Diagnostics::Sink take_message;
    std::function<std::unique_ptr<table::Writer>(const table::Schema&)> take_table;
    Output::Sink take_text;
    Output::Sink take_page;  ///< If set, no page is written to a file.
};

/// Connects a running command to standard error and to its output.
class Session {
public:
    explicit Session(CommonFlags flags, std::optional<Embedder> embedder = {});

    [[nodiscard]] const Context& context() const { return context_; }
    [[nodiscard]] Diagnostics& diagnostics() { return diagnostics_; }
    /// From --format, else the extension of -o, else text.
    [[nodiscard]] table::Format format() const;
    /// Prometheus's text format, which is no table's: the command writes it to output().
    [[nodiscard]] bool for_metrics() const;
    [[nodiscard]] bool for_screen() const { return format() == table::Format::text && !for_metrics(); }
    /// Whether the result may be text that has no other format, such as a script.
    [[nodiscard]] bool takes_text() const { return embedder_ || for_screen(); }

    /// Before the work: throws UsageError if -o, `page` or `figure` has a misleading name, or would replace
    /// an input, a data file or another output.
    void plan_outputs(const std::vector<std::string>& inputs, const std::string& page = {},
                      const std::string& figure = {});
    /// The same for the inputs that the work has found. Nothing has been replaced before finish().
    void protect(const std::vector<std::string>& inputs);
    /// Throws UsageError if one of these further outputs is a planned one.
    void keep_apart(const std::vector<std::string>& outputs) const;

    /// For a new file or folder: no more readable than the inputs above, and private once a scheduler was
    /// asked.
    [[nodiscard]] Access access_for(const std::string& output) const;
    void write_page(const std::string& path, std::string_view page) const;
    void write_figure(const std::string& path, std::string_view figure) const;

    /// For a page: these inputs and filters, with what has been reported so far.
    [[nodiscard]] render::Sources sources(std::vector<std::string> inputs,
                                          const accounting::Filter& filter = {}) const;

    /// Opened on first use, and committed by finish() if the command did not throw.
    Output& output();
    table::WriterOptions writer_options();
    /// The command's table. finish() ends it.
    table::Writer& open_table(const table::Schema& schema);

    [[nodiscard]] table::OpenTable tables() {
        return [this](const table::Schema& schema) -> table::Writer& { return open_table(schema); };
    }

    /// Returns the exit status.
    int finish();

private:
    void print_diagnostic(Diagnostics::Level level, std::string_view message);

    CommonFlags flags_;
    std::optional<Embedder> embedder_;
    Diagnostics diagnostics_;
    Context context_;
    std::vector<std::string> input_paths_;
    std::size_t programs_asked_before_;
    std::vector<std::string> output_paths_;
    render::Sources reported_;
    std::unique_ptr<Output> output_;
    std::unique_ptr<table::Writer> writer_;
};

/// Prints "sextant: MESSAGE" on standard error, safe for a terminal. Line breaks are kept only before
/// an indented line, which is how messages set off a hint.
void print_message(std::string_view message);

}  // namespace sextant::commands
