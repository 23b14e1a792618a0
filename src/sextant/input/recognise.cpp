#include "sextant/input/recognise.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <ranges>

#include "sextant/base/error.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/hdf5/file.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/import/nextflow/reader.hpp"
#include "sextant/import/recording/identity.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/snakemake/reader.hpp"

namespace sextant::input {
namespace {

constexpr std::string_view sqlite_signature = "SQLite format 3";

/// Slurm's come last, as --columns makes one of them accept any text.
template <typename Fits>
const accounting::Format* first_format_that(Fits fits) {
    for (const accounting::Format* format : {&accounting::nextflow_format, &accounting::snakemake_format}) {
        if (fits(*format)) return format;
    }
    for (const accounting::Scheduler* scheduler : accounting::all_schedulers | std::views::reverse) {
        for (const accounting::Format* format : scheduler->formats) {
            if (fits(*format)) return format;
        }
    }
    return nullptr;
}

}  // namespace

const accounting::Format* records_format_of(std::string_view head, const accounting::ReadOptions& options) {
    return first_format_that(
        [&](const accounting::Format& format) { return format.recognises(head, options); });
}

const accounting::Format* records_format_at_end_of(const std::string& path) {
    // A report quotes the job's script.
    constexpr std::streamoff tail_size = std::streamoff{1} << 18U;
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    file.seekg(std::max<std::streamoff>(0, std::streamoff(file.tellg()) - tail_size));
    std::string tail(tail_size, '\0');
    tail.resize(file.read(tail.data(), tail_size).gcount());
    return first_format_that([&](const accounting::Format& format) {
        return format.may_follow_text && format.recognises(tail, {});
    });
}

bool starts_as_hdf5(std::string_view head) {
    return head.starts_with("\x89HDF\r\n");
}

Kind kind_of_file(const std::string& path) {
    if (path == "-" || !is_file(path)) return Kind::other;
    try {
        if (hdf5::is_hdf5_file(path)) return Kind::hdf5;
        InputStream input(path);
        const std::string_view head = input.peek(head_size);
        if (starts_as_hdf5(head)) return Kind::hdf5;
        if (head.starts_with(sqlite_signature)) return Kind::sqlite;
        if (head.starts_with("PAR1")) return Kind::parquet;
        return records_format_of(head, {}) != nullptr ? Kind::job_records : Kind::other;
    } catch (const Error&) {
        return Kind::other;
    }
}

bool is_export(const std::string& path) {
    if (is_file(path) && !path.ends_with(".parquet")) {
        std::array<char, sqlite_signature.size()> head{};
        std::ifstream(path, std::ios::binary).read(head.data(), head.size());
        return std::string_view(head.data(), head.size()) == sqlite_signature;
    }
    if (path == "-" || exports::is_export_folder(path)) return path != "-";
    std::error_code ignored;
    const std::filesystem::path whole = std::filesystem::canonical(path, ignored);
    for (const exports::Table table : exports::job_tables) {
        // TABLE, TABLE/MONTH or TABLE/MONTH/PART.
        for (const auto& place : {whole, whole.parent_path(), whole.parent_path().parent_path()}) {
            if (place.filename() != name_of(table) || !exports::is_export_folder(place.parent_path()))
                continue;
            throw UsageError(
                fmt::format("{}: is part of an export; name all of it, {}, and choose months with "
                            "--since and --until",
                            path, place.parent_path().string()));
        }
    }
    return false;
}

bool is_for_profile_reader(const std::string& path) {
    const Kind kind = kind_of_file(path);
    if (kind != Kind::other || !is_file(path)) return kind == Kind::hdf5;
    return path.ends_with(".h5") || recording::is_journal(unpacked_name(path));
}

bool is_id(std::string_view word) {
    return accounting::parse_job_id(word) || recording::is_local_run_id(word);
}

std::string unpacked_name(const std::string& path) {
    const bool packed = path.ends_with(".gz") || path.ends_with(".zst") || path.ends_with(".xz");
    return packed ? path.substr(0, path.rfind('.')) : path;
}

}  // namespace sextant::input
