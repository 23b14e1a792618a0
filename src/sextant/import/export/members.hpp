#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sextant/model/job.hpp"
#include "sextant/table/packed.hpp"

// Every member of a run and of a step, as a column. tests/commands/test_export_model.py fails for one that
// model/job.hpp has and members.cpp lacks.
namespace sextant::exports {

template <typename Owner>
struct Member {
    table::Column column;
    void (*write)(std::span<const Owner* const> owners, table::PackedColumn& column);
    /// `owners` has one for each row, as first constructed.
    void (*read)(const table::PackedColumn& column, Owner* owners, accounting::TextPool& pool);
    /// Null for one that says nothing about the job.
    std::uint64_t (*hash)(const Owner& owner);
};

const std::vector<Member<accounting::Run>>& run_members();
const std::vector<Member<accounting::Step>>& step_members();

/// The inverse of source_name().
accounting::MemorySource memory_source_named(std::string_view name);

/// These two have job_key, then the number of the run from 1, then the members.
const table::Schema& run_schema();
const table::Schema& run_step_schema();

struct KeyedJob {
    std::string_view key;
    accounting::Job job;
};

/// The jobs must not have been through join_sizes(): what is stored is what was recorded.
void add_runs(std::span<const KeyedJob> jobs, table::PackedRows& runs, table::PackedRows& steps);

/// Equal for jobs that would be stored alike. It is not stored itself.
std::uint64_t fingerprint_of(const accounting::Job& job);

}  // namespace sextant::exports
