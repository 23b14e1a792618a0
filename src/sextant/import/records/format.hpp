#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/import/records/options.hpp"

// What a reader of one format is given. Formats are listed in input/recognise.cpp.
namespace sextant::accounting {

/// A step as a record gives it. What it adds to Step serves only to work out totals, and is not kept.
struct StepReading : Step {
    enum Measure : std::uint8_t { rss, vm, cpu, read, written, measures };

    Extreme max_read;
    Extreme max_written;
    std::array<Maybe<double>, measures> means;  ///< Over the tasks.
};

/// Builds one run: fill `run`, add each step once in its final state, then take the result.
class RunBuilder {
public:
    explicit RunBuilder(bool keep_steps) : keep_steps_(keep_steps) {}

    Run run;

    /// Folds the step's memory, GPU use, I/O, CPU time and energy into the run.
    void add_step(const StepReading& reading);
    /// Works out what was not given (elapsed, started, CPU time from the steps), and starts afresh.
    Run finish();

private:
    bool keep_steps_;
    Record step_sums_;
    Maybe<double> spanning_energy_j_;
};

/// Older releases give a job that was cancelled while it waited a start equal to its end.
void forget_start_without_nodes(Run& run, bool no_nodes);

struct Reading;

/// What a reader holds back until all inputs are read, because one run's records may lie in several.
class Backlog {
public:
    virtual ~Backlog() = default;
    virtual void hand_over(Reading& reading) = 0;
};

/// One input being read.
struct Reading {
    InputStream& input;
    const ReadOptions& options;
    const Context& context;
    JobSet& set;
    std::uint32_t source = 0;
    std::unique_ptr<Backlog>& backlog;

    /// A pool that lives as long as the jobs. Each worker thread takes its own, before threads start.
    TextPool& pool(unsigned worker = 0);
    /// Hands over finished runs, in batches of any size. They are joined into jobs later.
    void add(std::vector<Run> runs);
    /// Reports "FILE: line N: CAUSE" as damage.
    void bad_line(std::uint64_t line, std::string_view cause) const;
};

/// Batches runs for a reader that finds them one at a time.
class RunQueue {
public:
    explicit RunQueue(Reading& reading) : reading_(reading) {}

    void push(Run run);
    void flush() { reading_.add(std::exchange(runs_, {})); }

private:
    Reading& reading_;
    std::vector<Run> runs_;
};

struct Format {
    std::string_view name;
    /// `head` is the first 64 KiB.
    bool (*recognises)(std::string_view head, const ReadOptions& options);
    void (*read)(Reading& reading);
};

}  // namespace sextant::accounting
