#pragma once

#include <functional>
#include <span>

#include "sextant/base/context.hpp"
#include "sextant/model/profile.hpp"
#include "sextant/model/samples.hpp"

namespace sextant::profile {

/// `worker` is below Context::threads, and indexes the caller's scratch space.
struct ScanVisitor {
    /// Called in parallel, with the series' position in the list. A worker gets a batch of consecutive
    /// series.
    std::function<void(std::size_t index, unsigned worker, const RawTable& table)> visit;
    /// Optional. Called after each batch, on the same worker, one batch at a time and in the list's order.
    std::function<void(unsigned worker)> flush;
};

/// Reads the series, in batches of a few MiB, so that memory stays flat. A series that cannot be read is
/// reported as damage, once, and not visited.
void scan(std::span<const SeriesRef> series, const Context& context, const ScanVisitor& visitor);

/// Sees every series with its folded samples, one at a time and in order of step, node and series.
using SampleObserver = std::function<void(const SeriesRef&, const Samples&)>;

/// Cleans these series on several threads and shows them to the observer in the list's order.
void for_each_cleaned(std::span<const SeriesRef> series, Repeats repeats, const Context& context,
                      const SampleObserver& observer);

/// Reads some rows of one series; for many series, scan() is quicker. Throws Error.
RawTable read_rows(const Node& node, const Series& series, RowRange rows, Diagnostics& diagnostics);

}  // namespace sextant::profile
