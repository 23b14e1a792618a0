#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "sextant/base/text/scanning.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {

/// Throws Error: "NAME cannot be 'VALUE'".
[[noreturn]] void refuse_value(std::string_view name, std::string_view value);

/// The cells of one record that have one of `Names`, whether it names them itself or by their place. Unlike
/// NamedCells it copies nothing, and so suits a log of millions. Whatever has another name is never kept.
template <const auto& Names>
class NamedValues {
public:
    /// One that is not among the names does not compile.
    struct Name {
        consteval Name(const char* name)  // NOLINT(*-explicit-constructor)
            : place(static_cast<std::size_t>(std::ranges::find(Names, name) - Names.begin())) {
            static_cast<void>(Names.at(place));
        }
        std::size_t place;
    };

    /// The first value counts: text that a user wrote comes later, and may look like a field.
    void offer(std::string_view name, std::string_view value) {
        for (std::size_t place = 0; place < Names.size(); ++place) {
            if (!equal_short(Names[place], name)) continue;
            if (values_[place].data() == nullptr) values_[place] = value;
            return;
        }
    }

    /// Empty if it is absent.
    std::string_view& operator[](Name name) { return values_[name.place]; }
    std::string_view operator[](Name name) const { return values_[name.place]; }

    /// Unknown if it is absent. Throws Error, naming it, if `parse` gives nothing or an impossible amount.
    template <typename Parse>
    [[nodiscard]] Maybe<double> amount(Name name, Parse parse) const {
        const std::string_view text = values_[name.place];
        if (text.empty()) return {};
        const Maybe<double> value = parse(text);
        if (!value || *value < 0 || *value > max_amount) refuse_value(Names[name.place], text);
        return value;
    }

    /// The same for digits alone.
    template <typename Number>
    [[nodiscard]] Maybe<Number> count(Name name) const {
        const std::string_view text = values_[name.place];
        const Maybe<Number> value = narrow<Number>(parse_digits(text));
        if (!value && !text.empty()) refuse_value(Names[name.place], text);
        return value;
    }

private:
    std::array<std::string_view, Names.size()> values_{};
};

}  // namespace sextant::accounting
