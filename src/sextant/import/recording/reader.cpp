#include "sextant/import/recording/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "journal/places.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/run.hpp"
#include "sextant/model/scheduler.hpp"
#include "sextant/model/source.hpp"

namespace sextant::recording {
namespace {

using profile::SeriesKind;

struct JournalTable {
    Rows (*make)(std::span<const Strand>);
    std::vector<Strand> strands;
};

/// The series of one step on one node, which are worked out from the records when they are read.
class JournalSource final : public profile::Source {
public:
    JournalSource(const std::string& path, FineInstant start, std::vector<std::shared_ptr<Journal>> journals)
        : Source(path), start_(start), journals_(std::move(journals)) {}

    void add(profile::Node& node, SeriesKind kind, std::vector<profile::Label> labels, JournalTable table) {
        const auto& fields = kind == SeriesKind::tasks  ? task_fields()
                             : kind == SeriesKind::gpus ? gpu_fields()
                                                        : program_fields();
        const bool plain = table.strands.size() == 1 && kind != SeriesKind::gpus;
        const std::size_t rows =
            plain ? table.strands.front().log->count + 1 : table.make(table.strands).time.size();
        node.series.push_back(
            {kind, std::string(name_of(kind)), std::move(labels), fields, rows, tables_.size()});
        tables_.push_back(std::move(table));
    }

    [[nodiscard]] std::unique_ptr<profile::SeriesReader> open(Diagnostics& /*diagnostics*/) const override {
        return std::make_unique<TableReader>(*this);
    }

private:
    class TableReader final : public profile::SeriesReader {
    public:
        explicit TableReader(const JournalSource& source) : source_(source) {}
        void read(std::span<const profile::RowsWanted> wanted) override {
            for (const auto& [series, table, range] : wanted) source_.fill(*series, range, *table);
        }

    private:
        const JournalSource& source_;
    };

    void fill(const profile::Series& series, profile::RowRange range, profile::RawTable& table) const {
        const Rows rows = tables_[series.table].make(tables_[series.table].strands);
        const std::size_t first = std::min<std::uint64_t>(range.first, rows.time.size());
        const std::size_t count = std::min<std::uint64_t>(range.count, rows.time.size() - first);
        table.width = series.fields->size();
        table.cells.resize(count * table.width * sizeof(double));
        for (std::size_t row = 0; row < count; ++row) {
            table.set(row, 0, rows.time[first + row] - start_);
            table.set(row, 1, rows.time[first + row]);
            for (std::size_t index = 0; index < rows.columns.size(); ++index)
                table.set(row, index + 2, rows.columns[index][first + row]);
        }
    }

    FineInstant start_;
    std::vector<std::shared_ptr<Journal>> journals_;  ///< What the strands point into.
    std::vector<JournalTable> tables_;
};

void add_tasks(const RecordedRun& run, StepId step, profile::Node& node, JournalSource& source) {
    const auto first = run.tasks.lower_bound({step, node.name});
    const auto last = run.tasks.lower_bound({step, node.name, INT64_MAX});
    std::set<std::int64_t> launches;
    for (auto task = first; task != last; ++task) {
        if (task->first.launch != 0) launches.insert(task->first.launch);
    }
    for (auto task = first; task != last; ++task) {
        const TaskKey& key = task->first;
        std::vector<profile::Label> labels;
        if (key.launch != 0 && launches.size() > 1) labels.push_back({profile::launch_label, key.launch});
        if (key.launch != 0 || launches.empty()) labels.push_back({profile::rank_label, key.rank});
        source.add(node, SeriesKind::tasks, std::move(labels), {task_rows, task->second});
    }
}

void add_devices(const Writers& writers, profile::Node& node, JournalSource& source) {
    std::map<std::string, std::vector<Strand>> devices;
    std::set<std::string> ours;
    for (const Writer* writer : writers) {
        for (const auto& [index, device] : writer->devices) {
            const std::string_view uuid = text_in(device.description, journal::Gpu::uuid);
            const std::string name = uuid.empty() ? std::to_string(index) : std::string(uuid);
            if (device.samples.count > 0)
                devices[name].push_back({.writer = writer, .log = &device.samples, .device = &device});
            if (device.is_ours) ours.insert(name);
        }
    }
    for (auto& [name, strands] : devices) {
        if (ours.contains(name))
            source.add(node, SeriesKind::gpus, {{profile::gpu_label, name}}, {gpu_rows, std::move(strands)});
    }
}

void add_programs(const Writers& writers, profile::Node& node, JournalSource& source) {
    std::map<std::vector<profile::Label>, std::vector<Strand>> programs;
    for (const Writer* writer : writers) {
        const auto rank = writer->start.whole(journal::Start::rank);
        for (const auto& [name, log] : writer->programs) {
            std::vector<profile::Label> labels{{profile::command_label, name}};
            if (rank && writer->ranks.empty()) labels.push_back({profile::rank_label, *rank});
            programs[labels].push_back({writer, &log});
        }
    }
    for (auto& [labels, strands] : programs)
        source.add(node, SeriesKind::processes, labels, {program_rows, std::move(strands)});
}

using Homes = std::map<const Writer*, std::shared_ptr<Journal>>;

profile::Node node_of(const RecordedRun& run, const Writers& writers, const Homes& homes) {
    const Writer& first = *writers.front();
    std::vector<std::shared_ptr<Journal>> journals;
    for (const Writer* writer : writers) journals.push_back(homes.at(writer));
    const auto source =
        std::make_shared<JournalSource>(homes.at(&first)->path(), first.instant(0), std::move(journals));
    profile::Node node{.name = first.node, .source = source};
    if (first.start[journal::Start::cpus_per_task] < INT32_MAX)
        node.cpus_per_task = first.start.whole(journal::Start::cpus_per_task);
    add_tasks(run, first.step, node, *source);
    add_devices(writers, node, *source);
    add_programs(writers, node, *source);
    return node;
}

void add_steps(const RecordedRun& run, const Homes& homes, profile::Profile& profile) {
    std::map<StepId, std::map<std::string_view, Writers>> steps;
    for (const Writer* writer : run.counted) steps[writer->step][writer->node].push_back(writer);
    for (const auto& [id, nodes] : steps) {
        profile::Step& step = profile.steps.emplace_back(profile::Step{id, id.name()});
        for (const auto& [name, writers] : nodes) {
            step.nodes.push_back(node_of(run, writers, homes));
            step.start = std::min(step.start.value_or(HUGE_VAL), writers.front()->instant(0));
            profile.sources.push_back(step.nodes.back().source);
        }
        std::ranges::sort(step.nodes, natural_less, &profile::Node::name);
    }
}

}  // namespace

void Reader::read(const std::vector<std::string>& paths, const Context& context) {
    for (const std::string& path : paths) {
        if (!journals_.contains(path)) journals_.emplace(path, std::make_shared<Journal>(path, detail_));
    }
    std::vector<Journal*> journals;
    journals.reserve(journals_.size());
    for (const auto& [path, journal] : journals_) journals.push_back(journal.get());
    std::vector<std::string> failures(journals.size());
    Progress progress("Reading the recording", journals.size());
    parallel_for(journals.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
        try {
            // Several journals are summed sample by sample.
            if (detail_.only_figures && journals.size() == 1)
                journals[index]->read_figures(context.diagnostics);
            else
                journals[index]->read_new(context.diagnostics);
        } catch (const Error& error) {
            failures[index] = error.what();
        }
        progress.advance();
    });
    std::erase(failures, "");
    failures_ = std::move(failures);
}

profile::Profile Reader::latest_run(Diagnostics& diagnostics, std::string_view unless_id) const {
    Writers writers;
    Homes homes;
    for (const auto& [path, journal] : journals_) {
        for (const Writer& writer : journal->writers()) {
            writers.push_back(&writer);
            homes.emplace(&writer, journal);
        }
    }
    if (writers.empty() && !failures_.empty()) throw Error(failures_.front());
    if (writers.empty())
        throw Error((journals_.empty() ? "" : journals_.begin()->first + ": ") +
                    "no recorder's first record is there");
    for (const std::string& failure : failures_)
        diagnostics.once(Diagnostics::Level::damage, failure, failure);

    const RecordedRun run = latest_run_of(std::move(writers), diagnostics, unless_id);
    profile::Recording recording = describe_run(run);
    recording.missing_parts = missing_parts_of(run, recording);
    const bool lost =
        std::ranges::any_of(run.all, [&](const Writer* one) { return homes.at(one)->lost_bytes() > 0; });
    if (lost || !failures_.empty()) recording.missing_parts.emplace_back("Part of the recording is damaged.");
    profile::Profile profile{.job_id = recording.job.id};
    profile.recording = std::move(recording);
    add_steps(run, homes, profile);
    return profile;
}

bool has_journal_name(const std::string& path) {
    return path.ends_with(journal::file_suffix);
}

bool is_journal(const std::string& path) {
    return has_journal_name(path) || (!path.ends_with(".h5") && first_start(path));
}

bool is_of_another_program(const std::string& path) {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    return name.substr(0, name.find('.')) != journal::local_folder && job_of_journal(path).empty() &&
           !first_start(path);
}

std::string job_of_journal(const std::string& path) {
    const std::string start = first_start(path).value_or("");
    if (const auto id = Numbers<journal::Start>(start).whole(journal::Start::job_id))
        return std::to_string(*id);
    // One that is empty or damaged still belongs with the others of its job:
    // CLUSTER.JOB.RESTARTS.STEP.NODE.journal.
    const auto parts = split(std::string_view(path).substr(path.rfind('/') + 1), ".");
    const bool named_by_slurm =
        parts.size() >= 6 && parts[0] != journal::local_folder && parse_integer(parts[1]);
    return start.empty() && named_by_slurm ? std::string(parts[1]) : "";
}

std::string array_task_of_journal(const std::string& path) {
    const Numbers<journal::Start> start(first_start(path).value_or(""));
    const auto array = start.whole(journal::Start::array_job_id);
    const auto task = start.whole(journal::Start::array_task_id);
    return array && task ? fmt::format("{}_{}", *array, *task) : "";
}

bool journal_is_of_job(const std::string& path, const std::string& id) {
    return (id.find('_') == std::string::npos ? job_of_journal(path) : array_task_of_journal(path)) == id;
}

std::vector<std::string> default_folders(const std::string& id, std::string_view cluster) {
    return default_folders([&](std::string_view name) { return journal::folder_is_of_job(name, id); },
                           cluster);
}

std::vector<std::string> default_folders(const std::function<bool(std::string_view)>& is_wanted,
                                         std::string_view cluster) {
    namespace fs = std::filesystem;
    const auto entries_of = [](const fs::path& folder) {
        std::vector<fs::path> entries;
        std::error_code failure;
        for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
             entry.increment(failure))
            entries.push_back(entry->path());
        return entries;
    };
    std::vector<std::string> folders;
    for (const fs::path& of_cluster : entries_of(journal::default_root())) {
        const std::string name = of_cluster.filename();
        if (name == journal::local_folder ||
            (!cluster.empty() && !accounting::scheduler_named(name) && !equal_ignoring_case(name, cluster)))
            continue;
        for (const fs::path& folder : entries_of(of_cluster)) {
            if (is_wanted(folder.filename().native())) folders.push_back(folder);
        }
    }
    std::ranges::sort(folders);
    return folders;
}

std::string raw_id_of_array_task(const std::string& id) {
    const std::vector<std::string> folders = default_folders(id, {});
    return folders.size() == 1 ? std::filesystem::path(folders.front()).stem().string() : "";
}

}  // namespace sextant::recording
