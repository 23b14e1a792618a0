#include "sextant/table/parquet.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <filesystem>

#include "sextant/base/error.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/table/parquet_plugin.hpp"

namespace sextant::table {
namespace {

struct LoadedPlugin {
    const plugin::Parquet* parquet = nullptr;
    std::string failure;
};

/// The file that holds this code: bin/sextant or lib/libsextant.so.
std::filesystem::path own_binary() {
    Dl_info unused{};
    link_map* object = nullptr;
    ::dladdr1(plugin::entry_name, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    const bool is_library = object != nullptr && *object->l_name != '\0';
    std::error_code ignored;
    return is_library ? std::filesystem::canonical(object->l_name, ignored)
                      : std::filesystem::read_symlink("/proc/self/exe", ignored);
}

LoadedPlugin load_plugin() {
    std::error_code ignored;
    const auto path = own_binary().parent_path().parent_path() / "lib/sextant/parquet.so";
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

void clear_values(plugin::Values& values) {
    values.known.clear();
    values.integers.clear();
    values.reals.clear();
    values.bytes.clear();
    values.text_ends.clear();
}

void pack_column(const ColumnData& column, plugin::Values& values) {
    clear_values(values);
    for (std::size_t row = 0; row < column.size(); ++row) {
        values.known.push_back(column.known(row) ? 1 : 0);
        if (!column.known(row)) continue;
        if (column.type() == Type::text) {
            const std::string_view text = column.text(row);
            const bool ascii =
                std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; });
            // Readers refuse a whole file over one string that is not UTF-8.
            values.bytes += ascii ? text : std::string_view(valid_utf8(text));
            values.text_ends.push_back(values.bytes.size());
        } else if (column.type() == Type::real) {
            values.reals.push_back(column.real(row));
        } else {
            values.integers.push_back(column.integer(row));
        }
    }
}

void unpack_column(const plugin::Values& values, ColumnData& column) {
    std::size_t next = 0;
    for (const std::int16_t known : values.known) {
        if (known != 1) {
            column.push_unknown();
            continue;
        }
        if (column.type() == Type::text) {
            const std::size_t start = next == 0 ? 0 : values.text_ends.at(next - 1);
            column.push_text(std::string_view(values.bytes).substr(start, values.text_ends.at(next) - start));
        } else if (column.type() == Type::real) {
            column.push_real(values.reals.at(next));
        } else {
            column.push_integer(values.integers.at(next));
        }
        ++next;
    }
}

class ParquetWriter final : public Writer {
public:
    ParquetWriter(Output& output, const Schema& schema) : name_(output.name()), columns_(schema.size()) {
        file_ = naming_file(name_, "write", [&] {
            return loaded_plugin().parquet->create(
                schema, [&output](std::string_view bytes) { output.write(bytes); });
        });
    }

    void append(const Batch& batch, std::string_view /*encoded*/) override {
        if (batch.rows() == 0) return;
        for (std::size_t index = 0; index < batch.width(); ++index)
            pack_column(batch.column(index), columns_[index]);
        naming_file(name_, "write", [&] { file_->write(columns_); });
    }

    void finish() override {
        naming_file(name_, "write", [&] { file_->finish(); });
    }

private:
    std::string name_;
    std::vector<plugin::Values> columns_;
    std::unique_ptr<plugin::FileWriter> file_;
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
    require_parquet();
    return std::make_unique<ParquetWriter>(output, schema);
}

std::vector<std::string> parquet_column_names(const std::string& path) {
    require_parquet();
    return naming_file(path, "read", [&] { return loaded_plugin().parquet->column_names(path); });
}

void read_parquet(const std::string& path, const Schema& schema,
                  const std::function<void(const Batch&)>& take) {
    require_parquet();
    const auto file = naming_file(path, "read", [&] { return loaded_plugin().parquet->open(schema, path); });
    std::vector<plugin::Values> columns(schema.size());
    Batch batch(schema);
    const auto read_batch = [&] {
        if (!file->read(rows_per_batch, columns)) return false;
        batch.clear();
        for (std::size_t index = 0; index < columns.size(); ++index) {
            unpack_column(columns[index], batch.column(index));
            clear_values(columns[index]);
        }
        return true;
    };
    while (naming_file(path, "read", read_batch)) take(batch);
}

}  // namespace sextant::table
