#pragma once

// The stacks of a made-up solver, written as the recorder writes them. Its profile is flat and wide: `flux`
// has 30% of the time, and 70% goes to 20,000 stacks through 2,000 functions, the nth in proportion to 1/n.

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "recorder/probes/stacks/profiler/window_writer.hpp"

struct MadeRecord {
    std::uint64_t time_ms = 0;
    sextant::journal::Type type = sextant::journal::Type::stacks;
    std::string payload;
};

/// That one runs `refine` in place of `flux`.
inline constexpr std::uint64_t slow_variant = 8;

inline const std::vector<MadeRecord>& made_stacks(std::uint64_t variant, std::uint64_t length_ms) {
    using namespace sextant::recorder;
    static std::map<std::uint64_t, std::vector<MadeRecord>> made;
    std::vector<MadeRecord>& records = made[variant];
    if (!records.empty()) return records;

    FramePool pool;
    const auto frame = [&](const std::string& function, std::uint32_t line) {
        return pool.keep({function, "src/" + function.substr(0, function.find(':')) + ".cpp", "solver", line,
                          FrameKind::native, FrameOrigin::own});
    };
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run must be the same.
    std::minstd_rand shared(1);
    std::vector<WindowWriter::Stack> stacks{
        {pool.keep({.function = "solver", .kind = FrameKind::program}), frame("main", 10)}};
    while (stacks.size() < 20'000) {
        WindowWriter::Stack stack = stacks[stacks.size() * (shared() % 100) / 100];
        const auto number = shared() % 2000;
        stack.push_back(frame(fmt::format("mesh{}::Operator<double>::apply_{}", number / 20, number),
                              10 + (shared() % 8)));
        stacks.push_back(std::move(stack));
    }
    WindowWriter::Stack hot = stacks.front();
    hot.push_back(frame(variant == slow_variant ? "refine" : "flux", 42));

    Count to_ms = 0;
    WindowWriter writer(pool, [&](sextant::journal::Type type, std::string_view payload) {
        records.push_back({to_ms, type, std::string(payload)});
    });
    std::minstd_rand random(variant + 2);
    std::uniform_real_distribution<double> fraction;
    for (Count from_ms = 0; from_ms < length_ms; from_ms = to_ms) {
        to_ms = std::min(length_ms, from_ms + window_length_ms(from_ms));
        std::map<std::size_t, Count> samples;
        for (Count time_ms = from_ms; time_ms < to_ms; time_ms += 20)
            ++samples[fraction(random) < 0.3 ? 0
                                             : static_cast<std::size_t>(std::pow(19'999, fraction(random)))];
        for (const auto& [index, count] : samples)
            writer.add(std::nullopt, index == 0 ? hot : stacks[index], {count, count * 20 * ns_per_ms});
        writer.end_window(from_ms, to_ms, true);
    }
    return records;
}
