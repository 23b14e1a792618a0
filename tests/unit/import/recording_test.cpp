#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <tuple>

#include "journal/places.hpp"
#include "journal/summary.hpp"
#include "sextant/analysis/report/job_report.hpp"
#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/import/export/model_json.hpp"
#include "sextant/import/recording/reader.hpp"
#include "support/files.hpp"

namespace sextant::recording {
namespace {

std::string kept_journal() {
    return testing::read_whole_file(
        std::filesystem::directory_iterator("tests/data/recording-v1/mpi")->path());
}

/// The CPU time in the last whole sample of each recorder.
double journal_cpu_s(std::string_view bytes) {
    std::map<std::uint32_t, double> latest;
    for (auto record = journal::next_record(bytes, 0); record;
         record = journal::next_record(bytes, record->end())) {
        if (record->type != journal::Type::sample) continue;
        const auto take = [&](journal::Sample key, std::uint64_t value) {
            if (key == journal::Sample::cpu_ms) latest[record->writer] = static_cast<double>(value) / 1000;
        };
        journal::read_fields<journal::Sample>(record->payload, take,
                                              [](journal::Sample, std::string_view) {});
    }
    double sum = 0;
    for (const auto& [writer, seconds] : latest) sum += seconds;
    return sum;
}

analysis::JobReport report_of_reader(const Reader& reader, const Context& context) {
    return analysis::explain_job(
        nullptr, analysis::digest_profile(reader.latest_run(context.diagnostics), nullptr, context));
}

std::string json_of(const std::optional<profile::Recording>& recording) {
    table::JsonBuilder json(Zone::utc());
    exports::write_recording(json, recording.value_or(profile::Recording()));
    return json.finish();
}

class JournalOnDisk : public ::testing::Test {
protected:
    void append(std::string_view bytes) const {
        std::ofstream(path, std::ios::app | std::ios::binary) << bytes;
    }

    testing::ScratchFolder folder;
    std::string path = folder / "job.journal";
    Diagnostics diagnostics;
    Context context{diagnostics};
};

TEST_F(JournalOnDisk, ASummaryGivesTheFiguresOfAllSamples) {
    using namespace journal;
    for (std::uint32_t seed = 1; seed <= 100; ++seed) {
        std::minstd_rand random(seed);
        Summariser records(seed);
        std::string bytes;
        const auto add = [&](Type type, const auto& fields) {
            records.append(bytes, type, fields.payload());
        };
        add(Type::start, Fields<Start>().number(Start::wall_ms, 1'760'000'000'000).text(Start::cpus, "0-3"));
        std::uint64_t time_ms = 0;
        std::uint64_t cpu_ms = 0;
        for (auto left = 1 + (random() % 200); left > 0; --left) {
            time_ms += 1000;
            cpu_ms += random() % 4000;
            const std::uint64_t kib = 1000 + (random() % 900'000);
            Fields<Sample> sample;
            sample.number(Sample::time_ms, time_ms)
                .number(Sample::cpu_ms, cpu_ms)
                .number(Sample::mem_kib, kib);
            sample.number(Sample::rss_kib, kib * (1 + (random() % 2))).number(Sample::read_bytes, 7 * cpu_ms);
            add(Type::sample, sample.number(Sample::mem_peak_kib, kib + (random() % 300'000)));
            add(Type::program, Fields<Program>()
                                   .number(Program::time_ms, time_ms)
                                   .text(Program::name, "srun")
                                   .number(Program::processes, random() % 20));
        }
        add(Type::end, Fields<End>().number(End::time_ms, time_ms).number(End::exit_code, 0));
        const auto answer = [&](const std::string& content, bool only_figures) {
            std::filesystem::remove(path);
            append(content);
            Reader reader({.only_figures = only_figures});
            reader.read({path}, context);
            const analysis::Figures figures = report_of_reader(reader, context).last_run;
            const auto programs =
                reader.latest_run(diagnostics).recording.value_or(profile::Recording()).programs;
            return std::tuple(figures.mem_peak_bytes, std::llround(1000 * figures.cpu_s.value_or(-1)),
                              std::llround(figures.read_bytes.value_or(-1)), programs.at(0).periods.size());
        };
        const auto whole = answer(bytes, false);
        EXPECT_EQ(std::get<1>(whole), cpu_ms);
        // With the samples wiped out, only the summary can answer.
        std::fill_n(bytes.begin(), bytes.rfind(marker, bytes.rfind(marker) - 1), '\0');
        EXPECT_EQ(answer(bytes, true), whole) << seed;
    }
}

TEST_F(JournalOnDisk, CutAtEveryLengthGivesWhatItsWholeRecordsHold) {
    const std::string bytes = kept_journal();
    const std::size_t first_end = journal::next_record(bytes, 0).value_or(journal::Record()).end();
    Reader follower;
    for (std::size_t length = 1; length <= bytes.size(); ++length) {
        append(bytes.substr(length - 1, 1));
        Reader fresh;
        fresh.read({path}, context);
        follower.read({path}, context);
        if (length < first_end) {
            ASSERT_THROW(static_cast<void>(fresh.latest_run(diagnostics)), Error) << length;
            continue;
        }
        const std::string stored = json_of(fresh.latest_run(diagnostics).recording);
        ASSERT_EQ(stored, json_of(follower.latest_run(diagnostics).recording)) << length;
        exports::StoredJson::Parser parser;
        const profile::Recording recording =
            exports::stored_recording(exports::StoredJson::parse(parser, stored, "layout"));
        ASSERT_EQ(json_of(recording), stored);
        ASSERT_NEAR(recording.nodes.at(0).cpu_s, journal_cpu_s(bytes.substr(0, length)), 1e-6) << length;
        ASSERT_EQ(recording.state == profile::RecordingState::ended, length == bytes.size()) << length;
    }
    EXPECT_EQ(diagnostics.damage_count(), 0);
}

TEST_F(JournalOnDisk, CutAfterEachRecordGivesLowerBoundsAndNoAdvice) {
    const std::string bytes = kept_journal();
    Reader reader;
    for (auto record = journal::next_record(bytes, 0); record && record->end() < bytes.size();
         record = journal::next_record(bytes, record->end())) {
        append(bytes.substr(record->offset, record->end() - record->offset));
        reader.read({path}, context);
        const analysis::JobReport report = report_of_reader(reader, context);
        ASSERT_NEAR(report.last_run.cpu_s.value_or(0), journal_cpu_s(bytes.substr(0, record->end())), 1e-6);
        ASSERT_FALSE(report.need.memory.at_most);
        ASSERT_TRUE(report.advice.requests.empty());
    }
}

TEST_F(JournalOnDisk, ReadsOnlyWhatIsNewAndRetriesAZeroFilledTail) {
    const std::string bytes = kept_journal();
    const std::size_t half = journal::next_record(bytes, bytes.size() / 2).value_or(journal::Record()).offset;
    append(bytes.substr(0, half) + std::string(bytes.size() - half, '\0'));
    Reader reader;
    reader.read({path}, context);
    // What has been read is spoilt, and the zeros become records.
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary)
        << std::string(half, 'x') << bytes.substr(half);
    reader.read({path}, context);
    EXPECT_NEAR(report_of_reader(reader, context).last_run.cpu_s.value_or(0), journal_cpu_s(bytes), 1e-6);
    EXPECT_EQ(diagnostics.damage_count(), 0);
}

TEST_F(JournalOnDisk, ThinningKeepsTotalsAndThePeak) {
    using journal::Sample;
    std::string bytes;
    append_record(bytes, journal::Type::start, 1,
                  journal::Fields<journal::Start>().number(journal::Start::wall_ms, 1'000'000).payload());
    for (std::uint64_t second = 1; second <= 20'000; ++second) {
        journal::Fields<Sample> sample;
        sample.number(Sample::time_ms, 1000 * second).number(Sample::cpu_ms, 500 * second);
        append_record(bytes, journal::Type::sample, 1,
                      sample.number(Sample::mem_kib, second == 777 ? 9000 : 1000).payload());
    }
    append(bytes);
    Reader reader({.max_samples = 64});
    reader.read({path}, context);
    EXPECT_LE(reader.latest_run(diagnostics).steps.at(0).nodes.at(0).series.at(0).rows, 65);
    const analysis::Figures figures = report_of_reader(reader, context).last_run;
    EXPECT_NEAR(figures.cpu_s.value_or(0), 10'000, 1e-6);
    EXPECT_EQ(figures.mem_peak_bytes, 9000.0 * 1024);
}

}  // namespace
}  // namespace sextant::recording
