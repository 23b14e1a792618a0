// Generates jobs with one planted fault or none, and scores the findings against what was planted.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/timeline/builder.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

enum class Planted { nothing, hot_rank, cold_rank, leak, serial_stretch };
constexpr std::array planted_names{"healthy", "hot rank", "cold rank", "leak", "serial phase"};

/// The standard distributions differ between libraries, and the study must not.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}
    double between(double low, double high) { return low + (high - low) * std::ldexp(engine_() >> 11U, -53); }
    double log_between(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }
    /// Bell-shaped, with a standard deviation of 1.
    double noise() {
        const std::uint64_t bits = engine_();
        return static_cast<double>((bits & 0xffffU) + (bits >> 16U & 0xffffU) + (bits >> 32U & 0xffffU)) /
                   32768 -
               3;
    }

private:
    std::mt19937_64 engine_;
};

/// Positions in the run are shares of its length.
class SyntheticJob {
public:
    SyntheticJob(std::uint64_t seed, Planted planted) : dice_(seed), planted_(planted) {}

    Timeline timeline() {
        TimelineBuilder builder(epoch, ranks_);
        builder.begin_step({StepId::Kind::numbered}, epoch);
        for (std::int64_t rank = 0; rank < ranks_; ++rank) add_rank(builder, rank);
        return builder.finish();
    }

    [[nodiscard]] std::int64_t culprit() const { return culprit_; }

private:
    /// Ranks times samples, so that the study takes seconds.
    static constexpr double max_cells = 100'000;
    static constexpr Instant epoch = 1'800'000'000;

    [[nodiscard]] bool in_checkpoint(double at) const {
        return checkpoints_ > 0 && std::fmod(at * checkpoints_, 1) > 0.9;
    }

    [[nodiscard]] double cores_at(double at, bool faulty) const {
        if (planted_ == Planted::serial_stretch && at > serial_from_ && at < serial_from_ + serial_length_) {
            return faulty ? cores_ : waiting_ * cores_;
        }
        if (at < loading_ || in_checkpoint(at)) return 0.2 * cores_;
        if (faulty && planted_ == Planted::hot_rank) return cores_ * excess_;
        return faulty && planted_ == Planted::cold_rank ? cores_ / excess_ : cores_;
    }

    [[nodiscard]] double memory_at(double at, bool faulty) const {
        double share = std::min(1.0, 0.05 + at / loading_) + sawtooth_ * std::fmod(at * teeth_, 1);
        if (at > later_allocation_at_) share += 0.3;
        if (faulty && planted_ == Planted::leak)
            share += leak_ * std::max(0.0, at - leak_from_) / (1 - leak_from_);
        return share * memory_;
    }

    void add_rank(TimelineBuilder& builder, std::int64_t rank) {
        const double pace = 1 + rank_spread_ * dice_.noise();
        const double size = 1 + 0.05 * dice_.noise();
        std::vector<FineInstant> time(samples_);
        std::vector<double> cpu(samples_);
        std::vector<double> memory(samples_);
        std::vector<double> written(samples_);
        for (std::size_t row = 0; row < samples_; ++row) {
            const Instant late = interval_ > 2 && dice_.between(0, 1) < 0.1 ? 1 : 0;
            time[row] = static_cast<FineInstant>(epoch + static_cast<Instant>(row) * interval_ + late);
            const double at = static_cast<double>(row) / static_cast<double>(samples_);
            const double seconds = row == 0 ? 0 : time[row] - time[row - 1];
            cpu[row] = seconds * pace * cores_at(at, rank == culprit_) * (1 + sample_noise_ * dice_.noise());
            memory[row] = size * memory_at(at, rank == culprit_) * (1 + memory_noise_ * dice_.noise());
            written[row] = in_checkpoint(at) ? seconds * 20 * mib : 0;
        }
        static const profile::FieldList fields{profile::field_for("cpu_s"), profile::field_for("rss_bytes"),
                                               profile::field_for("write_bytes")};
        profile::Samples samples{.time = time, .values = {cpu, memory, written}};
        samples.set_fields(fields);
        builder.add_task(rank, fmt::format("n{}", rank / 4), samples);
    }

    Dice dice_;
    Planted planted_;
    std::int64_t ranks_ = std::llround(dice_.log_between(4, 512));
    std::size_t samples_ =
        std::llround(dice_.log_between(30, std::min(3000.0, max_cells / static_cast<double>(ranks_))));
    Instant interval_ = std::llround(dice_.log_between(1, 60));
    std::int64_t culprit_ = static_cast<std::int64_t>(dice_.between(0, static_cast<double>(ranks_)));
    double cores_ = dice_.log_between(0.2, 8);
    double rank_spread_ = dice_.between(0, 0.06);
    double sample_noise_ = dice_.between(0.02, 0.2);
    double memory_ = dice_.log_between(200 * mib, 8 * gib);
    double memory_noise_ = dice_.between(0, 0.02);
    double loading_ = dice_.between(0.02, 0.35);
    double checkpoints_ = std::floor(dice_.between(0, 4));
    double sawtooth_ = std::max(0.0, dice_.between(-0.2, 0.2));
    double teeth_ = dice_.between(5, 40);
    double later_allocation_at_ = dice_.between(0.4, 2);
    double excess_ = dice_.between(1.6, 4);
    double leak_ = dice_.between(0.4, 3);
    double leak_from_ = dice_.between(0, 0.5);
    double serial_from_ = dice_.between(0.35, 0.6);
    // At least twelve seconds, since shorter waits are not reported.
    double serial_length_ =
        std::max(dice_.between(0.15, 0.35), 12 / static_cast<double>(samples_ * interval_));
    double waiting_ = dice_.between(0, 0.04);
};

struct StudyScore {
    int jobs = 0;
    int found = 0;
    int accused_wrongly = 0;
};

void score_job(std::uint64_t seed, Planted planted, StudyScore& score) {
    constexpr std::array expected{"failed", "imbalance", "imbalance", "memory_growth", "serial_phase"};
    SyntheticJob job(seed, planted);
    bool found = false;
    bool wrong = false;
    for (const auto& finding : explain_job(nullptr, ProfileDigest{.timeline = job.timeline()}).findings) {
        if (finding.rule->code == "io_phase") continue;
        const bool right = finding.rule->code == expected.at(static_cast<std::size_t>(planted)) &&
                           finding.rank == job.culprit();
        (right ? found : wrong) = true;
    }
    ++score.jobs;
    score.found += found ? 1 : 0;
    score.accused_wrongly += wrong ? 1 : 0;
}

TEST(SyntheticStudy, FindsPlantedFaultsAndSparesHealthyJobs) {
    constexpr std::uint64_t jobs = 600;
    // The rules were tuned on seeds from 0 and from 1,000,000, so they are scored on others.
    constexpr std::uint64_t first_seed = 2'000'000;
    std::array<StudyScore, planted_names.size()> scores;
    for (std::uint64_t seed = 0; seed < jobs; ++seed) {
        const std::size_t kind = seed % 6 % scores.size();
        score_job(first_seed + seed, static_cast<Planted>(kind), scores.at(kind));
    }
    for (std::size_t kind = 0; kind < scores.size(); ++kind) {
        const auto& score = scores.at(kind);
        fmt::print("{:<13} {} jobs, {} found, {} with a false finding\n", planted_names.at(kind), score.jobs,
                   score.found, score.accused_wrongly);
        EXPECT_GE(score.found, kind == 0 ? 0 : 0.95 * score.jobs) << planted_names.at(kind);
        EXPECT_LE(score.accused_wrongly, 0.02 * score.jobs) << planted_names.at(kind);
    }
}

}  // namespace
}  // namespace sextant::analysis
