#include "recorder/probes/stacks/profiler/locations.hpp"

namespace sextant::recorder {
namespace {

constexpr std::size_t most_callers = 10'000;
constexpr std::size_t most_leaves = 13'000;
constexpr std::size_t most_locations = 16'000;

std::string_view after(std::string_view text, std::size_t slash_from) {
    return text.substr(text.find('/', slash_from) + 1);
}

Frame python_frame(const python::Frame& frame, std::string_view folder) {
    const std::string_view path = frame.function->file;
    Frame named{frame.function->name, path, {}, static_cast<std::uint32_t>(frame.line), FrameKind::python,
                FrameOrigin::library};
    if (const std::size_t packages = path.rfind("-packages/"); packages != std::string_view::npos) {
        named.file = after(path, packages);
        named.library = named.file.substr(0, named.file.find_first_of("/."));
    } else if (const std::size_t standard = path.rfind("/python3.");
               standard != std::string_view::npos &&
               (path.substr(0, standard).ends_with("/lib") || path.substr(0, standard).ends_with("/lib64"))) {
        named.file = after(path, standard + 1);
        named.library = "python";
    } else if (path.starts_with("<frozen ")) {
        named.library = "python";
    } else {
        named.origin = FrameOrigin::own;
        if (path.starts_with(folder) && path.substr(folder.size()).starts_with('/') && folder.size() > 1)
            named.file = path.substr(folder.size() + 1);
    }
    return named;
}

}  // namespace

Location* Locations::find(const Key& key) {
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : nullptr;
}

Location* Locations::add(const Key& key, Location location) {
    return by_key_[key] = &all_.emplace_back(std::move(location));
}

Location* Locations::word(FrameKind kind, std::string_view text, FrameOrigin origin) {
    const Frame* frame = frames_.keep({.function = text, .kind = kind, .origin = origin});
    Location* known = find({frame, 0});
    return known != nullptr
               ? known
               : add({frame, 0},
                     {.rule = unwind_rule(nullptr, 0), .naming = Location::Naming::whole, .frames = {frame}});
}

Location* Locations::native(const AddressSpace::Spot& spot, bool is_leaf) {
    if (spot.object == nullptr) return word(FrameKind::unnamed, "(generated code)");
    if (Location* known = find({spot.object, spot.address})) return known;
    if (all_.size() < (is_leaf ? most_leaves : most_callers)) {
        return add({spot.object, spot.address},
                   {spot.object, spot.address, unwind_rule(spot.object, spot.address)});
    }
    const MaybeCount start = is_leaf ? spot.object->function_start(spot.address) : std::nullopt;
    if (!start) return nullptr;
    Location* known = find({spot.object, ~*start});
    if (known != nullptr || all_.size() >= most_locations) return known;
    return add({spot.object, ~*start},
               {spot.object, spot.address, {UnwindRule::Kind::plain}, Location::Naming::none, true});
}

Location* Locations::python(const python::Frame& frame, std::string_view folder) {
    const Key key{frame.function.get(), frame.line};
    Location* known = find(key);
    if (known != nullptr || all_.size() >= most_locations) return known;
    return add(key, {.naming = Location::Naming::whole,
                     .frames = {frames_.keep(python_frame(frame, folder))},
                     .python = frame.function});
}

bool Locations::is_nearly_full() const {
    return all_.size() > most_callers / 4 * 3;
}

}  // namespace sextant::recorder
