#include "sextant/store/export/matching.hpp"

#include <gtest/gtest.h>

#include <tuple>
#include <vector>

namespace sextant::store {
namespace {

using exports::ProfileStamp;
using exports::RecordAge;

constexpr Instant hour = 3600;
constexpr Instant day = 24 * hour;

Entry ended_job(const char* id, Instant first, const char* cluster = "east", const char* user = "ada") {
    return {.id = id,
            .cluster = cluster,
            .user = user,
            .first = first,
            .last = first + hour,
            .record = RecordAge{first + hour, true, 1}};
}

Matches match(const std::vector<Entry>& incoming, const std::vector<Entry>& stored) {
    return match_entries(EntryView::of(incoming), EntryView::of(stored));
}

TEST(Ledger, AnEntryIsReadBackAsItWasWritten) {
    const std::vector<Entry> entries{
        {"east:7_1@100", "7_1", 9, "east", "ada", 100, 200, RecordAge{200, true, 12}, ProfileStamp{4096, 300},
         55, true, false, true, 77},
        {.key = "8", .id = "8", .joined = true}};
    table::PackedRows rows(exports::ledger_schema());
    rows.append(table::batch_of(exports::ledger_fields(), entries));
    for (std::size_t row = 0; row < entries.size(); ++row) {
        const Entry read = exports::entries_in(rows).at(row);
        const Entry& written = entries[row];
        const auto members = [](const Entry& of) {
            return std::tie(of.key, of.id, of.raw_id, of.cluster, of.user, of.first, of.last, of.record,
                            of.profile, of.samples, of.damaged, of.joined, of.measured, of.judged_by);
        };
        EXPECT_TRUE(members(read) == members(written)) << written.key;
    }
}

TEST(Ledger, AKeyNamesWhatIsKnownOfClusterAndTime) {
    EXPECT_EQ(key_for(ended_job("7", 100)), "east:7@100");
    EXPECT_EQ(key_for({.id = "7"}), "7");
}

TEST(Ledger, AJobIsFoundAgainInAnotherZoneButNotAfterItsIdIsReused) {
    const std::vector stored{ended_job("7", 10 * day)};
    EXPECT_EQ(match({ended_job("7", 10 * day)}, stored), Matches{0});
    EXPECT_EQ(match({ended_job("7", (10 * day) + (9 * hour))}, stored), Matches{0});
    EXPECT_EQ(match({ended_job("7", 10 * day, "")}, stored), Matches{0});
    for (const Entry& other :
         {ended_job("7", 90 * day), ended_job("8", 10 * day), ended_job("7", 10 * day, "west"),
          ended_job("7", (10 * day) + hour, "east", "bo")})
        EXPECT_EQ(match({other}, stored), Matches{std::nullopt}) << key_for(other);
}

TEST(Ledger, TheSurerMatchWinsAndNoEntryIsGivenTwice) {
    EXPECT_EQ(match({ended_job("7", day + hour), ended_job("7", day)}, {ended_job("7", day)}),
              (Matches{std::nullopt, 0}));
}

TEST(Ledger, AProfileFindsItsArrayTaskByRawId) {
    Entry task = ended_job("7_1", day);
    task.raw_id = 9;
    EXPECT_EQ(match({{.id = "9", .raw_id = 9, .first = day + 60}}, {ended_job("7_2", day), task}),
              Matches{1});
}

}  // namespace
}  // namespace sextant::store
