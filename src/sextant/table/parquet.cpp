#include "sextant/table/parquet.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/table/parquet_file.hpp"

namespace sextant::table {
namespace {

struct LoadedPlugin {
    const plugin::Parquet* parquet = nullptr;
    std::string failure;
};

/// This code is in its lib/libsextant.so, or its libexec/sextant/sextant-main.
std::filesystem::path installation_prefix() {
    Dl_info unused{};
    link_map* object = nullptr;
    ::dladdr1(plugin::entry_name, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    const bool is_library = object != nullptr && *object->l_name != '\0';
    std::error_code ignored;
    if (is_library) return std::filesystem::canonical(object->l_name, ignored).parent_path().parent_path();
    const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
    return folder.parent_path().parent_path();
}

LoadedPlugin load_plugin() {
    std::error_code ignored;
    const auto path = installation_prefix() / "lib/sextant/parquet.so";
    if (!path.is_absolute() || !std::filesystem::exists(path, ignored)) {
        return {
            .failure =
                "this build cannot write Parquet, or read it: the wheel and the .deb leave it out\n"
                "  Export to FILE.sqlite, print CSV or JSON, or call to_pandas().to_parquet() in Python.\n"
                "  The conda package and the tarball have Parquet, and so has `make install` with\n"
                "  micromamba on PATH."};
    }
    // Never closed: Arrow does not survive being unloaded.
    void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const void* entry = library == nullptr ? nullptr : ::dlsym(library, plugin::entry_name);
    if (entry == nullptr) return {.failure = fmt::format("{}: cannot load: {}", path.string(), ::dlerror())};
    const auto* parquet = static_cast<const plugin::Parquet*>(entry);
    if (std::string_view(parquet->sextant_version) != SEXTANT_VERSION) {
        return {.failure = fmt::format("{}: belongs to Sextant {}, not {}; install again", path.string(),
                                       parquet->sextant_version, SEXTANT_VERSION)};
    }
    return {.parquet = parquet};
}

const LoadedPlugin& loaded_plugin() {
    static const LoadedPlugin loaded = load_plugin();
    return loaded;
}

/// Runs `work`, naming the file in whatever libparquet throws.
template <typename Work>
auto naming_file(const std::string& path, std::string_view action, const Work& work) {
    try {
        return work();
    } catch (const Error&) {
        throw;
    } catch (const std::exception& failure) {
        throw Error(fmt::format("{}: cannot {}: {}", path, action, failure.what()));
    }
}

class ParquetWriter final : public Writer {
public:
    ParquetWriter(Output& output, const Schema& schema) : file_(output, schema), rows_(schema) {}

    void append(const Batch& batch, std::string_view /*encoded*/) override {
        rows_.clear();
        rows_.append(batch);
        file_.write(rows_);
    }
    void finish() override { file_.finish(); }

private:
    ParquetOutput file_;
    PackedRows rows_;
};

}  // namespace

void require_parquet() {
    if (loaded_plugin().parquet == nullptr) throw Error(loaded_plugin().failure);
}

std::optional<std::string> parquet_version() {
    if (loaded_plugin().parquet == nullptr) return std::nullopt;
    return loaded_plugin().parquet->library_version;
}

std::unique_ptr<Writer> make_parquet_writer(Output& output, const Schema& schema) {
    return std::make_unique<ParquetWriter>(output, schema);
}

ParquetOutput::ParquetOutput(Output& output, const Schema& schema, plugin::Integers integers)
    : name_(output.name()) {
    require_parquet();
    file_ = naming_file(name_, "write", [&] {
        return loaded_plugin().parquet->create(schema, integers,
                                               [&output](std::string_view bytes) { output.write(bytes); });
    });
}

void ParquetOutput::write(PackedRows& rows) {
    if (rows.rows() == 0) return;
    rows.repair_texts();
    naming_file(name_, "write", [&] { file_->write(rows.columns); });
}

void ParquetOutput::finish() {
    naming_file(name_, "write", [&] { file_->finish(); });
}

ParquetInput::ParquetInput(std::string path) : path_(std::move(path)) {
    require_parquet();
    file_ = naming_file(path_, "read", [&] { return loaded_plugin().parquet->open(path_); });
}

std::optional<plugin::Extent> ParquetInput::extent_of(const std::string& column) const {
    return naming_file(path_, "read", [&] { return file_->extent_of(column); });
}

ReadRows ParquetInput::select(const Schema& schema) const {
    const std::shared_ptr cursor = naming_file(path_, "read", [&] { return file_->select(schema); });
    return [cursor, path = path_](std::int64_t first, std::int64_t count, PackedRows& rows) {
        naming_file(path, "read", [&] { cursor->read(first, count, rows.columns); });
    };
}

void ParquetInput::read(const Schema& schema, const TakeRows& take) const {
    // What is made of them should stay in the CPU's cache from one column to the next.
    constexpr std::int64_t rows_at_once = 1024;
    const ReadRows read_rows = select(schema);
    PackedRows some(schema);
    for (std::int64_t first = 0; first < rows(); first += rows_at_once) {
        some.clear();
        read_rows(first, std::min(rows_at_once, rows() - first), some);
        take(some);
    }
}

void ParquetInput::read_where(const Schema& by, const MarkRows& mark, const Schema& schema,
                              const TakeRows& take) const {
    const ReadRows read_rows = select(schema);
    PackedRows chosen(schema);
    std::vector<bool> marks;
    std::int64_t first = 0;
    read(by, [&](const PackedRows& some) {
        marks.assign(some.rows(), false);
        mark(some, marks);
        if (std::find(marks.begin(), marks.end(), true) != marks.end()) {
            chosen.clear();
            read_rows(first, std::ssize(marks), chosen);
            chosen.keep(marks);
            take(chosen);
        }
        first += std::ssize(marks);
    });
}

}  // namespace sextant::table
