#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/datafile/json.hpp"
#include "sextant/datafile/tables.hpp"
#include "sextant/query/stat.hpp"
#include "sextant/render/html/stat_page.hpp"
#include "sextant/render/terminal/stat_screen.hpp"

namespace sextant::commands {
namespace {

class StatCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"stat",
                "Show what is in an HDF5 file, and check its event keys",
                {"sextant stat events.h5", "sextant stat events.h5 --partition 64",
                 "sextant stat data.h5 --tree --depth 2", "sextant stat graphs.h5 --graphs -o graphs.csv"}};
    }

    void declare(Flags& flags) override {
        constexpr std::int64_t million = 1'000'000;
        flags.positionals("FILE", request_.files, "HDF5 files");
        flags.text("-e,--event-id", "DATASET", event_id_,
                   "The event ID columns, separated by commas (detected for NOvA and MicroBooNE)");
        flags.toggle("--trust-keys", request_.options.trust_keys,
                     "Take event sizes from the stored keys without checking them");
        flags.integer("--partition", "N", ranks_, 1, million,
                      "Cut the events into N ranges of balanced size");
        flags.integer("--top", "N", top_, 1, million, "How many of the largest things to list (default: 5)");
        flags.text("--html", "FILE", html_, "Also write the report as a web page");
        flags.toggle("--tree", tree_, "List groups and datasets by size, like du");
        flags.integer("--depth", "N", depth_, 0, million, "Like --tree, but only N levels below the root");
        flags.toggle("--datasets", datasets_, "List each dataset's type, shape, layout, chunks and filters");
        flags.toggle("--events", events_, "List each event");
        flags.toggle("--graphs", graphs_, "List each graph");
    }

    void run(Session& session) override {
        const bool flat =
            session.format() == table::Format::csv || session.format() == table::Format::parquet;
        complete_request(flat);
        session.plan_outputs(request_.files, html_);
        if (request_.table != Table::none) {
            for_each_file(session, [&](const datafile::FileStats& stats) {
                query::write_stat_table(stats, request_, session.tables());
            });
        } else if (flat) {
            print_file_rows(session);
        } else {
            print_reports(session);
        }
    }

private:
    using Table = query::StatRequest::Table;

    void complete_request(bool flat) {
        tree_ = tree_ || depth_;
        if (int{tree_} + int{datasets_} + int{events_} + int{graphs_} + int{ranks_.has_value()} > 1)
            throw UsageError("choose one of --tree, --datasets, --events, --graphs and --partition");
        if (tree_) request_.table = Table::tree;
        if (datasets_) request_.table = Table::datasets;
        if (events_) request_.table = Table::events;
        if (graphs_) request_.table = Table::graphs;
        // A table of ranks is all that a flat format can hold of a partition.
        if (flat && ranks_) request_.table = Table::ranks;
        request_.depth = depth_;
        request_.for_page = !html_.empty();
        if (!event_id_.empty()) request_.options.event_id = datafile::EventId::parse(event_id_);
        request_.options.ranks = static_cast<std::uint64_t>(ranks_.value_or(0));
        if (top_) request_.options.top = static_cast<std::size_t>(*top_);
    }

    void for_each_file(Session& session, const query::StatVisitor& print) const {
        query::stat_files(request_, session.context(), [&](const datafile::FileStats& stats) {
            session.protect(stats.linked_files);
            if (!html_.empty()) session.write_page(html_, render::stat_page(stats, session.sources({})));
            print(stats);
        });
    }

    void print_file_rows(Session& session) const {
        const auto fields = datafile::file_fields();
        table::Batch rows(table::schema_of(fields));
        for_each_file(session,
                      [&](const datafile::FileStats& stats) { table::add_record(rows, fields, stats); });
        session.open_table(table::schema_of(fields)).write(rows);
    }

    void print_reports(Session& session) const {
        const table::WriterOptions options = session.writer_options();
        table::JsonBuilder document(options.zone);
        if (request_.files.size() > 1) document.begin_array();
        bool first = true;
        for_each_file(session, [&](const datafile::FileStats& stats) {
            if (options.format == table::Format::json) {
                add_json(document, stats);
            } else if (options.format == table::Format::jsonl) {
                table::JsonBuilder line(options.zone, false);
                add_json(line, stats);
                session.output().write(line.finish());
            } else {
                if (!std::exchange(first, false)) session.output().write("\n");
                session.output().write(render::stat_text(stats, request_.options.top, options));
                session.output().flush();
            }
        });
        if (request_.files.size() > 1) document.end_array();
        if (options.format == table::Format::json) session.output().write(document.finish());
    }

    query::StatRequest request_;
    std::string event_id_;
    std::string html_;
    std::optional<std::int64_t> ranks_;
    std::optional<std::int64_t> top_;
    std::optional<std::int64_t> depth_;
    bool tree_ = false;
    bool datasets_ = false;
    bool events_ = false;
    bool graphs_ = false;
};

}  // namespace

std::unique_ptr<Command> make_stat_command() {
    return std::make_unique<StatCommand>();
}

}  // namespace sextant::commands
