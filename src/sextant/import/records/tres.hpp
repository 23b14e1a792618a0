#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "sextant/import/records/run_builder.hpp"
#include "sextant/model/job.hpp"

// Trackable resources: Slurm's lists of what was requested, allocated or used.
namespace sextant::accounting {

struct Tres {
    bool listed = false;  ///< The whole list was read, so what it lacks is absent.
    bool shares_gpu = false;
    Maybe<double> cpu;  ///< A count; in a list of usage, seconds.
    Maybe<double> mem_bytes;
    Maybe<double> nodes;
    Maybe<double> billing;
    Maybe<double> energy;
    Maybe<double> disk_bytes;
    Maybe<double> gpus;
    Maybe<double> typed_gpus;
    Maybe<double> gpu_percent;
    Maybe<double> gpu_mem_bytes;
    std::string gpu_types;

    /// Takes one entry, in base units. Names that give no figure are ignored.
    void set(std::string_view name, double amount);
    [[nodiscard]] Maybe<std::int32_t> gpu_count() const;
};

/// Reads "cpu=4,mem=2000M,gres/gpu:a100=1". Of a list cut to "+", it keeps the whole entries.
bool parse_tres(std::string_view text, Tres& tres);
/// Remembers lists that were read, as most jobs have one of a few sizes.
class TresCache {
public:
    /// Null if it is no list. Valid until the next call.
    const Tres* parse(std::string_view text);

private:
    static constexpr unsigned slot_bits = 6;

    struct Slot {
        std::string text;
        std::optional<Tres> tres;
    };

    std::array<Slot, 1U << slot_bits> slots_;
};

/// Reads "gpu:a100:2", as releases before 20.11 listed generic resources.
void parse_gres(std::string_view text, Tres& tres);

/// Fills what the record does not yet know of its size.
void take_size(Record& record, const Tres& tres);
/// Fills a run from its two lists. The request stands in where the allocation is not recorded.
void take_resources(Run& run, const Tres& allocated, const Tres& requested, TextPool& pool);
/// Fills a step from its totals of usage, in and out.
void take_usage(StepReading& step, const Tres& in, const Tres& out);
/// Totals of usage from the mean over the tasks, or from the maximum if there is one task.
Tres total_of_tasks(const Tres& mean, const Tres& max, Maybe<std::int32_t> tasks);

/// True if a type in Run::gpu_types has a MIG slice's size, as a100_3g.40gb does. Slurm cannot measure those.
bool holds_mig_slice(std::string_view gpu_types);

}  // namespace sextant::accounting
