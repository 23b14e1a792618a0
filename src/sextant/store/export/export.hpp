#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/base/context.hpp"
#include "sextant/base/io/access.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/job.hpp"
#include "sextant/store/export/shard.hpp"

namespace sextant::store {

class Store;

struct ExportTarget {
    enum class Kind { parquet, sqlite };

    analysis::Thresholds thresholds;
    std::string output;
    Kind kind = Kind::parquet;
    Shard shard;
    bool with_submit_lines = false;                            ///< And comments. Either may hold a secret.
    std::function<Access()> access = [] { return Access{}; };  ///< For a new export.
};

/// Counts of this shard's jobs.
struct ExportResult {
    std::size_t added = 0;
    std::size_t updated = 0;
    std::size_t unchanged = 0;
};

/// Creates an export, or merges records and profiles with what it holds. It takes them in rounds, so that
/// memory does not grow with the inputs: the result is that of taking all at once. A damaged job is reported,
/// and exported as far as it can be read.
///
/// A new job, an old id used again, and another user's job of the same id are added, and so is another run of
/// a requeued job. A later state of a run replaces the stored one; an earlier or poorer one only fills its
/// gaps; an equally full one that differs is taken as a correction. Findings made with other thresholds are
/// renewed, from the stored samples if need be. Of two profiles of a step and node, the later run is kept,
/// and then the longer. A profile and a record that come on different nights are joined. Deleted tables that
/// can be worked out are rebuilt. Jobs are committed in groups of about 32,768 jobs, 4 million rows or 30 s.
class Exporter {
public:
    /// With two steps each, so many records and their plan take about 300 MB.
    static constexpr std::size_t records_per_round = 125'000;

    Exporter(ExportTarget target, std::vector<profile::JobFiles> profiles, const Context& context);
    ~Exporter();

    /// Takes the runs of `records`, read with their steps and not yet assembled, and the profiles of those
    /// jobs.
    void add(accounting::JobSet records);
    /// The same for the last records, with all the profiles that are left.
    ExportResult finish(accounting::JobSet records);

private:
    /// Opened when first needed, so that unreadable input leaves nothing behind.
    Store& store();
    void export_round(accounting::JobSet& records, std::vector<std::uint32_t> numbers,
                      bool with_all_profiles);

    ExportTarget target_;
    const Context& context_;
    std::vector<profile::JobFiles> profiles_;
    std::vector<const profile::JobFiles*> waiting_profiles_;
    std::unique_ptr<Store> store_;
    ExportResult result_;
};

}  // namespace sextant::store
