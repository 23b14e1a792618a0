#include "sextant/input/stored_profiles.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/import/export/stored_profile.hpp"
#include "sextant/import/export/upgrade/recorded_runs.hpp"
#include "sextant/input/join_recording.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/model/selection.hpp"

namespace sextant::input {

namespace {

/// Nothing if it cannot be read.
std::optional<Instant> first_moment_in(const profile::JobFiles& files) {
    if (files.start || files.paths.empty()) return files.start;
    try {
        Diagnostics unheard;
        for (const profile::Step& step :
             profile::open_profile({files.id, files.paths}, {unheard, 1, Zone::utc()}).steps) {
            if (step.start) return static_cast<Instant>(*step.start);
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

/// Each goes with the same job of an earlier input, if there is one.
void add_all_profiles_of(const std::shared_ptr<exports::ExportReader>& reader,
                         std::vector<profile::JobFiles>& jobs) {
    exports::UnmarkedRuns unmarked(local_journals_in(jobs));
    std::unordered_multimap<std::string, std::size_t> by_id;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        if (!jobs[index].id.empty()) by_id.emplace(jobs[index].id, index);
    }
    for (exports::StoredProfile& stored : all_stored_profiles(reader)) {
        exports::Entry& entry = stored.entry;
        unmarked.mark(reader, entry);
        const auto [first, last] = by_id.equal_range(raw_id_text(entry));
        const auto same = std::find_if(first, last, [&](const auto& known) {
            const profile::JobFiles& job = jobs[known.second];
            const auto start = first_moment_in(job);
            return gap_between(entry,
                               {.cluster = job.cluster, .first = start, .last = start, .marks = job.marks})
                .has_value();
        });
        profile::JobFiles& job = same != last ? jobs[same->second] : jobs.emplace_back();
        if (same == last) {
            job = {.cluster = entry.cluster, .start = entry.first, .marks = entry.marks};
            (entry.is_outside_slurm() ? job.run_id : job.id) = raw_id_text(entry);
        }
        job.stored.push_back(std::make_shared<exports::StoredProfile>(std::move(stored)));
    }
}

}  // namespace

void add_stored_profiles(const Inputs& inputs, const std::string& job_id, const accounting::Job* record,
                         std::vector<profile::JobFiles>& jobs, Diagnostics& diagnostics) {
    for (const InputFile& file : inputs.others) {
        if (!file.export_reader) continue;
        if (job_id.empty()) {
            add_all_profiles_of(file.export_reader, jobs);
            continue;
        }
        Diagnostics needless;
        auto stored =
            find_stored_profile(file.export_reader, job_id, record, jobs.empty() ? diagnostics : needless);
        if (!stored) continue;
        if (jobs.empty()) jobs.push_back({job_id});
        jobs.front().stored.push_back(std::make_shared<exports::StoredProfile>(std::move(*stored)));
    }
}

std::vector<std::string> local_journals_in(const std::vector<profile::JobFiles>& jobs) {
    std::vector<std::string> paths;
    for (const profile::JobFiles& job : jobs) {
        if (job.is_local_run()) paths.insert(paths.end(), job.paths.begin(), job.paths.end());
    }
    return paths;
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

/// Outside Slurm a node's recorders are added up, so the copy of it that used the most holds the others.
void keep_fullest_nodes(std::vector<Profile>& copies) {
    const auto fullness = [](const Profile& copy) {
        double cpu_s = 0;
        for (const RecordedNode& node : copy.recording.value().nodes) cpu_s += node.cpu_s;
        return std::pair(cpu_s, copy.recording.value().period.length());
    };
    std::ranges::stable_sort(copies, std::greater(), fullness);
    std::set<std::string> seen;
    for (Profile& copy : copies) {
        for (Step& step : copy.steps)
            std::erase_if(step.nodes, [&](const Node& node) { return !seen.insert(node.name).second; });
        std::erase_if(copy.steps, [](const Step& step) { return step.nodes.empty(); });
    }
    copies.erase(std::remove_if(copies.begin() + 1, copies.end(),
                                [](const Profile& copy) { return copy.steps.empty(); }),
                 copies.end());
}

/// Outside Slurm, each job is one run. Up to schema 3 no id was stored.
bool is_same_run(const Recording& one, const Recording& other) {
    if (one.job.id.empty() || (one.period.from <= other.period.to && other.period.from <= one.period.to))
        return true;
    if (one.job.run_id.empty() || other.job.run_id.empty())
        return one.job.start && one.job.start == other.job.start;
    return one.job.run_id == other.job.run_id;
}

/// Files come first, so that they are preferred to a stored copy of themselves.
std::vector<Profile> open_pieces(const JobFiles& files, const Context& context) {
    std::vector<Profile> pieces;
    try {
        if (!files.paths.empty())
            pieces.push_back(open_profile({files.id, files.paths, {}, files.run_id}, context));
        if (!files.earlier_run_ids.empty()) {
            std::vector<std::string> journals;
            std::ranges::copy_if(files.paths, std::back_inserter(journals), recording::is_journal);
            Diagnostics said_above;
            recording::Reader reader;
            reader.read(journals, {said_above, context.threads, context.zone});
            for (const std::string& id : files.earlier_run_ids)
                pieces.push_back(reader.latest_run(said_above, id));
        }
    } catch (const Error& error) {
        if (files.stored.empty()) throw;
        context.diagnostics.damage(error.what());
    }
    for (const auto& stored : files.stored)
        std::ranges::move(stored->open(context.diagnostics), std::back_inserter(pieces));
    return pieces;
}

Profile join_pieces(std::vector<Profile> pieces, Diagnostics& diagnostics) {
    if (pieces.size() > 1 && std::ranges::all_of(pieces, [](const Profile& piece) {
            return piece.recording && piece.recording->job.id.empty();
        }))
        keep_fullest_nodes(pieces);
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
    settle_steps(whole, diagnostics);
    return whole;
}

}  // namespace

std::vector<Profile> open_all_runs(const JobFiles& files, const Context& context) {
    std::vector<Profile> pieces = open_pieces(files, context);
    std::vector<Profile> runs;
    while (!pieces.empty()) {
        // Slurm's files go with the latest recording.
        const auto latest = std::ranges::max_element(pieces, {}, [](const Profile& piece) {
                                return piece.recording ? piece.recording->period.from : -1;
                            })->recording;
        const auto earlier = std::ranges::stable_partition(pieces, [&](const Profile& piece) {
            return !piece.recording || is_same_run(*piece.recording, latest.value());
        });
        std::vector<Profile> same(std::move_iterator(pieces.begin()), std::move_iterator(earlier.begin()));
        pieces.erase(pieces.begin(), earlier.begin());
        runs.push_back(join_pieces(std::move(same), context.diagnostics));
        if (runs.size() == 1) continue;
        for (Step& step : runs.back().steps) {
            step.from_earlier_run = true;
            for (Node& node : step.nodes) node.from_earlier_run = true;
        }
    }
    return runs;
}

}  // namespace sextant::profile
