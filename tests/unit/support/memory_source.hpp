#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "sextant/model/source.hpp"

namespace sextant::testing {

using Rows = std::vector<std::vector<double>>;

/// A source that records nothing wrongly, and knows no file format.
class MemorySource : public profile::Source {
public:
    MemorySource() : Source("memory") {}

    /// A row is the time since the step began, the Unix time, and then a value for each field.
    profile::Series add(profile::SeriesKind kind, std::vector<profile::Label> labels,
                        profile::FieldList fields, Rows rows) {
        fields.insert(fields.begin(), {profile::field_for("elapsed_s"), profile::field_for("epoch_s")});
        tables_.push_back(std::move(rows));
        return {.kind = kind,
                .labels = std::move(labels),
                .fields = std::make_shared<const profile::FieldList>(std::move(fields)),
                .rows = tables_.back().size(),
                .table = tables_.size() - 1};
    }

    [[nodiscard]] std::unique_ptr<profile::SeriesReader> open(Diagnostics& /*diagnostics*/) const override {
        return std::make_unique<Reader>(tables_);
    }

private:
    class Reader final : public profile::SeriesReader {
    public:
        explicit Reader(const std::vector<Rows>& tables) : tables_(tables) {}

        void read(std::span<const profile::RowsWanted> wanted) override {
            for (const auto& [series, table, range] : wanted) {
                const Rows& rows = tables_[series->table];
                const std::size_t first = std::min(range.first, rows.size());
                table->width = series->fields->size();
                table->cells.resize(8 * table->width * std::min(range.count, rows.size() - first));
                for (std::size_t row = 0; row < table->rows(); ++row) {
                    for (std::size_t field = 0; field < table->width; ++field)
                        table->set(row, field, rows[first + row].at(field));
                }
            }
        }

    private:
        const std::vector<Rows>& tables_;
    };

    std::vector<Rows> tables_;
};

}  // namespace sextant::testing
