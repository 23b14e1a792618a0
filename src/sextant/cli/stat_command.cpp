#include <numeric>

#include "sextant/cli/command.hpp"
#include "sextant/datafile/json.hpp"
#include "sextant/datafile/stat.hpp"
#include "sextant/datafile/tables.hpp"
#include "sextant/render/html/stat_page.hpp"
#include "sextant/render/terminal/stat_screen.hpp"

namespace sextant::cli {
namespace {

class StatCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"stat",
                "Show what is in an HDF5 file, and whether its event keys are sound",
                {"sextant stat events.h5", "sextant stat events.h5 --partition 64",
                 "sextant stat data.h5 --tree --depth 2", "sextant stat graphs.h5 --graphs -o graphs.csv"}};
    }

    void declare(Flags& flags) override {
        constexpr std::int64_t million = 1'000'000;
        flags.positionals("FILE", files_, "HDF5 files");
        flags.text("-e,--event-id", "DATASET", event_id_,
                   "The event table's ID column, or several between commas (found by itself for NOvA and "
                   "MicroBooNE)");
        flags.toggle("--trust-keys", request_.trust_keys,
                     "Take event sizes from the stored keys without checking them");
        flags.integer("--partition", "N", ranks_, 1, million,
                      "Cut the events into N ranges of balanced size");
        flags.integer("--top", "N", top_, 1, million, "How many of the largest things to list (default: 5)");
        flags.text("--html", "FILE", html_, "Also write a self-contained page");
        flags.toggle("--tree", tree_, "Print a table of groups and datasets by size, like du");
        flags.integer("--depth", "N", depth_, 0, million, "Like --tree, but only N levels below the root");
        flags.toggle("--datasets", datasets_,
                     "Print a table of datasets: type, shape, layout, chunks and filters");
        flags.toggle("--events", events_, "Print a table with one row for each event");
        flags.toggle("--graphs", graphs_, "Print a table with one row for each graph");
    }

    void run(Session& session) override {
        complete_request();
        session.protect(files_, {html_});
        // A table of ranks is all that a flat format can hold of a partition.
        const bool flat =
            session.format() == table::Format::csv || session.format() == table::Format::parquet;
        if (tree_ || datasets_ || events_ || graphs_ || (flat && ranks_)) {
            if (files_.size() > 1) throw UsageError("this table is of one file; name only one");
            print_listing(session, stat(session, files_.front()));
        } else if (flat) {
            print_file_rows(session);
        } else {
            print_reports(session);
        }
    }

private:
    void complete_request() {
        if (files_.empty()) throw UsageError("name an HDF5 file");
        if (!html_.empty() && files_.size() > 1) throw UsageError("a page is of one file; name only one");
        tree_ = tree_ || depth_;
        if (int{tree_} + int{datasets_} + int{events_} + int{graphs_} + int{ranks_.has_value()} > 1) {
            throw UsageError("choose one of --tree, --datasets, --events, --graphs and --partition");
        }
        if (!event_id_.empty()) request_.event_id = datafile::EventId::parse(event_id_);
        request_.find_events = !html_.empty() || (!tree_ && !datasets_ && !graphs_);
        request_.list_datasets = tree_ || datasets_;
        request_.ranks = static_cast<std::uint64_t>(ranks_.value_or(0));
        if (top_) request_.top = static_cast<std::size_t>(*top_);
    }

    datafile::FileStats stat(Session& session, const std::string& path) const {
        datafile::FileStats stats = datafile::stat_file(path, request_, session.context());
        session.protect(stats.linked_files, {html_});
        if (!html_.empty()) write_file(html_, render::stat_page(stats));
        for (const datafile::Finding& finding : stats.findings) {
            session.diagnostics().damage(finding.message + " [" + finding.code + "]");
        }
        return stats;
    }

    /// Of several files, one that cannot be read is named and passed over.
    void for_each_file(Session& session, const std::function<void(const datafile::FileStats&)>& print) const {
        bool any = false;
        for (const std::string& path : files_) {
            std::optional<datafile::FileStats> stats;
            try {
                stats = stat(session, path);
            } catch (const UsageError&) {
                throw;
            } catch (const Error& error) {
                if (files_.size() == 1) throw;
                session.diagnostics().damage(error.what());
                continue;
            }
            print(*stats);
            any = true;
        }
        if (!any) throw Error("none of the files could be read");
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
        if (files_.size() > 1) document.begin_array();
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
                session.output().write(render::stat_text(stats, request_.top, options));
                session.output().flush();
            }
        });
        if (files_.size() > 1) document.end_array();
        if (options.format == table::Format::json) session.output().write(document.finish());
    }

    void print_listing(Session& session, const datafile::FileStats& stats) const {
        if (tree_) {
            session.print_table(datafile::tree_fields(),
                                size_tree(stats, static_cast<std::size_t>(depth_.value_or(INT64_MAX))));
        } else if (datasets_) {
            session.print_table(datafile::dataset_fields(), stats.datasets);
        } else if (graphs_) {
            if (!stats.graphs)
                throw Error(stats.path + ": has no graphs: nothing in it holds an edge_index array");
            session.print_table(datafile::graph_fields(), stats.graphs->all);
        } else if (!stats.events) {
            throw Error(stats.path + ": has no events; name their ID column with -e");
        } else if (events_) {
            std::vector<std::size_t> indexes(stats.events->count());
            std::iota(indexes.begin(), indexes.end(), 0);
            session.print_table(event_fields(*stats.events), indexes);
        } else {
            session.print_table(rank_fields(*stats.events), stats.events->partition->best.ranks);
        }
    }

    std::vector<std::string> files_;
    datafile::StatRequest request_;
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

}  // namespace sextant::cli
