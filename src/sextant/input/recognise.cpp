#include "sextant/input/recognise.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "sextant/base/error.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/hdf5/file.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/import/jobcomp/reader.hpp"
#include "sextant/import/nextflow/reader.hpp"
#include "sextant/import/recording/identity.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/sacct/json.hpp"
#include "sextant/import/sacct/text.hpp"
#include "sextant/import/snakemake/reader.hpp"
#include "sextant/import/text_log/reader.hpp"

namespace sextant::input {
namespace {

constexpr std::string_view sqlite_signature = "SQLite format 3";

// sacct text comes last, as --columns makes it accept any text.
const std::array records_formats{
    &accounting::sacct_json_format, &accounting::jobcomp_format,   &accounting::text_log_format,
    &accounting::nextflow_format,   &accounting::snakemake_format, &accounting::sacct_text_format,
};

}  // namespace

const accounting::Format* records_format_of(std::string_view head, const accounting::ReadOptions& options) {
    for (const accounting::Format* format : records_formats) {
        if (format->recognises(head, options)) return format;
    }
    return nullptr;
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
