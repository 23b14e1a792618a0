#include "sextant/input/open_profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/slurm_profile/layout.hpp"
#include "sextant/import/slurm_profile/requeue.hpp"
#include "sextant/input/join_recording.hpp"
#include "sextant/input/stored_profiles.hpp"

namespace sextant::profile {
namespace {

std::optional<FileContent> read_any_layout(hdf5::File& file, const Context& context) {
    if (auto content = read_legacy_layout(file, context)) return content;
    return read_current_layout(file, context);
}

struct OpenedFile {
    std::optional<FileContent> content;
    std::string failure;
    std::string short_reason = "its file is unreadable";
};

OpenedFile open_one(const std::string& path, const Context& context) {
    try {
        hdf5::File file(path, context.diagnostics);
        if (auto content = read_any_layout(file, context)) return {.content = std::move(content)};
        return {std::nullopt, path + ": not a Slurm profile: its root holds neither steps nor one node"};
    } catch (const hdf5::FileError& error) {
        if (error.fault() == hdf5::Fault::locked)
            return {std::nullopt, error.what(), "its step is still running"};
        if (error.fault() == hdf5::Fault::truncated)
            return {std::nullopt, error.what(), "its file is cut short"};
        return {std::nullopt, error.what()};
    } catch (const Error& error) {
        return {std::nullopt, error.what()};
    }
}

void name_step_from_path(Step& step, const std::string& path, Diagnostics& diagnostics) {
    const auto name = parse_node_step_name(path);
    if (!name) diagnostics.note(path + ": the name is not JOB_STEP_NODE.h5, so the step is taken to be 0");
    step.id = name ? name->step : StepId{StepId::Kind::numbered};
    step.stored_name = name ? merged_group_name(name->step_spelling) : "0";
}

std::uint64_t rows_of(const Node& node) {
    std::uint64_t rows = 0;
    for (const Series& series : node.series) rows += series.rows;
    return rows;
}

// Sorts the nodes. Of one that several files hold, it keeps the latest run, and of that the fullest copy.
void settle_nodes(Step& step, Diagnostics& diagnostics) {
    std::ranges::stable_sort(step.nodes, natural_less, &Node::name);
    std::vector<Node> kept;
    kept.reserve(step.nodes.size());
    for (Node& node : step.nodes) {
        std::ranges::sort(node.series, std::less(),
                          [](const Series& one) { return std::tie(one.kind, one.labels, one.name); });
        if (kept.empty() || kept.back().name != node.name) {
            kept.push_back(std::move(node));
            continue;
        }
        const auto kept_start = start_of(kept.back());
        const auto other_start = start_of(node);
        if (std::pair(other_start, rows_of(node)) > std::pair(kept_start, rows_of(kept.back())))
            std::swap(kept.back(), node);
        if (!kept_start || !other_start || kept_start == other_start) continue;
        diagnostics.warning(fmt::format("{}: step {} on {} is left out: {} holds a later run of it",
                                        node.source->name(), step.id.name(), node.name,
                                        kept.back().source->name()));
    }
    step.nodes = std::move(kept);
}

void find_gaps(const Step& step, std::vector<Gap>& gaps) {
    // An unreadable node-step file is no loss if a merged file has its node.
    std::erase_if(gaps, [&](const Gap& gap) {
        return gap.step == step.id &&
               std::ranges::find(step.nodes, gap.node, &Node::name) != step.nodes.end();
    });
    const bool explained = std::ranges::any_of(gaps, [&](const Gap& gap) { return gap.step == step.id; });
    const bool sampled =
        std::ranges::any_of(step.nodes, [](const Node& node) { return !node.series.empty(); });
    std::int64_t absent = 0;
    for (const Node& node : step.nodes) {
        if (sampled && node.series.empty()) gaps.push_back({step.id, node.name, "its file holds no samples"});
        absent = std::max(absent, node.index.value_or(0) + 1 - std::ssize(step.nodes));
    }
    if (absent > 0 && !explained)
        gaps.push_back({step.id, {}, "no file for at least " + count_of(absent, "node")});
}

std::vector<OpenedFile> open_all(const std::vector<std::string>& paths, const Context& context) {
    std::vector<OpenedFile> opened(paths.size());
    Context per_file = context;
    if (paths.size() > context.threads) per_file.threads = 1;
    Progress progress("Opening profiles", paths.size());
    parallel_for(paths.size(), per_file.threads == 1 ? context.threads : 1, [&](std::size_t index, unsigned) {
        opened[index] = open_one(paths[index], per_file);
        progress.advance();
    });
    return opened;
}

Profile open_slurm_profile(const JobFiles& files, const Context& context) {
    std::vector<OpenedFile> opened = open_all(files.paths, context);
    if (!opened.empty() &&
        std::ranges::none_of(opened, [](const auto& one) { return one.content.has_value(); })) {
        throw Error(opened.front().failure);
    }
    Profile profile{.job_id = files.id};
    std::map<StepId, Step> steps;
    for (std::size_t index = 0; index < opened.size(); ++index) {
        const std::string& path = files.paths[index];
        if (!opened[index].content) {
            context.diagnostics.damage(opened[index].failure);
            const auto name = parse_node_step_name(path);
            profile.gaps.push_back({name ? std::optional(name->step) : std::nullopt, name ? name->node : "",
                                    opened[index].short_reason});
            continue;
        }
        FileContent& content = opened[index].content.value();
        for (Step& step : content.steps) {
            if (!content.file->merged()) name_step_from_path(step, path, context.diagnostics);
            Step& joined = steps.try_emplace(step.id, Step{step.id, step.stored_name}).first->second;
            for (Node& node : step.nodes) joined.nodes.push_back(std::move(node));
        }
        profile.gaps.insert(profile.gaps.end(), content.gaps.begin(), content.gaps.end());
        profile.sources.push_back(content.file);
    }
    for (auto& [id, step] : steps) profile.steps.push_back(std::move(step));
    settle_steps(profile, context.diagnostics);
    return profile;
}

}  // namespace

void settle_steps(Profile& profile, Diagnostics& diagnostics) {
    for (Step& step : profile.steps) {
        settle_nodes(step, diagnostics);
        find_gaps(step, profile.gaps);
    }
    mark_earlier_runs(profile);
}

Profile open_profile(const JobFiles& files, const Context& context, recording::Reader* follower) {
    if (!files.stored.empty()) return std::move(open_all_runs(files, context).front());
    if (std::ranges::none_of(files.paths, recording::is_journal)) return open_slurm_profile(files, context);
    JobFiles of_slurm{files.id, {}};
    std::vector<std::string> journals;
    for (const std::string& path : files.paths)
        (recording::is_journal(path) ? journals : of_slurm.paths).push_back(path);

    recording::Reader once;
    recording::Reader& reader = follower != nullptr ? *follower : once;
    reader.read(journals, context);
    std::optional<Profile> recorded;
    try {
        recorded = reader.latest_run(context.diagnostics, files.run_id);
    } catch (const Error& error) {
        if (of_slurm.paths.empty()) throw;
        context.diagnostics.damage(error.what());
        return open_slurm_profile(of_slurm, context);
    }
    // Slurm's files cannot be read until their steps end.
    if (of_slurm.paths.empty() || recorded->recording.value().state == RecordingState::open)
        return std::move(*recorded);
    Profile profile{.job_id = files.id};
    try {
        profile = open_slurm_profile(of_slurm, context);
    } catch (const Error& error) {
        context.diagnostics.damage(error.what());
    }
    join_recording(profile, std::move(*recorded));
    return profile;
}

Profile open_for_figures(const JobFiles& files, const Context& context) {
    // Slurm's samples are summed with the recording's.
    recording::Reader reader({.only_figures = files.paths.size() == 1});
    return open_profile(files, context, &reader);
}

bool is_profile_file(const std::string& path) {
    Diagnostics silent;
    return hdf5::is_hdf5_file(path) && open_one(path, Context{silent}).content.has_value();
}

void report_gaps_and_runs(const Profile& profile, Diagnostics& diagnostics) {
    for (const Gap& gap : profile.gaps) {
        diagnostics.warning(fmt::format("data is missing{}{}: {}",
                                        gap.step ? " from step " + gap.step->name() : "",
                                        gap.node.empty() ? "" : " on " + gap.node, gap.reason));
    }
    for (const std::string& warning : describe_earlier_runs(profile)) diagnostics.warning(warning);
    if (!profile.recording) return;
    for (const std::string& missing_part : profile.recording->missing_parts)
        diagnostics.warning(missing_part);
    if (profile.recording->state == RecordingState::open)
        diagnostics.note("the recording is still being written");
}

}  // namespace sextant::profile
