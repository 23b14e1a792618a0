#include "sextant/store/export/sources.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <unordered_map>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/export/stored_profile.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/model/selection.hpp"

namespace sextant::store {
namespace {

using exports::ProfileStamp;
using exports::RecordAge;

bool is_its_own_raw_id(const accounting::Run& run) {
    using Kind = accounting::JobId::Kind;
    return !run.raw_id && (run.id.kind == Kind::plain || run.id.kind == Kind::array_range);
}

RecordAge age_of(const accounting::Job& job) {
    const accounting::Run& run = job.last();
    RecordAge age{.ended = !accounting::is_active(run.state)};
    age.as_of = run.start.value_or(run.submit.value_or(0)) + run.elapsed_s.value_or(0);
    for (const accounting::Run* each : job.runs) age.detail += 1 + std::int64_t{each->step_count};
    return age;
}

ProfileStamp stamp_of(const profile::JobFiles& files) {
    ProfileStamp stamp;
    for (const std::string& path : files.paths) {
        struct stat file{};
        if (::stat(path.c_str(), &file) != 0) continue;  // Opening it will say why.
        stamp.add(path.substr(path.rfind('/') + 1), file.st_size, file.st_mtime);
    }
    for (const auto& stored : files.stored) {
        const ProfileStamp kept = stored->entry.profile.value_or(ProfileStamp());
        stamp = {stamp.bytes + kept.bytes, std::max(stamp.modified, kept.modified), kept.names};
    }
    return stamp;
}

void look_inside(ProfileSource& source, const Zone& zone) {
    Diagnostics unheard;  // Exporting the job reports the same.
    const profile::Profile profile = profile::open_profile(*source.files, {unheard, 1, zone});
    for (const profile::Step& step : profile.steps) {
        if (!step.start) continue;
        const auto start = static_cast<Instant>(*step.start);
        source.first = std::min(source.first.value_or(start), start);
        source.last = std::max(source.last.value_or(start), start);
    }
    for (const profile::SeriesRef& where : profile::select(profile)) {
        source.samples += static_cast<std::int64_t>(where.series->rows);
    }
}

}  // namespace

Entry entry_of(const accounting::Job& job) {
    const accounting::Run& run = job.last();
    Entry entry{.id = run.id_text(), .raw_id = run.raw_id.get()};
    if (is_its_own_raw_id(run)) entry.raw_id = run.id.number;
    entry.cluster = run.cluster.view();
    entry.user = run.user.view();
    entry.first = first_moment_of(job);
    entry.record = age_of(job);
    if (entry.record->ended && entry.first) {
        entry.last = std::max(run.end.value_or(0), entry.record->as_of + run.suspended_s.value_or(0));
    }
    entry.owner = position_of(job);
    return entry;
}

std::optional<Instant> first_moment_of(const accounting::Job& job) {
    return job.first().submit ? job.first().submit.get() : job.first().start.get();
}

Position position_of(const accounting::Job& job) {
    const accounting::Run& run = job.last();
    if (run.raw_id || is_its_own_raw_id(run)) return position_of(run.raw_id.value_or(run.id.number));
    return position_of(run.id.number, run.id.index);
}

Entry entry_named_by(const profile::JobFiles& files) {
    Entry entry{.id = files.id.empty() ? files.run_id : files.id, .raw_id = parse_integer(files.id)};
    if (entry.id.empty()) entry.id = files.paths.front().substr(files.paths.front().rfind('/') + 1);
    entry.owner = position_of(profile_number_of(entry));
    return entry;
}

std::uint32_t profile_number_of(const Entry& entry) {
    return entry.raw_id ? static_cast<std::uint32_t>(*entry.raw_id) : exports::number_in(entry.id);
}

Entry entry_of(const ProfileSource& source) {
    Entry entry = entry_named_by(*source.files);
    entry.first = source.first;
    entry.last = source.last;
    entry.profile = source.stamp;
    entry.samples = source.samples;
    entry.cluster = source.files->cluster;
    entry.marks = source.files->marks;
    return entry;
}

std::vector<ProfileSource> survey_profiles(const std::vector<const profile::JobFiles*>& profiles,
                                           const Entries& stored, const Context& context) {
    std::unordered_multimap<std::uint32_t, const Entry*> sound;
    for (const Entry& entry : stored) {
        if (entry.profile && !entry.damaged) sound.emplace(profile_number_of(entry), &entry);
    }
    std::vector<ProfileSource> sources(profiles.size());
    Progress progress("Looking at profiles", profiles.size());
    parallel_for(profiles.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
        progress.advance();
        ProfileSource& source = sources[index] = {profiles[index], stamp_of(*profiles[index])};
        source.first = source.last = source.files->start;
        if (source.files->is_local_run()) return;
        const Entry named = entry_named_by(*source.files);
        for (auto [at, end] = sound.equal_range(profile_number_of(named)); at != end; ++at) {
            const Entry& known = *at->second;
            if (known.profile != source.stamp || !gap_between(known, entry_of(source))) continue;
            source = {source.files, source.stamp, known.first, known.last, known.samples};
            return;
        }
        try {
            look_inside(source, context.zone);
        } catch (const Error& error) {
            context.diagnostics.damage(fmt::format("job {}: {}", named.id, error.what()));
            source.files = nullptr;
        }
    });
    std::erase_if(sources, [](const ProfileSource& source) { return source.files == nullptr; });
    return sources;
}

}  // namespace sextant::store
