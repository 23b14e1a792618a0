#include "sextant/import/export/lake.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_map>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/parallel/loops.hpp"

namespace sextant::exports {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> children_of(const fs::path& folder) {
    std::vector<fs::path> children;
    std::error_code failure;
    for (fs::directory_iterator at(folder, failure), end; !failure && at != end; at.increment(failure))
        children.push_back(at->path());
    if (failure && failure != std::errc::no_such_file_or_directory)
        throw Error(fmt::format("{}: cannot list: {}", folder.string(), failure.message()));
    return children;
}

/// Nothing unless it is the name of a part.
std::optional<std::uint32_t> position_in(std::string_view part) {
    constexpr std::string_view prefix = "/part-";
    constexpr std::size_t digits = 8;
    if (!part.starts_with("month=")) return std::nullopt;
    part.remove_prefix(std::min(part.find('/'), part.size()));
    if (!part.starts_with(prefix) || part.size() != prefix.size() + (2 * digits) + 1 || part.rfind('/') != 0)
        return std::nullopt;
    std::uint32_t position = 0;
    const char* first = part.data() + prefix.size();
    if (std::from_chars(first, first + digits, position, 16).ptr != first + digits) return std::nullopt;
    return position;
}

Part describe_part(const std::string& name, const table::ParquetInput& ledger) {
    Part part{.name = name, .jobs = ledger.rows()};
    if (const auto numbers = ledger.extent_of("job_number"), raw_ids = ledger.extent_of("raw_id");
        numbers && raw_ids) {
        part.lowest_number = std::min(numbers->lowest, raw_ids->lowest);
        part.highest_number = std::max(numbers->highest, raw_ids->highest);
    }
    if (const auto first = ledger.extent_of("first"); first && !first->has_unknown)
        part.first = first->lowest;
    if (const auto last = ledger.extent_of("last"); last && !last->has_unknown) part.last = last->highest;
    if (const auto judged = ledger.extent_of("judged_by"))
        part.needs_renewal = judged->lowest == must_be_renewed;
    return part;
}

class LakeReader final : public ExportReader {
public:
    LakeReader(const std::string& path, LakeLock::Role role) : ExportReader(path), folder_(path) {
        if (role == LakeLock::Role::reader) lock_.emplace(folder_.lock(), role);
        unfinished_ = folder_.unfinished_commits();
        check_schema_version(path, folder_.version());
        if (lock_) at_first_ = list_parts();
    }

    std::vector<Part> parts(unsigned threads) override {
        const Listing listed = list_parts();
        std::vector<Part> parts;
        parts.reserve(listed.size());
        for (const auto& [name, version] : listed) parts.push_back({name});
        parallel_for(parts.size(), threads, [&](std::size_t index, unsigned /*worker*/) {
            Part& part = parts[index];
            const auto known = described_.find(part.name);
            if (known != described_.end() && known->second.first == listed.at(part.name)) {
                part = known->second.second;
            } else if (const auto ledger = open(Table::ledger, part.name)) {
                part = describe_part(part.name, *ledger);
            }
        });
        for (const Part& part : parts) described_[part.name] = {listed.at(part.name), part};
        return parts;
    }

    Entries find(const JobNumbers& numbers, unsigned threads) override {
        Entries entries;
        // Meanwhile another shard may move a job to a new part.
        for (std::set<std::string> searched;;) {
            std::vector<Part> likely = parts(threads);
            std::erase_if(likely, [&](const Part& part) {
                return !searched.insert(part.name).second ||
                       !numbers.has_any(part.lowest_number, part.highest_number);
            });
            if (likely.empty()) return entries;
            std::vector<Entries> found(likely.size());
            parallel_for(likely.size(), threads, [&](std::size_t index, unsigned /*worker*/) {
                found[index] = find_in(likely[index].name, numbers);
            });
            for (Entries& some : found) std::ranges::move(some, std::back_inserter(entries));
        }
    }

    bool read(const std::string& part, Table table, const table::Schema& schema, const Keys* keys,
              const table::TakeRows& take) override {
        const auto file = open(table, part);
        if (!file) return false;
        if (keys == nullptr) {
            file->read(schema, take);
            return true;
        }
        const auto mark = [&](const table::PackedRows& rows, std::vector<bool>& marks) {
            const table::PackedColumn& stored = rows.columns.front();
            stored.for_each_known(
                [&](std::size_t row, std::size_t value) { marks[row] = keys->contains(stored.text(value)); });
        };
        file->read_where({key_column()}, mark, schema, take);
        return true;
    }

    JobSamples samples_of(const Entry& entry) override {
        const std::lock_guard lock(mutex_);
        const FileVersion version = version_of(Table::samples, entry.part);
        if (sampled_.part != entry.part || sampled_.version != version) sampled_ = index_samples(entry.part);
        sampled_.version = version;
        const auto found = sampled_.rows.find(entry.key);
        if (found == sampled_.rows.end()) return {};
        const auto select = [file = sampled_.file.value(),
                             offset = found->second.first](const table::Schema& schema) {
            return [read = file.select(schema), offset](std::int64_t first, std::int64_t count,
                                                        table::PackedRows& rows) {
                read(offset + first, count, rows);
            };
        };
        return {found->second.second, select};
    }

    bool may_have_samples(const std::string& part) override {
        const auto samples = open(Table::samples, part);
        return samples && samples->rows() > 0;
    }

    bool predates_runs(const std::string& part) override {
        const auto ledger = open(Table::ledger, part);
        return !ledger || !ledger->extent_of("job_number");
    }

    void report_faults(Diagnostics& diagnostics) override {
        const auto is_new = [&](const LakeCommit& commit) {
            return std::ranges::count(unfinished_, commit.id, &LakeCommit::id) == 0;
        };
        // The ledger's files are the last to take their names.
        if (std::ranges::any_of(folder_.unfinished_commits(), is_new) || list_parts() != at_first_)
            throw Error(path() + ": an export changed it while it was read\n  Ask again.");
        for (const PartFile& file : folder_.files_of(Table::jobs)) {
            if (at_first_.contains(file.part) || file.path != folder_.path_of(Table::jobs, file.part))
                continue;
            if (is_removed(file.part) || is_there(folder_.pending_path_of(file.part))) continue;
            if (folder_.unfinished_commits().empty())
                diagnostics.damage(lost_ledger_message(folder_, file.part));
        }
    }

private:
    /// Tells a file from the next of its name.
    using FileVersion = std::tuple<ino_t, off_t, std::time_t, long>;
    using Listing = std::map<std::string, FileVersion>;

    struct SampleIndex {
        std::string part;
        std::optional<table::ParquetInput> file;
        FileVersion version;
        std::unordered_map<std::string, std::pair<std::int64_t, std::int64_t>> rows;  ///< First, and count.
    };

    [[nodiscard]] bool is_removed(const std::string& part) const {
        return std::ranges::any_of(unfinished_, [&](const LakeCommit& commit) {
            return std::ranges::count(commit.removed, part) > 0;
        });
    }

    /// With the versions of their ledgers.
    [[nodiscard]] Listing list_parts() const {
        Listing parts;
        for (const PartFile& file : folder_.files_of(Table::ledger)) {
            if (file.path == folder_.path_of(Table::ledger, file.part)) parts[file.part];
        }
        for (const LakeCommit& commit : unfinished_) {
            for (const std::string& part : commit.written) parts[part];
        }
        std::erase_if(parts, [&](const auto& part) { return is_removed(part.first); });
        for (auto& [part, version] : parts) version = version_of(Table::ledger, part);
        return parts;
    }

    /// The first that exists is the file as it is once the unfinished commits are finished.
    [[nodiscard]] std::vector<fs::path> places_of(Table table, const std::string& part) const {
        std::vector<fs::path> places;
        places.reserve(unfinished_.size() + 1);
        for (const LakeCommit& commit : unfinished_)
            places.push_back(folder_.staged_path_of(table, part, commit));
        places.push_back(folder_.path_of(table, part));
        return places;
    }

    [[nodiscard]] FileVersion version_of(Table table, const std::string& part) const {
        for (const fs::path& place : places_of(table, part)) {
            if (struct stat file{}; ::stat(place.c_str(), &file) == 0)
                return {file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
        }
        return {};
    }

    /// Nothing if it is missing.
    [[nodiscard]] std::optional<table::ParquetInput> open(Table table, const std::string& part) const {
        for (const fs::path& place : places_of(table, part)) {
            try {
                return table::ParquetInput(place);
            } catch (const Error&) {
                if (is_there(place)) throw;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] Entries find_in(const std::string& part, const JobNumbers& numbers) const {
        Entries entries;
        const auto ledger = open(Table::ledger, part);
        if (!ledger) return entries;
        const auto mark = [&](const table::PackedRows& rows, std::vector<bool>& marks) {
            for_each_number(rows, [&](std::size_t row, std::uint32_t number) {
                if (numbers.has(number)) marks[row] = true;
            });
        };
        ledger->read_where(number_columns(), mark, ledger_schema(), [&](const table::PackedRows& rows) {
            for (Entry& entry : entries_in(rows)) {
                entry.part = part;
                entry.owner = position_in(part).value_or(0);
                entries.push_back(std::move(entry));
            }
        });
        return entries;
    }

    [[nodiscard]] SampleIndex index_samples(const std::string& part) const {
        SampleIndex index{part, open(Table::samples, part)};
        if (!index.file) return index;
        std::int64_t first = 0;
        std::string key;
        std::int64_t* count = nullptr;
        index.file->read({key_column()}, [&](const table::PackedRows& rows) {
            const table::PackedColumn& keys = rows.columns.front();
            keys.for_each_known([&](std::size_t row, std::size_t value) {
                if (count == nullptr || keys.text(value) != key) {
                    key = keys.text(value);
                    count = &(index.rows[key] = {first + static_cast<std::int64_t>(row), 0}).second;
                }
                ++*count;
            });
            first += static_cast<std::int64_t>(rows.rows());
        });
        return index;
    }

    LakeFolder folder_;
    std::optional<LakeLock> lock_;
    std::vector<LakeCommit> unfinished_;
    Listing at_first_;
    std::map<std::string, std::pair<FileVersion, Part>> described_;
    std::mutex mutex_;
    SampleIndex sampled_;  ///< Of the part that was last asked for.
};

}  // namespace

std::string LakeCommit::text() const {
    std::string lines;
    for (const std::string& part : written) lines += "+" + part + "\n";
    for (const std::string& part : removed) lines += "-" + part + "\n";
    return lines;
}

fs::path LakeFolder::staged_path_of(Table table, const std::string& part, const LakeCommit& commit) const {
    const fs::path path = path_of(table, part);
    return path.parent_path() / fmt::format(".{}.{}.new", path.stem().string(), commit.id);
}

std::int64_t LakeFolder::version() const {
    std::ifstream file(marker());
    if (!file) throw_system_error(marker().string(), "read");
    std::int64_t version = 0;
    file >> version;
    return version;
}

std::vector<PartFile> LakeFolder::files_of(Table table) const {
    std::vector<PartFile> files;
    for (const fs::path& month : children_of(root_ / name_of(table))) {
        if (!month.filename().string().starts_with("month=")) continue;
        for (const fs::path& path : children_of(month)) {
            std::string stem = path.filename().string();
            stem.erase(0, stem.find_first_not_of('.'));
            const std::string part = month.filename() / stem.substr(0, stem.find('.'));
            if (const auto owner = position_in(part)) files.push_back({path, part, *owner});
        }
    }
    return files;
}

std::vector<LakeCommit> LakeFolder::unfinished_commits() const {
    constexpr std::string_view prefix = "commit-";
    std::vector<LakeCommit> commits;
    for (const fs::path& path : children_of(marker().parent_path())) {
        if (!path.filename().string().starts_with(prefix)) continue;
        std::ifstream file(path);
        if (!file && is_there(path)) throw_system_error(path.string(), "read");
        LakeCommit& commit = commits.emplace_back(LakeCommit{path.filename().string().substr(prefix.size())});
        for (std::string line; std::getline(file, line);) {
            if ((!line.starts_with('+') && !line.starts_with('-')) || !position_in(line.substr(1)))
                throw Error(path.string() + ": is damaged: a line does not name a part");
            (line.starts_with('+') ? commit.written : commit.removed).push_back(line.substr(1));
        }
    }
    return commits;
}

bool is_there(const fs::path& path) {
    std::error_code failure;
    const bool found = fs::exists(path, failure);
    if (failure) throw Error(fmt::format("{}: cannot read: {}", path.string(), failure.message()));
    return found;
}

std::string lost_ledger_message(const LakeFolder& folder, const std::string& part) {
    return folder.path_of(Table::ledger, part).string() +
           ": is missing, so the jobs of that part cannot be found\n"
           "  Restore it, or delete the part's files from every table.";
}

std::shared_ptr<ExportReader> read_lake(const std::string& path, LakeLock::Role role) {
    return std::make_shared<LakeReader>(path, role);
}

}  // namespace sextant::exports
