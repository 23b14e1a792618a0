#include "sextant/input/inputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/slurm_profile/file_names.hpp"
#include "sextant/input/recognise.hpp"
#include "sextant/input/walk.hpp"

namespace sextant::input {

void Inputs::add(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        given.push_back(path);
        if (path != "-" && ::access(path.c_str(), F_OK) != 0) throw_system_error(path, "open");
        if (path == "-" || !is_folder(path)) {
            (is_for_profile_reader(path) ? profiles : others).push_back({path, true});
            continue;
        }
        Walk found = walk(path);
        skipped.insert(skipped.end(), found.skipped.begin(), found.skipped.end());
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
}

}  // namespace sextant::input
