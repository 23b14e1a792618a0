#include "recorder/probes/stacks/profiler/function_names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace sextant::recorder {
namespace {

constexpr std::size_t longest_name = 160;
constexpr std::size_t nowhere = std::string_view::npos;

bool is_word_character(char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// Where the marks of a compiler's copies begin, such as ".isra.0". Go's names have dots of their own.
std::size_t start_of_suffixes(std::string_view symbol) {
    for (std::size_t dot = symbol.find('.'); dot != nowhere; dot = symbol.find('.', dot + 1)) {
        const std::string_view word = symbol.substr(dot + 1, symbol.find('.', dot + 1) - dot - 1);
        if (word.starts_with("omp_outlined") ||
            (!word.empty() && word.find_first_not_of("0123456789") == nowhere))
            return dot;
        for (const std::string_view mark : {"isra", "constprop", "part", "cold", "lto_priv", "llvm",
                                            "localalias", "__uniq", "_omp_fn", "specialized", "simdclone"}) {
            if (word == mark) return dot;
        }
    }
    return symbol.size();
}

// The length of what opens `text` and is closed again.
std::size_t length_of_group(std::string_view text, char open, char close) {
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        depth += (text[at] == open ? 1 : 0) - (text[at] == close ? 1 : 0);
        if (depth == 0) return at + 1;
    }
    return text.size();
}

std::size_t length_of_operator(std::string_view text) {
    constexpr std::size_t word = std::string_view("operator").size();
    if (text.substr(word).starts_with("()")) return word + 2;
    const bool is_spelled = text.substr(word).starts_with(' ');
    const std::size_t end = is_spelled ? text.find('(') : text.find_first_not_of("+-*/%^&|~!=<>,[]", word);
    // "operator< <int>" has a blank before its template arguments.
    return end == nowhere ? text.size() : end + (text.substr(end).starts_with(" <") ? 1 : 0);
}

// Without its return type, parameters and qualifiers.
std::string bare_name(std::string_view text, bool keeps_arguments) {
    std::string name;
    bool follows_parameters = false;
    while (!text.empty()) {
        std::size_t length = 1;
        const bool starts_word = name.empty() || !is_word_character(name.back());
        if (starts_word && text.starts_with("operator") && text.size() > 8 && !is_word_character(text[8])) {
            name += text.substr(0, length = length_of_operator(text));
        } else if (text.starts_with("(anonymous namespace)::")) {
            length = text.find(':') + 2;
        } else if (text.starts_with('(') || text.starts_with("[abi:")) {
            follows_parameters |= text.starts_with('(');
            length =
                text.starts_with('(') ? length_of_group(text, '(', ')') : length_of_group(text, '[', ']');
        } else if (text.starts_with('<')) {
            length = length_of_group(text, '<', '>');
            name += keeps_arguments ? text.substr(0, length) : "<...>";
        } else if (text.starts_with(" const") && follows_parameters) {
            length = 6;
        } else if (text.starts_with(" &") && follows_parameters) {
            length = text.starts_with(" &&") ? 3 : 2;
        } else if (text.starts_with(' ') && name.rfind('{') + 1 <= name.rfind('}') + 1) {
            name.clear();
            follows_parameters = false;
        } else {
            name += text.front();
        }
        text.remove_prefix(length);
    }
    return name;
}

std::string cxx_name(const std::string& symbol) {
    const std::unique_ptr<char, void (*)(void*)> text(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (!text) return symbol;
    std::string name = bare_name(text.get(), true);
    if (name.size() > longest_name) name = bare_name(text.get(), false);
    // Rust ends each name with a hash.
    constexpr std::size_t hash = std::string_view("::h0123456789abcdef").size();
    const std::size_t at = name.rfind("::h");
    if (at != nowhere && at + hash == name.size() &&
        name.find_first_not_of("0123456789abcdef", at + 3) == nowhere)
        name.resize(at);
    return name.empty() ? symbol : name;
}

std::string fortran_name(std::string name) {
    if (const std::size_t at = name.find("_MOD_"); name.starts_with("__") && at != nowhere && at > 2)
        return name.replace(at, 5, "::").substr(2);
    const bool is_external = name.size() > 1 && name.ends_with('_') && !name.ends_with("__") &&
                             !name.starts_with('_') &&
                             std::ranges::none_of(name, [](unsigned char c) { return std::isupper(c) != 0; });
    if (!is_external) return name;
    name.pop_back();
    // Intel's compilers.
    if (const std::size_t at = name.find("_mp_"); at != nowhere) name.replace(at, 4, "::");
    return name;
}

// "__pyx_pw_6pandas_5_libs_7missing_7isnaobj": each scope has its length, and the function a number.
std::string cython_name(const std::string& symbol) {
    std::size_t at = symbol.rfind("__pyx_");
    at = at == nowhere ? at : symbol.find('_', at + std::string_view("__pyx_").size());
    std::string name;
    while (at != nowhere) {
        const std::size_t word = symbol.find_first_not_of("0123456789", at + 1);
        if (word == nowhere) break;
        const std::size_t length = std::strtoul(&symbol[at + 1], nullptr, 10);
        if (length == 0 || length >= symbol.size() - word || symbol[word + length] != '_')
            return name.empty() ? symbol : name + symbol.substr(word);
        name += symbol.substr(word, length) + '.';
        at = word + length;
    }
    return symbol;
}

}  // namespace

std::string function_name(std::string_view symbol) {
    symbol = symbol.substr(0, symbol.find('@'));
    const std::size_t dot = start_of_suffixes(symbol);
    const bool is_parallel =
        symbol.find("omp_fn", dot) != nowhere || symbol.find("omp_outlined", dot) != nowhere;
    if (dot == 0 && is_parallel) return "(parallel region)";
    const std::string plain(symbol.substr(0, dot == 0 ? nowhere : dot));
    std::string name = plain.starts_with("_Z") ? cxx_name(plain) : fortran_name(plain);
    if (name.starts_with("__pyx_")) name = cython_name(name);
    if (name.starts_with("PMPI_")) name.erase(0, 1);
    if (name.size() > longest_name) name = name.substr(0, longest_name - 3) + "...";
    return is_parallel ? name + " (parallel)" : name;
}

}  // namespace sextant::recorder
