#include "sextant/import/export/ledger.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "sextant/base/text/strings.hpp"

namespace sextant::exports {
namespace {

template <typename Whole, typename Part>
table::Cell part_of(const std::optional<Whole>& whole, Part Whole::* part) {
    return whole ? table::Cell(*whole.*part) : table::Cell();
}

Entry entry_at(const table::Batch& batch, std::size_t row) {
    std::size_t next = 0;
    const auto text = [&] { return std::string(batch.column(next++).text(row)); };
    const auto number = [&] {
        const table::ColumnData& column = batch.column(next++);
        return column.known(row) ? std::optional(column.integer(row)) : std::nullopt;
    };
    Entry entry{text(), text(), number(), text(), text(), number(), number()};
    const auto as_of = number();
    const RecordAge age{as_of.value_or(0), number() == 1, number().value_or(0)};
    if (as_of) entry.record = age;
    const auto bytes = number();
    const ProfileStamp stamp{bytes.value_or(0), number().value_or(0)};
    if (bytes) entry.profile = stamp;
    entry.samples = number().value_or(0);
    entry.damaged = number() == 1;
    entry.joined = number() == 1;
    entry.judged_by = number().value_or(preset_thresholds);
    if (const auto names = number(); entry.profile) entry.profile->names = names;
    ++next;
    if (const std::string marks = text(); !marks.empty()) {
        for (const std::string_view mark : split(marks, "\n")) entry.marks.emplace_back(mark);
    }
    entry.measured = number() == 1;
    return entry;
}

}  // namespace

std::optional<Instant> gap_between(const Entry& one, const Entry& other) {
    // A dump read in the wrong time zone is off by less than this, and no cluster reuses an id so soon.
    constexpr Instant same_job_within_s = 26 * 3600;
    if (!one.cluster.empty() && !other.cluster.empty() && !equal_ignoring_case(one.cluster, other.cluster))
        return std::nullopt;
    if (!one.marks.empty() && !other.marks.empty() &&
        std::ranges::find_first_of(one.marks, other.marks) == one.marks.end())
        return std::nullopt;
    const auto after = [](const Entry& early, const Entry& late) {
        return early.last && late.first ? *late.first - *early.last : 0;
    };
    const Instant gap = std::max({Instant{0}, after(one, other), after(other, one)});
    return gap < same_job_within_s ? std::optional(gap) : std::nullopt;
}

const table::Fields<Entry>& ledger_fields() {
    using Of = const Entry&;
    using table::Type;
    static const table::Fields<Entry> fields{
        {{"job_key", Type::text}, [](Of entry) { return std::string_view(entry.key); }},
        {{"id", Type::text}, [](Of entry) { return std::string_view(entry.id); }},
        {{"raw_id", Type::integer}, [](Of entry) { return entry.raw_id; }},
        {{"cluster", Type::text}, [](Of entry) { return std::string_view(entry.cluster); }},
        {{"user", Type::text}, [](Of entry) { return std::string_view(entry.user); }},
        {{"first", Type::integer}, [](Of entry) { return entry.first; }},
        {{"last", Type::integer}, [](Of entry) { return entry.last; }},
        {{"record_as_of", Type::integer}, [](Of entry) { return part_of(entry.record, &RecordAge::as_of); }},
        {{"record_ended", Type::boolean}, [](Of entry) { return part_of(entry.record, &RecordAge::ended); }},
        {{"record_detail", Type::integer},
         [](Of entry) { return part_of(entry.record, &RecordAge::detail); }},
        {{"profile_bytes", Type::integer},
         [](Of entry) { return part_of(entry.profile, &ProfileStamp::bytes); }},
        {{"profile_modified", Type::integer},
         [](Of entry) { return part_of(entry.profile, &ProfileStamp::modified); }},
        {{"samples", Type::integer}, [](Of entry) { return entry.samples; }},
        {{"damaged", Type::boolean}, [](Of entry) { return entry.damaged; }},
        {{"joined", Type::boolean}, [](Of entry) { return entry.joined; }},
        {{"judged_by", Type::integer}, [](Of entry) { return entry.judged_by; }},
        {{"profile_names", Type::integer},
         [](Of entry) { return part_of(entry.profile, &ProfileStamp::names); }},
        {{"job_number", Type::integer}, [](Of entry) { return number_in(entry.id); }},
        {{"marks", Type::text},
         [](Of entry) {
             return entry.marks.empty() ? table::Cell() : fmt::to_string(fmt::join(entry.marks, "\n"));
         }},
        {{"measured", Type::boolean}, [](Of entry) { return entry.measured; }},
    };
    return fields;
}

const table::Schema& ledger_schema() {
    static const table::Schema schema = table::schema_of(ledger_fields());
    return schema;
}

Entries entries_in(const table::PackedRows& rows) {
    table::Batch batch(ledger_schema());
    rows.append_to(batch);
    Entries entries;
    for (std::size_t row = 0; row < batch.rows(); ++row) entries.push_back(entry_at(batch, row));
    return entries;
}

std::uint32_t number_in(std::string_view id) {
    std::uint32_t number = 0;
    if (std::from_chars(id.data(), id.data() + id.size(), number).ec == std::errc()) return number;
    for (const unsigned char character : id) number = (number * 31) + character;
    return number;
}

void ProfileStamp::add(std::string_view name, std::int64_t size, Instant changed) {
    bytes += size;
    names = names.value_or(0) + number_in("/" + std::string(name));
    modified = std::max(modified, changed);
}

JobNumbers::JobNumbers(std::vector<std::uint32_t> numbers) : numbers_(std::move(numbers)) {
    if (!std::ranges::is_sorted(numbers_)) std::ranges::sort(numbers_);
    numbers_.erase(std::unique(numbers_.begin(), numbers_.end()), numbers_.end());
}

bool JobNumbers::has_any(std::int64_t lowest, std::int64_t highest) const {
    const auto found = std::lower_bound(numbers_.begin(), numbers_.end(), lowest);
    return found != numbers_.end() && std::cmp_less_equal(*found, highest);
}

std::vector<std::uint32_t> numbers_of(const std::vector<std::vector<accounting::Run>>& runs) {
    std::vector<std::uint32_t> numbers;
    for (const auto& batch : runs) {
        for (const accounting::Run& run : batch) {
            numbers.push_back(run.id.number);
            if (run.raw_id && *run.raw_id != run.id.number) numbers.push_back(*run.raw_id);
        }
    }
    return numbers;
}

const table::Schema& number_columns() {
    static const table::Schema schema{{"id", table::Type::text}, {"raw_id", table::Type::integer}};
    return schema;
}

void for_each_number(const table::PackedRows& rows,
                     const std::function<void(std::size_t, std::uint32_t)>& visit) {
    const table::PackedColumn& ids = rows.columns[0];
    const table::PackedColumn& raw_ids = rows.columns[1];
    ids.for_each_known([&](std::size_t row, std::size_t value) { visit(row, number_in(ids.text(value))); });
    raw_ids.for_each_known([&](std::size_t row, std::size_t value) {
        visit(row, static_cast<std::uint32_t>(raw_ids.integers[value]));
    });
}

}  // namespace sextant::exports
