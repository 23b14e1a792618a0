#include "sextant/input/stored_profiles.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/import/export/stored_profile.hpp"
#include "sextant/input/join_recording.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/model/selection.hpp"

namespace sextant::input {

void add_stored_profiles(const Inputs& inputs, const std::string& job_id, const accounting::Job* record,
                         std::vector<profile::JobFiles>& jobs, Diagnostics& diagnostics) {
    for (const InputFile& file : inputs.others) {
        if (!file.archive) continue;
        if (job_id.empty()) {
            for (archive::StoredProfile& stored : all_stored_profiles(file.archive)) {
                std::string id = raw_id_text(stored.entry);
                jobs.push_back(
                    {std::move(id), {}, {std::make_shared<archive::StoredProfile>(std::move(stored))}});
            }
            continue;
        }
        Diagnostics needless;
        auto stored =
            find_stored_profile(file.archive, job_id, record, jobs.empty() ? diagnostics : needless);
        if (!stored) continue;
        if (jobs.empty()) jobs.push_back({job_id});
        jobs.front().stored.push_back(std::make_shared<archive::StoredProfile>(std::move(*stored)));
    }
}

}  // namespace sextant::input

namespace sextant::profile {
namespace {

void add_nodes_of(Profile other, Profile& whole) {
    for (Step& step : other.steps) {
        auto same = std::ranges::lower_bound(whole.steps, step.id, {}, &Step::id);
        if (same == whole.steps.end() || same->id != step.id)
            same = whole.steps.insert(same, Step{step.id, step.stored_name});
        for (Node& node : step.nodes) {
            node.from_earlier_run = false;
            same->nodes.push_back(std::move(node));
        }
    }
    // Nodes that are only counted as absent are counted anew.
    for (Gap& gap : other.gaps) {
        const auto is_same = [&](const Gap& known) {
            return known.step == gap.step && known.node == gap.node;
        };
        if ((!gap.step || !gap.node.empty()) && std::ranges::none_of(whole.gaps, is_same))
            whole.gaps.push_back(std::move(gap));
    }
    std::ranges::move(other.sources, std::back_inserter(whole.sources));
    const auto reach = [](const Profile& of) {
        return of.recording ? std::pair(of.recording->period.to, of.recording->nodes.size())
                            : std::pair(-1.0, std::size_t{0});
    };
    if (reach(other) > reach(whole)) whole.recording = std::move(other.recording);
}

bool is_only_recorded(const Profile& profile) {
    return profile.recording && std::ranges::all_of(select(profile), [](const SeriesRef& one) {
               return one.series->is_recorded_task() || one.series->kind == SeriesKind::gpus ||
                      one.series->kind == SeriesKind::processes;
           });
}

/// Where a recording was joined with Slurm's files before, those files alone must not take its place.
void drop_nodes_joined_in(const Profile& joined, Profile& slurm) {
    for (const Step& step : joined.steps) {
        const auto same = std::ranges::find(slurm.steps, step.id, &Step::id);
        if (same == slurm.steps.end() || !joined.recording || same->start > joined.recording->period.to)
            continue;
        std::erase_if(same->nodes, [&](const Node& node) {
            return std::ranges::count(step.nodes, node.name, &Node::name) > 0;
        });
    }
}

}  // namespace

Profile open_with_stored(const JobFiles& files, const Context& context) {
    // Files come first, so that they are preferred to a stored copy of themselves.
    std::vector<Profile> pieces;
    try {
        if (!files.paths.empty()) pieces.push_back(open_profile({files.id, files.paths}, context));
    } catch (const Error& error) {
        context.diagnostics.damage(error.what());
    }
    for (const auto& stored : files.stored) pieces.push_back(stored->open(context.diagnostics));
    if (pieces.size() == 1) return std::move(pieces.front());
    if (pieces.size() == 2 && pieces[0].recording.has_value() != pieces[1].recording.has_value()) {
        Profile& recorded = pieces[pieces[0].recording ? 0 : 1];
        Profile& slurm = pieces[pieces[0].recording ? 1 : 0];
        if (is_only_recorded(recorded)) {
            join_recording(slurm, std::move(recorded));
            return std::move(slurm);
        }
        drop_nodes_joined_in(recorded, slurm);
    }
    Profile whole{.job_id = pieces.front().job_id};
    for (Profile& piece : pieces) add_nodes_of(std::move(piece), whole);
    settle_steps(whole, context.diagnostics);
    return whole;
}

}  // namespace sextant::profile
