#include "sextant/store/export/export.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "sextant/import/export/jobs.hpp"
#include "sextant/import/export/members.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/import/records/collector.hpp"
#include "sextant/input/jobs.hpp"
#include "support/files.hpp"

namespace sextant::store {
namespace {

using accounting::Job;
using accounting::JobSet;
using accounting::ReadOptions;
using Fingerprints = std::vector<std::uint64_t>;

/// Notes what it is given, in order of fingerprint.
class NotingSink final : public accounting::JobSink {
public:
    void prepare(std::span<const Job> batch, unsigned /*worker*/) override {
        for (const Job& job : batch) {
            jobs.push_back(exports::fingerprint_of(job));
            names += job.last().name.view();
        }
    }
    void commit(unsigned /*worker*/) override { std::ranges::sort(jobs); }

    Fingerprints jobs;
    std::string names;
};

class ExportInRounds : public ::testing::Test {
protected:
    /// Jobs `first` to `last`, each in these states for an hour in turn, from `hour` on.
    std::string dump(int first, int last, int hour, const std::vector<std::string>& states) {
        const std::string path = folder_ / fmt::format("{}-{}-{}.txt", first, last, hour);
        std::ofstream file(path);
        file << "JobID|JobName|User|State|Submit|Start|End|NCPUS|TotalCPU\n";
        for (int job = first; job <= last; ++job) {
            for (int at = hour; const std::string& state : states) {
                file << fmt::format(
                    "{0}|md|u{1}|{2}|2026-01-05T{3:02}:00:00|2026-01-05T{3:02}:00:00|"
                    "2026-01-05T{4:02}:00:00|{4}|{5}\n",
                    job, job % 3, state, at, at + 1, state == "COMPLETED" ? "30:00" : "00:00");
                ++at;
            }
        }
        return path;
    }

    static std::vector<input::InputFile> files(const std::vector<std::string>& paths) {
        return input::Inputs(paths).others;
    }

    /// Returns how many rounds came before the last.
    int export_all(const std::vector<std::string>& paths, std::size_t at_once) {
        Exporter exporter({.output = target, .kind = ExportTarget::Kind::sqlite}, {}, context);
        int rounds = 0;
        const auto take = [&](JobSet records) {
            ++rounds;
            exporter.add(std::move(records));
        };
        exporter.finish(input::collect_records(files(paths), {.keep_steps = true}, context, {at_once, take})
                            .take_records());
        return rounds;
    }

    Fingerprints jobs_of(const std::vector<std::string>& paths, const ReadOptions& options = {}) {
        NotingSink sink;
        input::collect_records(files(paths), options, context).hand_on(sink);
        return sink.jobs;
    }

private:
    testing::ScratchFolder folder_;
    Diagnostics diagnostics_;

protected:
    std::string target = folder_ / "jobs.sqlite";
    Context context{diagnostics_};
};

TEST_F(ExportInRounds, SmallRoundsGiveWhatOneGives) {
    const std::vector paths{dump(1, 20, 1, {"REQUEUED"}), dump(10, 30, 2, {"RESIZING", "COMPLETED"}),
                            dump(25, 40, 2, {"RESIZING", "COMPLETED"})};
    EXPECT_EQ(export_all(paths, 5), 3);
    EXPECT_EQ(jobs_of(paths).size(), 40);
    EXPECT_EQ(jobs_of({target}), jobs_of(paths));
}

TEST_F(ExportInRounds, JobsThatNeedNoMergingStreamPastTheSet) {
    const std::string stored = dump(1, 20, 1, {"RESIZING", "COMPLETED"});
    const std::string fresh = dump(18, 22, 3, {"FAILED"});
    export_all({stored}, 1000);
    const ReadOptions options{.filter = {.users = {"u0", "u1"}}};
    JobSet set = input::collect_records(files({fresh}), options, context).take_records();
    NotingSink sink;
    add_stored_runs(std::vector<exports::ExportInput>{{exports::open_export(target), 1}}, options, context,
                    set, &sink, /*most_held=*/0);
    EXPECT_EQ(sink.jobs.size(), 11);  // Those two users' of jobs 1 to 17.
    list_assembled_jobs(set, options, context);
    feed_jobs(set.jobs, sink, 1);
    EXPECT_EQ(sink.jobs, jobs_of({stored, fresh}, options));
}

TEST_F(ExportInRounds, AnUnreadTextIsLeftOutUnlessTheFilterNeedsIt) {
    export_all({dump(1, 1, 1, {"COMPLETED"})}, 1000);
    for (const auto& [names, read] :
         {std::pair<std::vector<std::string>, std::string>{{}, ""}, {{"m*"}, "md"}}) {
        JobSet set;
        NotingSink sink;
        add_stored_runs(std::vector<exports::ExportInput>{{exports::open_export(target), 0}},
                        {.unread_texts = {&accounting::Run::name}, .filter = {.names = names}}, context, set,
                        &sink, 0);
        EXPECT_EQ(sink.jobs.size(), 1);
        EXPECT_EQ(sink.names, read);
    }
}

/// Gives every column a value of its own, and expects it back from the member that took it.
template <typename Owner>
void expect_round_trip(const std::vector<exports::Member<Owner>>& members) {
    const std::map<std::string, std::string> words{{"state", "TIMEOUT"},      {"mem_source", "jobstats"},
                                                   {"workflow", "snakemake"}, {"rebuilt", "estimate"},
                                                   {"killed_step", "2"},      {"step", "3+1"},
                                                   {"scheduler", "pbs"}};
    accounting::TextPool pool;
    Owner owner;
    std::vector<table::PackedColumn> given;
    for (const auto& member : members) {
        const std::string& name = member.column.name;
        table::PackedColumn& column = given.emplace_back(table::PackedColumn{.type = member.column.type});
        if (name == "jobstats" || name == "measured" || name == "array_task" || name == "het_offset") {
            column.push_unknown();
        } else if (column.type == table::Type::text) {
            column.push_text(words.contains(name) ? words.at(name) : name);
        } else {
            column.push(column.type == table::Type::boolean ? name != "only_batch_step" : given.size());
        }
        member.read(column, &owner, pool);
    }
    for (std::size_t index = 0; index < members.size(); ++index) {
        table::PackedColumn back{.type = given[index].type};
        members[index].write(std::vector<const Owner*>{&owner}, back);
        EXPECT_EQ(std::tie(back.known, back.integers, back.reals, back.bytes),
                  std::tie(given[index].known, given[index].integers, given[index].reals, given[index].bytes))
            << members[index].column.name;
    }
}

TEST(ExportMembers, NoTwoColumnsShareAMember) {
    expect_round_trip(exports::run_members());
    expect_round_trip(exports::step_members());
}

}  // namespace
}  // namespace sextant::store
