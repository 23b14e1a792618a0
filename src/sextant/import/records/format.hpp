#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/import/records/run_builder.hpp"

// What a reader of one format is given. Formats are listed in input/recognise.cpp.
namespace sextant::accounting {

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
