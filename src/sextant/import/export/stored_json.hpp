#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sextant/base/error.hpp"

namespace sextant::exports {

/// A value in the JSON that some columns hold. One that is absent or of another type is unknown or empty, so
/// that members may be added later. It is valid until its parser is used again.
class StoredJson {
public:
    using Parser = simdjson::dom::parser;

    /// Throws Error, which names the column, if the text is not JSON.
    static StoredJson parse(Parser& parser, std::string_view text, std::string_view column) {
        const auto root = parser.parse(text.data(), text.size());
        if (root.error() != simdjson::SUCCESS)
            throw Error("the column " + std::string(column) + " is damaged: " + error_message(root.error()));
        return StoredJson(root);
    }

    StoredJson operator[](std::string_view key) const { return StoredJson(value_[key]); }

    [[nodiscard]] std::optional<double> real() const { return as<double>(); }
    [[nodiscard]] std::optional<std::int64_t> integer() const { return as<std::int64_t>(); }
    [[nodiscard]] bool flag() const { return integer().value_or(0) != 0; }
    [[nodiscard]] bool is_absent() const { return value_.error() != simdjson::SUCCESS || value_.is_null(); }
    [[nodiscard]] bool is_text() const { return value_.is_string(); }
    [[nodiscard]] std::string text() const { return std::string(as<std::string_view>().value_or("")); }

    [[nodiscard]] std::vector<StoredJson> items() const {
        std::vector<StoredJson> all;
        if (const auto array = as<simdjson::dom::array>()) {
            for (simdjson::dom::element item : *array) all.push_back(StoredJson(item));
        }
        return all;
    }
    /// Nothing unless it is a list of numbers only.
    [[nodiscard]] std::optional<std::vector<double>> reals() const {
        const auto array = as<simdjson::dom::array>();
        if (!array) return std::nullopt;
        std::vector<double> all;
        for (const simdjson::dom::element item : *array) {
            if (item.get(all.emplace_back()) != simdjson::SUCCESS) return std::nullopt;
        }
        return all;
    }
    /// Calls `visit(key, value)` for each member of an object.
    template <typename Visit>
    void for_each_member(Visit visit) const {
        if (const auto object = as<simdjson::dom::object>()) {
            for (const auto member : *object) visit(member.key, StoredJson(member.value));
        }
    }

private:
    using Value = simdjson::simdjson_result<simdjson::dom::element>;

    explicit StoredJson(Value value) : value_(value) {}
    explicit StoredJson(simdjson::dom::element element) : value_(simdjson::dom::element(element)) {}

    template <typename Wanted>
    [[nodiscard]] std::optional<Wanted> as() const {
        Wanted wanted{};
        return value_.get(wanted) == simdjson::SUCCESS ? std::optional(wanted) : std::nullopt;
    }

    Value value_;
};

}  // namespace sextant::exports
