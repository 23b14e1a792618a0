#include "sextant/store/merge/removal.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/store/merge/source.hpp"

namespace sextant::profile {
namespace {

bool has_any_table(const hdf5::Tree& tree) {
    return !tree.tables.empty() || std::ranges::any_of(tree.groups, has_any_table);
}

void require_complete_copy(const NodeStep& source, const NodeStepContent& content, hdf5::File job,
                           const std::map<std::string, hdf5::Object>& index) {
    if (content.groups.empty())
        throw Error(source.path + ": was merged, but is too large or unusual to compare with its copy");
    if (content.has_more) throw Error(source.path + ": holds more than its node's profile");
    for (const PlacedTree& group : content.groups) {
        const auto found = index.find(group.path());
        const auto copy = found == index.end() ? std::nullopt : hdf5::load_tree(job, found->second);
        if (!copy || !hdf5::contains(*copy, group.tree))
            throw Error(source.path + ": differs from its copy in " + job.path());
    }
}

}  // namespace

std::size_t remove_merged_sources(const std::vector<NodeStep>& sources, const std::string& job_file,
                                  JobLayout layout, const Context& context) {
    hdf5::File job(job_file, context.diagnostics);
    const auto index = index_job_file(job);
    Progress progress("Checking and removing", sources.size());
    std::atomic<std::size_t> removed = 0;
    parallel_for(sources.size(), context.threads, [&](std::size_t at, unsigned) {
        const NodeStep& source = sources[at];
        try {
            MergeSource opened(source.path, context.diagnostics);
            const NodeStepContent content = read_node_step(opened.file(), source, layout, context);
            require_complete_copy(source, content, job.clone(), index);
            if (!opened.is_locked() && !has_any_table(content.groups.front().tree)) {
                throw Error(source.path +
                            ": has no samples, and without file locks its step may still be running");
            }
            opened.remove();
            ++removed;
        } catch (const Error& error) {
            const bool gone = ::access(source.path.c_str(), F_OK) != 0 && errno == ENOENT;
            if (!gone) context.diagnostics.damage(std::string(error.what()) + "; kept");
        }
        progress.advance();
    });
    return removed;
}

}  // namespace sextant::profile
