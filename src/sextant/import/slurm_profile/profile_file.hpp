#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "sextant/hdf5/file.hpp"
#include "sextant/model/source.hpp"

namespace sextant::profile {

/// Where a series lies in its file.
struct StoredTable {
    hdf5::Dataset dataset;
    /// Set by a layout that does not store a series as one table. `dataset` then only names it.
    std::function<void(hdf5::File&, RawTable&)> load;
    /// Lustre fields are otherwise told from running counters by their values.
    bool holds_amounts = false;
};

/// One HDF5 file of Slurm's, in any layout.
class ProfileFile final : public Source {
public:
    ProfileFile(const hdf5::File& file, bool merged)
        : Source(file.path()), identity_(file.identity()), merged_(merged) {}

    /// Numbers the node's series, which have one table each.
    void add(Node& node, std::vector<StoredTable> tables);
    [[nodiscard]] const StoredTable& table_of(const Series& series) const { return tables_[series.table]; }
    [[nodiscard]] bool merged() const { return merged_; }

    [[nodiscard]] std::string place_of(const Series& series) const override {
        return table_of(series).dataset.object.path;
    }
    /// Throws Error if another file has taken its place.
    [[nodiscard]] std::unique_ptr<SeriesReader> open(Diagnostics& diagnostics) const override;
    [[nodiscard]] bool interleaves() const override { return !merged_; }
    [[nodiscard]] std::uint64_t row_bytes(const Series& series) const override;
    void repair_rows(const SeriesRef& where, Samples& samples) const override;
    void repair_cleaned(const SeriesRef& where, Repeats repeats, Samples& samples) const override;

private:
    hdf5::FileIdentity identity_;
    bool merged_;
    std::deque<StoredTable> tables_;
};

}  // namespace sextant::profile
