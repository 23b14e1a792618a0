#include "sextant/datafile/walk.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/datafile/address_set.hpp"
#include "sextant/datafile/examine.hpp"
#include "sextant/datafile/graphs.hpp"

namespace sextant::datafile {
namespace {

/// Goes down one level at a time. Threads examine objects; the results are added in order, so that the
/// shallowest link, and of those the first by name, owns an object whatever the number of threads.
class Walk {
public:
    Walk(LinkedFiles& files, const StatRequest& request) : files_(files), request_(request) {}

    FileStats run(unsigned threads) {
        std::vector<OpenFiles> handles;
        handles.reserve(threads);
        for (unsigned i = 0; i < threads; ++i) handles.push_back(files_.handles().clone());
        const Located root = files_.root();
        stats_.path = root.file->path;
        first_visit(root.file, root.object.address);
        next_level_.push_back({root, 0});
        while (!next_level_.empty()) examine_level(std::exchange(next_level_, {}), handles);
        finish();
        return std::move(stats_);
    }

private:
    struct Pending {
        Located place;
        std::size_t parent;
    };
    struct Wasted {
        ChunkAdvice advice;
        std::uint64_t example_bytes = 0;
    };

    void examine_level(const std::vector<Pending>& level, std::vector<OpenFiles>& handles) {
        const std::size_t slice = std::clamp<std::size_t>(level.size() / 16, 1, 1024);
        std::vector<std::vector<Examined>> results(handles.size());
        const auto produce = [&](std::size_t index, unsigned worker) {
            results[worker].clear();
            for (std::size_t i = index * slice; i < std::min(level.size(), (index + 1) * slice); ++i) {
                const Located& place = level[i].place;
                results[worker].push_back(
                    examine(handles[worker][place.file], place.object, request_.list_datasets));
            }
        };
        const auto consume = [&](std::size_t index, unsigned worker) {
            const Pending* pending = &level[index * slice];
            for (Examined& examined : results[worker]) add(examined, *pending++);
            progress_.advance(results[worker].size());
        };
        parallel_ordered((level.size() + slice - 1) / slice, static_cast<unsigned>(handles.size()), produce,
                         consume);
    }

    bool first_visit(const LinkedFile* file, std::uint64_t address) {
        if (seen_.size() <= file->index) seen_.resize(file->index + 1);
        if (seen_[file->index].insert(address)) return true;
        ++stats_.links.repeated;
        return false;
    }

    void add(Examined& examined, const Pending& pending) {
        const bool is_group = examined.kind == hdf5::ObjectKind::group && examined.failure.empty();
        if (stats_.groups.empty() && !is_group) {
            throw Error(examined.failure.empty() ? stats_.path + ": /: is not a group" : examined.failure);
        }
        if (is_group) {
            add_group(examined, pending);
        } else {
            add_leaf(examined, *pending.place.file, pending.parent,
                     [&] { return pending.place.object.path; });
        }
    }

    void add_group(Examined& examined, const Pending& pending) {
        const Located& place = pending.place;
        const std::size_t group = stats_.groups.size();
        stats_.groups.push_back({.name = std::string(place.object.name()), .parent = pending.parent});
        if (examined.graph) {
            graphs_.all.push_back(std::move(*examined.graph));
            graphs_.root_groups = graphs_.root_groups || (group != 0 && pending.parent == 0);
        }
        for (std::size_t i = 0; i < examined.links.size(); ++i) {
            const hdf5::Link& link = examined.links[i];
            Examined* member = examined.members.empty() ? nullptr : &examined.members[i];
            if (member == nullptr || member->kind == hdf5::ObjectKind::group) {
                queue_link(place, link, group);
            } else if (first_visit(place.file, link.address)) {
                add_leaf(*member, *place.file, group, [&] { return place.object.path_of(link.name); });
            }
        }
    }

    void queue_link(const Located& place, const hdf5::Link& link, std::size_t group) {
        if (link.kind == hdf5::LinkKind::soft) ++stats_.links.soft;
        if (link.kind == hdf5::LinkKind::external) ++stats_.links.external;
        try {
            Located target = files_.follow(place, link);
            // What a soft link names has a hard link too, by which it is counted.
            if (link.kind == hdf5::LinkKind::soft || !first_visit(target.file, target.object.address)) return;
            next_level_.push_back({std::move(target), group});
        } catch (const Error& error) {
            ++stats_.links.missing;
            const std::string path = place.object.path_of(link.name);
            stats_.findings.push_back({.code = "missing_link",
                                       .path = path,
                                       .message = fmt::format("{}: {}: cannot follow the link: {}",
                                                              stats_.path, path, error.what())});
        }
    }

    /// Few datasets ever need their path, so it is made on demand.
    template <typename MakePath>
    void add_leaf(Examined& examined, const LinkedFile& file, std::size_t group, const MakePath& path) {
        const Sizes& sizes = examined.sizes;
        if (sizes.logical_bytes > INT64_MAX - total_.logical_bytes ||
            sizes.stored_bytes > INT64_MAX - total_.stored_bytes) {
            examined.failure =
                fmt::format("{}: {}: its declared size takes the total past 8 EiB", stats_.path, path());
        }
        if (!examined.failure.empty()) {
            stats_.findings.push_back({.code = "unreadable", .path = path(), .message = examined.failure});
            return;
        }
        if (examined.kind == hdf5::ObjectKind::named_type) {
            ++stats_.named_types;
            return;
        }
        if (!examined.text_failure.empty()) {
            stats_.findings.push_back(
                {.code = "unreadable", .path = path(), .message = examined.text_failure});
        }
        if (!examined.sources.empty()) check_sources(examined.sources, file, path());
        total_ += sizes;
        stats_.groups[group].sizes += sizes;
        stats_.strings += examined.strings;
        stats_.text_bytes += examined.text_bytes;
        if (examined.graph) graphs_.all.push_back(std::move(*examined.graph));
        if (examined.listing) stats_.datasets.emplace_back(std::move(*examined.listing)).group = group;
        if (examined.waste) {
            Wasted& wasted = wasted_[*examined.waste];
            if (wasted.advice.datasets == 0) wasted.advice = advice_on(*examined.waste);
            if (++wasted.advice.datasets == 1 || sizes.logical_bytes > wasted.example_bytes) {
                wasted.advice.example = path();
                wasted.example_bytes = sizes.logical_bytes;
            }
        }
        if (sizes.logical_bytes > size_to_beat_) add_candidate({path(), sizes});
    }

    /// libhdf5 reads a missing source of a virtual dataset as fill values, with no error.
    void check_sources(const std::vector<hdf5::ValueSource>& sources, const LinkedFile& file,
                       const std::string& path) {
        constexpr std::size_t max_named = 10;
        if (!source_files_ || source_files_->root().file->path != file.path)
            source_files_.emplace(file.path, files_.diagnostics());
        std::uint64_t missing = 0;
        std::vector<std::string> causes;
        for (const hdf5::ValueSource& source : sources) {
            try {
                source_files_->require_source(source);
            } catch (const Error& error) {
                if (++missing <= max_named) causes.emplace_back(error.what());
            }
        }
        if (missing == 0) return;
        causes.erase(std::unique(causes.begin(), causes.end()), causes.end());
        if (missing > max_named) causes.push_back(fmt::format("and {} more", missing - max_named));
        stats_.findings.push_back({.code = "missing_source",
                                   .path = path,
                                   .count = missing,
                                   .message = fmt::format("{}: {}: values are missing: {}", stats_.path, path,
                                                          fmt::join(causes, "; "))});
    }

    void add_candidate(NamedSizes dataset) {
        stats_.largest_datasets.push_back(std::move(dataset));
        if (stats_.largest_datasets.size() > 2 * request_.top) keep_largest_datasets();
    }

    void keep_largest_datasets() {
        std::vector<NamedSizes>& largest = stats_.largest_datasets;
        std::stable_sort(largest.begin(), largest.end(),
                         [](const NamedSizes& first, const NamedSizes& second) {
                             return first.sizes.logical_bytes > second.sizes.logical_bytes;
                         });
        if (largest.size() <= request_.top) return;
        size_to_beat_ = largest[request_.top].sizes.logical_bytes;
        largest.resize(request_.top);
    }

    void total_groups() {
        std::vector<GroupInfo>& groups = stats_.groups;
        for (std::size_t i = groups.size() - 1; i > 0; --i) groups[groups[i].parent].sizes += groups[i].sizes;
        std::vector<std::uint64_t> bytes;
        for (std::size_t i = 1; i < groups.size() && groups[i].parent == 0; ++i)
            bytes.push_back(groups[i].sizes.logical_bytes);
        for (const std::size_t i : largest_indexes(bytes, request_.top)) {
            stats_.largest_groups.push_back({stats_.group_path(i + 1), groups[i + 1].sizes});
        }
        stats_.group_bytes = Distribution(std::move(bytes));
    }

    void finish() {
        total_groups();
        keep_largest_datasets();
        std::sort(
            stats_.datasets.begin(), stats_.datasets.end(),
            [](const DatasetInfo& first, const DatasetInfo& second) { return first.path < second.path; });
        for (auto& entry : wasted_) stats_.advice.push_back(std::move(entry.second.advice));
        stats_.file_bytes = files_.all().front().size;
        for (const LinkedFile& file : files_.all()) {
            if (file.index == 0) continue;
            stats_.linked_files.push_back(file.path);
            stats_.linked_file_bytes += file.size;
        }
        if (graphs_.all.empty()) return;
        summarise_graphs(graphs_, request_.top);
        stats_.graphs = std::move(graphs_);
    }

    LinkedFiles& files_;
    std::optional<LinkedFiles> source_files_;  ///< Apart from `files_`, as their sizes are not counted.
    const StatRequest& request_;
    FileStats stats_;
    Sizes total_;
    Graphs graphs_;
    std::map<ChunkWaste, Wasted> wasted_;
    std::uint64_t size_to_beat_ = 0;
    std::vector<Pending> next_level_;
    std::vector<AddressSet> seen_;  ///< For each file.
    Progress progress_{"Reading objects", 0};
};

}  // namespace

FileStats walk(LinkedFiles& files, const StatRequest& request, unsigned threads) {
    return Walk(files, request).run(std::max(threads, 1U));
}

}  // namespace sextant::datafile
