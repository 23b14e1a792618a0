#include "sextant/hdf5/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/hdf5/direct/filters.hpp"
#include "sextant/hdf5/direct/source.hpp"
#include "sextant/hdf5/reader.hpp"

namespace sextant::hdf5 {
namespace {

bool library_is_forced() {
    const char* setting = std::getenv("SEXTANT_HDF5");
    const std::string_view choice = setting != nullptr ? setting : "";
    if (choice.empty() || choice == "auto") return false;
    if (choice == "library") return true;
    throw UsageError(fmt::format("SEXTANT_HDF5 is '{}', but must be 'library' or 'auto'", choice));
}

template <typename Named>
void sort_by_name(std::vector<Named>& items) {
    const auto earlier = [](const Named& first, const Named& second) { return first.name < second.name; };
    if (!std::is_sorted(items.begin(), items.end(), earlier)) std::sort(items.begin(), items.end(), earlier);
}

void require_sound_names(const std::vector<Link>& sorted) {
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        const std::string& name = sorted[i].name;
        if (name.empty() || name.find('/') != std::string::npos)
            throw Damage("a link has an impossible name");
        if (i > 0 && name == sorted[i - 1].name) throw Damage("two links have the same name");
    }
}

template <typename Value>
std::optional<Value> pick_attribute(std::vector<Attribute> attributes, std::string_view name) {
    for (Attribute& attribute : attributes) {
        Value* value = std::get_if<Value>(&attribute.value);
        if (value != nullptr && attribute.name == name) return std::move(*value);
    }
    return std::nullopt;
}

std::optional<Object> follow_path(File& file, Object place, std::string_view path,
                                  unsigned& soft_links_left) {
    if (path.starts_with('/')) place = file.root();
    for (const std::string_view name : split(path, "/")) {
        if (name.empty() || name == ".") continue;
        if (file.kind(place) != ObjectKind::group) return std::nullopt;
        const std::vector<Link> links = file.links(place);
        const auto link =
            std::find_if(links.begin(), links.end(), [&](const Link& each) { return each.name == name; });
        if (link == links.end()) return std::nullopt;
        std::optional<Object> next;
        if (link->kind == LinkKind::hard) {
            next = Object{.address = link->address};
        } else if (link->kind == LinkKind::soft && soft_links_left > 0) {
            next = follow_path(file, place, link->target_path, --soft_links_left);
        }
        if (!next) return std::nullopt;
        place = {next->address, place.path_of(name)};
    }
    return place;
}

}  // namespace

struct File::State {
    std::shared_ptr<const Source> source;
    Diagnostics& diagnostics;
    Backend backend;
    std::unique_ptr<Reader> direct;
    std::unique_ptr<Reader> library;
    std::vector<RowRequest> requests;

    /// Asks the direct reader, and libhdf5 only if that meets something valid that it lacks.
    template <typename Call>
    auto ask(const Object& object, const Call& call) {
        try {
            if (backend != Backend::library) {
                try {
                    if (!direct) direct = make_direct_reader(*source);
                    return call(*direct);
                } catch (const Unsupported& structure) {
                    note_fallback(fmt::format("{}: {}", source->path(), object.path), structure.what());
                }
            }
            if (!library) library = make_library_reader(source->opened_path());
            return call(*library);
        } catch (const Damage& damage) {
            fail(damage.object != nullptr ? *damage.object : object, damage.what(), damage.fault);
        }
    }

    void note_fallback(const std::string& place, std::string_view structure) const {
        if (backend == Backend::direct)
            throw Error(fmt::format("{}: only libhdf5 reads {}", place, structure));
        diagnostics.once(Diagnostics::Level::detail, fmt::format("hdf5: {}", structure),
                         fmt::format("{}: read through libhdf5, as it has {}", place, structure));
    }

    [[noreturn]] void fail(const Object& object, std::string_view cause, Fault fault = Fault::damaged) const {
        throw FileError(fault, fmt::format("{}: {}: {}", source->path(), object.path, cause));
    }

    /// A few damaged bytes can declare petabytes, which nobody should allocate or loop over.
    void require_plausible_size(const Dataset& dataset) const {
        constexpr std::uint64_t unwritten_allowance = 16 << 20;
        const std::uint64_t bytes = dataset.logical_bytes();
        if (bytes <= unwritten_allowance ||
            (bytes - unwritten_allowance) / max_deflate_ratio <= source->file_size())
            return;
        fail(dataset.object, fmt::format("declares {} of values, more than a file of {} can hold",
                                         format_bytes(static_cast<double>(bytes)),
                                         format_bytes(static_cast<double>(source->file_size()))));
    }
};

File::File(const std::string& path, Diagnostics& diagnostics, const OpenOptions& options) {
    const bool forced = options.backend == Backend::automatic && library_is_forced();
    try {
        state_ = std::make_unique<State>(
            State{std::make_shared<const Source>(path, options.ignore_lock, options.open_as), diagnostics,
                  options.backend});
    } catch (const Damage& damage) {
        throw FileError(damage.fault, fmt::format("{}: {}", path, damage.what()));
    }
    if (forced) {
        state_->backend = Backend::library;
        diagnostics.once(Diagnostics::Level::detail, "hdf5: forced",
                         "HDF5 is read through libhdf5, as SEXTANT_HDF5=library");
    } else if (const char* obstacle = state_->source->obstacle()) {
        state_->note_fallback(path, obstacle);
        state_->backend = Backend::library;
    } else if (options.backend != Backend::library) {
        diagnostics.once(Diagnostics::Level::detail, "hdf5: direct", "HDF5 is read by the direct reader");
    }
}

File::File(std::unique_ptr<State> state) : state_(std::move(state)) {}
File::File(File&& other) noexcept = default;
File& File::operator=(File&& other) noexcept = default;
File::~File() = default;

File File::clone() const {
    return File(std::make_unique<State>(State{state_->source, state_->diagnostics, state_->backend}));
}

const std::string& File::path() const {
    return state_->source->path();
}
std::uint64_t File::size() const {
    return state_->source->file_size();
}
FileIdentity File::identity() const {
    return state_->source->identity();
}
Object File::root() const {
    return {state_->source->root(), "/"};
}

ObjectKind File::kind(const Object& object) {
    return state_->ask(object, [&](Reader& reader) { return reader.kind(object); });
}

std::vector<Link> File::links(const Object& group) {
    return state_->ask(group, [&](Reader& reader) {
        std::vector<Link> links = reader.links(group);
        sort_by_name(links);
        require_sound_names(links);
        return links;
    });
}

std::vector<Object> File::children(const Object& group) {
    const std::vector<Link> all = links(group);
    std::vector<Object> objects;
    objects.reserve(all.size());
    for (const Link& link : all) {
        if (link.kind == LinkKind::hard) objects.push_back({link.address, group.path_of(link.name)});
    }
    return objects;
}

std::vector<Object> File::children_at(const Object& group, std::string_view path) {
    const auto found = find(group, path);
    return found ? children(*found) : std::vector<Object>();
}

std::optional<Object> File::find(const Object& group, std::string_view path) {
    unsigned soft_links_left = 16;  // As in libhdf5; it ends cycles.
    return follow_path(*this, group, path, soft_links_left);
}

std::vector<Attribute> File::attributes(const Object& object) {
    std::vector<Attribute> all =
        state_->ask(object, [&](Reader& reader) { return reader.attributes(object); });
    sort_by_name(all);
    return all;
}

std::optional<std::int64_t> File::integer_attribute(const Object& object, std::string_view name) {
    return pick_attribute<std::int64_t>(attributes(object), name);
}

std::optional<std::string> File::string_attribute(const Object& object, std::string_view name) {
    return pick_attribute<std::string>(attributes(object), name);
}

Dataset File::dataset(const Object& object) {
    return state_->ask(object, [&](Reader& reader) { return reader.dataset(object); });
}

std::uint64_t File::stored_bytes(const Dataset& dataset) {
    return state_->ask(dataset.object, [&](Reader& reader) { return reader.stored_bytes(dataset); });
}

std::uint64_t File::text_bytes(const Dataset& dataset) {
    if (dataset.type->kind != TypeClass::variable_string || dataset.elements == 0) return 0;
    state_->require_plausible_size(dataset);
    const std::uint64_t step = dataset.rows_per_read(1 << 20);
    std::uint64_t total = 0;
    for (std::uint64_t first = 0; first < dataset.rows(); first += step) {
        const std::uint64_t count = std::min(step, dataset.rows() - first);
        total += state_->ask(dataset.object,
                             [&](Reader& reader) { return reader.text_bytes(dataset, first, count); });
    }
    return total;
}

void File::read(const Dataset& dataset, Bytes& rows, std::uint64_t first, std::uint64_t count) {
    const RowRequest request{&dataset, &rows, first, count};
    read_together({&request, 1});
}

void File::read_together(std::span<const RowRequest> requests) {
    std::vector<RowRequest>& needed = state_->requests;
    needed.clear();
    for (RowRequest request : requests) {
        const Dataset& dataset = *request.dataset;
        if (dataset.type->variable)
            state_->fail(dataset.object, "holds variable-length values where fixed ones are expected");
        state_->require_plausible_size(dataset);
        request.first = std::min(request.first, dataset.rows());
        request.count = std::min(request.count, dataset.rows() - request.first);
        request.rows->resize(request.count * dataset.row_bytes());
        if (!request.rows->empty()) needed.push_back(request);
    }
    if (needed.empty()) return;
    bool one_by_one = false;
    state_->ask(needed.front().dataset->object, [&](Reader& reader) {
        try {
            reader.read(needed);
        } catch (const Unsupported&) {
            // Only the datasets that need libhdf5 go to it, not a corrupt one beside them.
            one_by_one = true;
        }
    });
    if (!one_by_one) return;
    for (RowRequest& request : needed)
        state_->ask(request.dataset->object, [&](Reader& reader) { reader.read({&request, 1}); });
}

}  // namespace sextant::hdf5
