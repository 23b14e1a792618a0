#include "sextant/import/export/stored_profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/export/stored_json.hpp"
#include "sextant/import/export/upgrade/old_profiles.hpp"
#include "sextant/import/slurm_profile/repairs.hpp"

namespace sextant::exports {
namespace {

using profile::FieldId;
using profile::RawTable;

/// The time, the other fields, then each of exported_fields().
const table::Schema& value_columns() {
    static const table::Schema schema = [] {
        table::Schema columns{{"time", table::Type::instant}, {"other"}};
        for (const FieldId id : exported_fields()) columns.push_back(sample_column(id));
        return columns;
    }();
    return schema;
}

class StoredSeriesReader final : public profile::SeriesReader {
public:
    StoredSeriesReader(std::string name, const JobSamples& samples, const std::vector<SeriesNotes>& notes)
        : name_(std::move(name)), notes_(notes) {
        if (samples.rows > 0) read_ = samples.select(value_columns());
    }

    void read(std::span<const profile::RowsWanted> wanted) override {
        for (const auto& [series, table, range] : wanted) {
            const SeriesNotes& notes = notes_[series->table];
            const std::uint64_t first = std::min(range.first, series->rows);
            const std::uint64_t count = std::min(range.count, series->rows - first);
            rows_.clear();
            if (count > 0)
                read_(notes.first_row + static_cast<std::int64_t>(first), static_cast<std::int64_t>(count),
                      rows_);
            if (rows_.columns.front().values() != count)
                throw Error(name_ + ": rows of its samples are missing");
            table->width = series->fields->size();
            table->cells.resize(8 * table->width * count);
            fill_values(*series->fields, *table);
            fill_clocks(*series->fields, notes, *table);
        }
    }

private:
    void fill_values(const profile::FieldList& fields, RawTable& table) {
        for (std::size_t field = 0; field < fields.size(); ++field) {
            for (std::size_t row = 0; row < table.rows(); ++row)
                table.set(row, field, profile::unknown_value);
            const auto id = fields[field].id;
            const auto place = std::ranges::find(exported_fields(), id);
            if (place == exported_fields().end()) continue;
            const table::PackedColumn& column = rows_.columns[2 + (place - exported_fields().begin())];
            column.for_each_known([&](std::size_t row, std::size_t at) {
                const bool is_real = column.type == table::Type::real;
                table.set(row, field, is_real ? column.reals[at] : static_cast<double>(column.integers[at]));
            });
        }
        times_.assign(rows_.columns.front().integers.begin(), rows_.columns.front().integers.end());
        const table::PackedColumn& others = rows_.columns[1];
        others.for_each_known([&](std::size_t row, std::size_t at) {
            const auto take = [&](std::string_view key, const StoredJson& json) {
                const std::optional<double> value = json.real();
                const auto field = std::ranges::find(fields, key, &profile::Field::key);
                if (!value || field == fields.end()) return;
                if (key == "epoch_s") times_[row] = *value;
                table.set(row, static_cast<std::size_t>(field - fields.begin()), *value);
            };
            StoredJson::parse(parser_, others.text(at), "other").for_each_member(take);
        });
    }

    void fill_clocks(const profile::FieldList& fields, const SeriesNotes& notes, RawTable& table) const {
        for (std::size_t field = 0; field < fields.size(); ++field) {
            if (fields[field].kind != profile::FieldKind::clock) continue;
            const FineInstant origin = fields[field].id == FieldId("epoch_s") ? 0 : notes.start;
            for (std::size_t row = 0; row < times_.size(); ++row) {
                const double seconds = std::clamp(times_[row] - origin, -0x1p62, 0x1p62);
                if (fields[field].is_real) {
                    table.set(row, field, seconds);
                } else {
                    table.set(row, field, static_cast<std::int64_t>(seconds));
                }
            }
        }
    }

    std::string name_;
    const std::vector<SeriesNotes>& notes_;
    table::ReadRows read_;
    table::PackedRows rows_{value_columns()};
    std::vector<FineInstant> times_;
    StoredJson::Parser parser_;
};

/// Its values are settled anew each time, since that differs when its repeats are folded.
bool is_slurms_task(const profile::Series& series) {
    return series.kind == profile::SeriesKind::tasks && !series.is_recorded_task();
}

class StoredSource final : public profile::Source {
public:
    StoredSource(std::string name, JobSamples samples, std::vector<SeriesNotes> notes)
        : Source(std::move(name)), samples_(std::move(samples)), notes_(std::move(notes)) {}

    [[nodiscard]] const SeriesNotes& notes_of(const profile::Series& series) const {
        return notes_[series.table];
    }

    [[nodiscard]] std::unique_ptr<profile::SeriesReader> open(Diagnostics& /*diagnostics*/) const override {
        return std::make_unique<StoredSeriesReader>(name(), samples_, notes_);
    }

    void repair_rows(const profile::SeriesRef& where, profile::Samples& samples) const override {
        samples.start = notes_of(*where.series).start;
        samples.caveats |= notes_of(*where.series).caveats;
    }

    void repair_cleaned(const profile::SeriesRef& where, profile::Repeats repeats,
                        profile::Samples& samples) const override {
        if (is_slurms_task(*where.series)) settle_task_values(*where.node, repeats, samples);
    }

private:
    JobSamples samples_;
    std::vector<SeriesNotes> notes_;
};

}  // namespace

std::string raw_id_text(const Entry& entry) {
    return entry.raw_id ? std::to_string(*entry.raw_id) : entry.id;
}

std::vector<profile::Profile> StoredProfile::open(Diagnostics& diagnostics) const {
    const std::string place = fmt::format("{}: job {}", reader->path(), entry.id);
    JobSamples samples = reader->samples_of(entry);
    std::string text;
    const Keys key{entry.key};
    reader->read(entry.part, Table::profiles, profile_schema(), &key, [&](const table::PackedRows& rows) {
        if (rows.columns[1].values() > 0) text = rows.columns[1].text(0);
    });
    ProfileLayout layout;
    try {
        layout = text.empty() ? layout_of_samples(samples) : parse_layout(text);
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", place, error.what()));
    }
    const std::int64_t laid_out =
        layout.notes.empty() ? 0 : layout.notes.back().first_row + layout.notes.back().rows;
    if (samples.rows != entry.samples || samples.rows != laid_out) {
        throw Error(fmt::format("{}: the table samples has {} of its {} rows", place, samples.rows,
                                std::max(entry.samples, laid_out)));
    }
    if (entry.damaged)
        diagnostics.damage(place + ": some of its profile could not be read when it was exported");

    if (text.empty()) layout.runs.front().job_id = raw_id_text(entry);
    const auto source =
        std::make_shared<StoredSource>(reader->path(), std::move(samples), std::move(layout.notes));
    for (profile::Profile& run : layout.runs) {
        run.sources = {source};
        for (profile::Step& step : run.steps) {
            for (profile::Node& node : step.nodes) node.source = source;
        }
    }
    return std::move(layout.runs);
}

std::optional<StoredProfile> find_stored_profile(const std::shared_ptr<ExportReader>& reader,
                                                 const std::string& raw_id, const accounting::Job* record,
                                                 Diagnostics& diagnostics) {
    constexpr Instant two_days = 2 * seconds_per_day;
    Entries entries = reader->find(JobNumbers({number_in(raw_id)}), 1);
    std::erase_if(entries, [&](const Entry& entry) {
        if (raw_id_text(entry) != raw_id) return true;
        if (record == nullptr) return false;
        const std::string_view cluster = record->last().cluster.view();
        const auto began = record->first().submit ? record->first().submit : record->first().start;
        const auto ended = record->last().end;
        return (!cluster.empty() && !entry.cluster.empty() && cluster != entry.cluster) ||
               (began && entry.last && *entry.last + two_days < *began) ||
               (ended && entry.first && *ended + two_days < *entry.first);
    });
    if (entries.empty()) return std::nullopt;
    const Entry& latest = *std::ranges::max_element(
        entries, {}, [](const Entry& entry) { return std::tuple(entry.first, entry.profile.has_value()); });
    if (latest.profile) return StoredProfile{reader, latest};
    diagnostics.note(fmt::format("{} has no samples of job {}, which was exported without a profile",
                                 reader->path(), latest.id));
    return std::nullopt;
}

std::vector<StoredProfile> all_stored_profiles(const std::shared_ptr<ExportReader>& reader) {
    std::vector<StoredProfile> profiles;
    for (const Part& part : reader->parts(1)) {
        for (Entry& entry : reader->entries_of(part.name)) {
            if (entry.profile) profiles.push_back({reader, std::move(entry)});
        }
    }
    return profiles;
}

std::set<std::string> keys_of_recorded_jobs(ExportReader& reader, const std::string& part) {
    std::set<std::string> keys;
    reader.read(part, Table::profiles, profile_schema(), nullptr, [&](const table::PackedRows& rows) {
        if (rows.columns[0].values() != rows.rows()) return;
        rows.columns[1].for_each_known([&](std::size_t row, std::size_t at) {
            // Within a text of JSON, the quotes would be escaped.
            if (rows.columns[1].text(at).find(R"("recording":)") != std::string_view::npos)
                keys.emplace(rows.columns[0].text(row));
        });
    });
    return keys;
}

StoredProfiles survey_stored_profiles(ExportReader& reader, std::optional<Instant> since,
                                      std::optional<Instant> until, unsigned threads) {
    std::atomic<bool> any = false;
    std::atomic<bool> any_unmeasured = false;
    const std::vector<Part> parts = reader.parts(threads);
    parallel_for(parts.size(), threads, [&](std::size_t index, unsigned /*worker*/) {
        const Part& part = parts[index];
        if (any_unmeasured || part.lies_outside(since, until) || !reader.may_have_samples(part.name)) return;
        for (const Entry& entry : reader.entries_of(part.name)) {
            if (entry.profile) any = true;
            if (entry.profile && !entry.measured) any_unmeasured = true;
        }
    });
    if (any_unmeasured) return StoredProfiles::some_unmeasured;
    return any ? StoredProfiles::all_measured : StoredProfiles::none;
}

SeriesNotes notes_on(const profile::SeriesRef& where, const profile::Samples& samples) {
    SeriesNotes notes{.rows = std::ssize(samples.time), .start = samples.start, .caveats = samples.caveats};
    if (is_slurms_task(*where.series))
        notes.caveats.reset(static_cast<std::size_t>(profile::Caveat::cpu_spike));
    return notes;
}

}  // namespace sextant::exports
