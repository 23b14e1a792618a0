#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/output.hpp"
#include "sextant/compat/sh5util_options.hpp"
#include "sextant/import/legacy_profile/reader.hpp"
#include "sextant/model/profile.hpp"

// The CSV forms of sh5util. Each -I returns its lines for standard output.
namespace sextant::compat {

// Slurm 15.08 and later. `tables` are in the order of the output.
using Tables = std::vector<profile::SeriesRef>;

/// The fields that all tables have, in the first one's order.
std::vector<std::string> common_fields(const Tables& tables);
void write_extract(const Tables& tables, const Sh5utilOptions& options, const Context& context,
                   Output& output);
std::string write_item(const Tables& tables, const Sh5utilOptions& options, const Context& context,
                       Output& output);

// Slurm 2.6 to 14.11.
struct LegacyStep {
    std::string name;
    std::vector<profile::legacy::Node> nodes;
};

/// The steps, nodes, series and tasks that the options select.
std::vector<LegacyStep> read_legacy_selection(const Sh5utilOptions& options, const Context& context);
void write_legacy_extract(const std::vector<LegacyStep>& steps, const Sh5utilOptions& options,
                          const Zone& zone, Output& output);
std::string write_legacy_item(const std::vector<LegacyStep>& steps, const Sh5utilOptions& options,
                              const Zone& zone, Output& output);

/// The value columns of -I. Steps share the columns whose headings agree, and others are added at the end.
class ItemColumns {
public:
    static constexpr std::size_t unused = ~std::size_t{0};

    /// Takes a heading for each table of the next step.
    void add_step(const std::vector<std::string>& headings);
    /// ",HEADING,HEADING,..."
    [[nodiscard]] const std::string& header() const { return header_; }
    /// For each column, the table of that step which fills it, or `unused`.
    [[nodiscard]] std::vector<std::size_t> tables_of(std::size_t step) const;

private:
    std::map<std::string, std::vector<std::size_t>> columns_by_heading_;
    std::size_t count_ = 0;
    std::string header_;
    std::vector<std::vector<std::size_t>> columns_by_step_;
};

}  // namespace sextant::compat
