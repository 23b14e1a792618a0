#include "sextant/input/inputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/slurm_profile/file_names.hpp"
#include "sextant/input/recognise.hpp"
#include "sextant/input/site_store.hpp"
#include "sextant/input/walk.hpp"

namespace sextant::input {

namespace {

void set_exports_aside(std::vector<FoundFile>& files, std::vector<std::string>& exports) {
    constexpr std::string_view marker = "_sextant/schema_version";
    std::vector<std::string> folders;
    for (const FoundFile& file : files) {
        if (file.path.ends_with(marker))
            folders.push_back(file.path.substr(0, file.path.size() - marker.size()));
    }
    for (const std::string& folder : folders) {
        std::erase_if(files, [&](const FoundFile& file) {
            return file.path.starts_with(folder) && file.path.ends_with(".parquet");
        });
        exports.push_back(folder);
    }
}

}  // namespace

void Inputs::add(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        given.push_back(path);
        if (path != "-" && ::access(path.c_str(), F_OK) != 0) throw_system_error(path, "open");
        if (is_export(path)) {
            others.push_back({path, true, exports::open_export(path)});
            continue;
        }
        if (path == "-" || !is_folder(path)) {
            (is_for_profile_reader(path) ? profiles : others).push_back({path, true});
            continue;
        }
        Walk found = walk(as_named_in_store(path));
        drop_strays_of_store(found);
        skipped.insert(skipped.end(), found.skipped.begin(), found.skipped.end());
        set_exports_aside(found.files, inner_exports);
        const auto earlier_others = std::ssize(others);
        // A folder may hold millions of profiles, so their names must do: none is opened.
        for (FoundFile& file : found.files) {
            const std::string name = unpacked_name(file.path);
            if (!profile::job_in_name(name).empty() || recording::has_journal_name(name)) {
                profiles.push_back({std::move(file.path)});
            } else if (!file.special) {
                others.push_back({std::move(file.path)});
            }
        }
        std::ranges::sort(others.begin() + earlier_others, others.end(), natural_less, &InputFile::path);
    }
}

void Inputs::report_skipped(Diagnostics& diagnostics, bool found_the_job) {
    if (found_the_job && !skipped.empty()) {
        diagnostics.note(
            fmt::format("{} not searched, such as {}", count_of(skipped.size(), "folder"), skipped.front()));
    } else {
        for (const std::string& message : skipped) diagnostics.damage(message);
    }
    skipped.clear();
    for (const std::string& folder : std::exchange(inner_exports, {}))
        diagnostics.note(folder + " is an export, which is read only if it is named");
}

}  // namespace sextant::input
