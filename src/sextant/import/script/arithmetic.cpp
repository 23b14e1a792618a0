#include "sextant/import/script/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "sextant/base/text/strings.hpp"

namespace sextant::batch {
namespace {

struct BinaryOperator {
    std::string_view sign;
    int precedence;
    double (*apply)(double, double);
};

constexpr double truth(bool value) {
    return value ? 1 : 0;
}

/// Longer signs come before their starts.
constexpr std::array binary_operators = std::to_array<BinaryOperator>({
    {"**", 8, [](double left, double right) { return std::pow(left, right); }},
    {"<<", 5, [](double left, double right) { return left * std::exp2(right); }},
    {">>", 5, [](double left, double right) { return std::floor(left / std::exp2(right)); }},
    {"<=", 4, [](double left, double right) { return truth(left <= right); }},
    {">=", 4, [](double left, double right) { return truth(left >= right); }},
    {"==", 3, [](double left, double right) { return truth(left == right); }},
    {"!=", 3, [](double left, double right) { return truth(left != right); }},
    {"&&", 2, [](double left, double right) { return truth(left != 0 && right != 0); }},
    {"||", 1, [](double left, double right) { return truth(left != 0 || right != 0); }},
    {"*", 7, [](double left, double right) { return left * right; }},
    {"/", 7, [](double left, double right) { return right == 0 ? HUGE_VAL : std::trunc(left / right); }},
    {"%", 7, [](double left, double right) { return std::fmod(left, right); }},
    {"+", 6, [](double left, double right) { return left + right; }},
    {"-", 6, [](double left, double right) { return left - right; }},
    {"<", 4, [](double left, double right) { return truth(left < right); }},
    {">", 4, [](double left, double right) { return truth(left > right); }},
});

class Calculator {
public:
    Calculator(std::string_view expression, const NumberOfVariable& variable)
        : rest_(expression), variable_(variable) {}

    std::optional<double> result() {
        const double value = choice(0);
        failed_ = failed_ || !trim(rest_).empty();
        while (!rest_.empty()) {
            const std::size_t length = name_length(rest_);
            if (length > 0) variable_(rest_.substr(0, length));
            rest_.remove_prefix(std::max<std::size_t>(length, 1));
        }
        constexpr double max_exact = 9e15;
        return !failed_ && std::abs(value) < max_exact ? std::optional(value) : std::nullopt;
    }

private:
    double choice(int depth) {
        const double condition = operation(1, depth);
        if (failed_ || !take("?")) return condition;
        const double if_true = choice(depth + 1);
        failed_ = failed_ || !take(":");
        const double if_false = choice(depth + 1);
        return condition != 0 ? if_true : if_false;
    }

    double operation(int lowest_precedence, int depth) {
        double left = operand(depth);
        while (!failed_) {
            skip_blanks();
            const auto next = std::ranges::find_if(
                binary_operators, [&](const BinaryOperator& each) { return rest_.starts_with(each.sign); });
            if (next == binary_operators.end() || next->precedence < lowest_precedence) break;
            take(next->sign);
            left = next->apply(left, operation(next->precedence + 1, depth + 1));
            failed_ = failed_ || !std::isfinite(left);
        }
        return left;
    }

    double operand(int depth) {
        constexpr int max_depth = 64;
        failed_ = failed_ || depth > max_depth;
        if (failed_) return 0;
        if (take("-")) return -operand(depth + 1);
        if (take("+")) return operand(depth + 1);
        if (take("!")) return truth(operand(depth + 1) == 0);
        if (take("(")) {
            const double value = choice(depth + 1);
            failed_ = failed_ || !take(")");
            return value;
        }
        const std::size_t name = name_length(rest_);
        const std::string_view word =
            rest_.substr(0, name > 0 ? name : rest_.find_first_not_of("0123456789."));
        rest_.remove_prefix(word.size());
        const std::optional<double> value = name > 0 ? variable_(word) : parse_real(word);
        failed_ = !value;
        return value.value_or(0);
    }

    bool take(std::string_view sign) {
        skip_blanks();
        if (!rest_.starts_with(sign)) return false;
        rest_.remove_prefix(sign.size());
        return true;
    }

    void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

    std::string_view rest_;
    const NumberOfVariable& variable_;
    bool failed_ = false;
};

}  // namespace

std::optional<double> evaluate_arithmetic(std::string_view expression, const NumberOfVariable& variable) {
    return Calculator(expression, variable).result();
}

std::size_t name_length(std::string_view text) {
    if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return 0;
    const auto in_name = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
    return static_cast<std::size_t>(std::ranges::find_if_not(text, in_name) - text.begin());
}

}  // namespace sextant::batch
