#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/import/records/run_builder.hpp"

// What a reader of one format is given. Each scheduler lists its formats, and input/recognise.cpp the rest.
namespace sextant::accounting {

/// How much of a text is looked at to recognise it.
inline constexpr std::size_t head_size = std::size_t{1} << 16U;

/// One input being read.
struct Reading {
    InputStream& input;
    const ReadOptions& options;
    const Context& context;
    JobSet& set;
    std::uint32_t source = 0;
    std::function<void()> on_added;  ///< May take runs out of the set.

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

/// Reads all the inputs that have one format.
class FormatReader {
public:
    virtual ~FormatReader() = default;
    virtual void read(Reading& reading) = 0;
    /// Called once all inputs are read, for a format in which one run's records may lie in several.
    virtual void finish(Reading& /*reading*/) {}
};

/// The reader of a format whose inputs each stand alone.
template <void (*Read)(Reading&)>
std::unique_ptr<FormatReader> each_input_with() {
    struct Reader final : FormatReader {
        void read(Reading& reading) override { Read(reading); }
    };
    return std::make_unique<Reader>();
}

struct Format {
    std::string_view name;
    /// `head` is the first head_size bytes.
    bool (*recognises)(std::string_view head, const ReadOptions& options);
    std::unique_ptr<FormatReader> (*make_reader)() = nullptr;
    std::string_view instead;      ///< For a format that has no reader: what to give in its place.
    bool may_follow_text = false;  ///< Of any length, so that the end of a file is tried too.
};

}  // namespace sextant::accounting
