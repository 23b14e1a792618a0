#pragma once

#include <string>
#include <vector>

#include "sextant/import/records/filter.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::accounting {

struct ReadOptions {
    std::vector<std::string> columns;  ///< Of sacct text without a header.
    std::string delimiter;             ///< Of sacct text; found from the content if empty.
    std::string log_version;           ///< The Slurm release that wrote a text accounting log.
    std::string benchmark_path;        ///< Where the paths of Snakemake benchmarks have "{rule}".
    bool keep_steps = false;           ///< Otherwise steps are only folded into their run.
    bool keep_submission = false;      ///< See Submission.
    bool all_users = false;            ///< Asks a live sacct for everyone's jobs.
    bool sizes_as_recorded = false;    ///< Leaves out join_sizes(), which cannot be undone.
    bool shares_energy = false;        ///< Divides a node's energy among the runs that shared it.
    bool records_only = false;         ///< Leaves out what profiles and recordings measured.
    /// Reads the runs that an export made from recordings. They cannot be merged with another input's.
    bool stored_recordings_are_jobs = false;
    /// The site's JobAcctGatherFrequency, for the runs of `sampled_cluster`; of any, if either is unnamed.
    Maybe<std::uint16_t> sample_interval_s;
    std::string sampled_cluster;
    SiteSettings site_settings;
    /// Texts that the caller does not look at, and that an export may therefore leave unknown.
    std::vector<Text Run::*> unread_texts;
    Filter filter;
};

}  // namespace sextant::accounting
