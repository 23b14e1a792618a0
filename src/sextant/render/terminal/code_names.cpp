#include "sextant/render/terminal/code_names.hpp"

#include <algorithm>

#include "sextant/base/text/unicode.hpp"

namespace sextant::render {
namespace {

/// Puts "..." for what lies within `depth` angle brackets. Those of an operator's name are not counted.
std::string without_arguments(std::string_view name, int depth) {
    std::string kept;
    int open = 0;
    for (std::size_t index = 0; index < name.size(); ++index) {
        if (name.substr(0, index).ends_with("operator")) {
            const std::size_t end = std::min(name.find_first_not_of("<>=-", index), name.size());
            if (open < depth) kept += name.substr(index, end - index);
            index = end;
            if (index == name.size()) break;
        }
        if (name[index] == '>' && open > 0) --open;
        if (open < depth) kept += name[index];
        // Python's <lambda> and <module> follow no name.
        const bool follows_name = index > 0 && name[index - 1] != '.' && name[index - 1] != ':';
        if (name[index] != '<' || (!follows_name && open == 0)) continue;
        ++open;
        if (open == depth) kept += "...";
    }
    return kept;
}

/// The standard library's module that a file belongs to.
std::string module_name(std::string_view file) {
    constexpr std::string_view frozen = "<frozen ";
    if (file.starts_with(frozen)) file.remove_prefix(frozen.size());
    if (const std::size_t root = file.rfind("/python3"); root != std::string_view::npos)
        file.remove_prefix(std::min(file.find('/', root + 1), file.size() - 1) + 1);
    const std::string_view name = file.substr(0, file.find_first_of("./>"));
    return std::string(name.empty() ? "python" : name);
}

}  // namespace

std::string fit_function_name(std::string name, std::size_t width) {
    constexpr std::string_view locals = ".<locals>";
    while (name.find(locals) != std::string::npos) name.erase(name.find(locals), locals.size());
    const auto fits = [&] { return display_width(name) <= width; };
    for (int depth = 3; depth > 0 && !fits(); --depth) {
        if (std::string cut = without_arguments(name, depth); cut.size() < name.size()) name = std::move(cut);
    }
    while (!fits()) {
        const std::size_t end = name.find("::") != std::string::npos ? name.find("::") + 2 : 0;
        if (end == 0 || end == name.size()) break;
        name.erase(0, end);
    }
    return shorten(name, width);
}

std::string library_name(const profile::Frame& frame) {
    if (frame.origin == profile::FrameOrigin::mpi) return "MPI";
    if (frame.kind == profile::FrameKind::python)
        return frame.library == "python" ? module_name(frame.file) : frame.library;
    if (frame.library.find(".so") == std::string::npos) return frame.library;
    // A version or a wheel's hash follows a hyphen: libopenblasp-r0.3.21.so, libgfortran-040039e1.so.5.
    const std::string name = frame.library.substr(0, frame.library.find('.', 1));
    const std::size_t hyphen = name.find('-', 1);
    return name.find_first_of("0123456789", hyphen) == std::string::npos ? name : name.substr(0, hyphen);
}

std::string_view source_name(const profile::Frame& frame) {
    return std::string_view(frame.file).substr(frame.file.rfind('/') + 1);
}

}  // namespace sextant::render
