#include "sextant/scheduler/slurm/sacct/json_items.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"

namespace sextant::accounting {
namespace {

/// Follows only strings and brackets; whoever gets an item checks its syntax.
class JsonScanner {
public:
    explicit JsonScanner(const JsonItemVisitor& visit) : visit_(visit) {}

    void scan(std::string_view text) {
        std::size_t item_start = 0;
        for (std::size_t at = 0; at < text.size(); ++at) {
            const char character = text[at];
            if (character == '\n') ++line_;
            if (in_string_) {
                scan_string(character);
            } else if (character == '"') {
                in_string_ = true;
                if (depth_ == 1) key_.clear();
            } else if (character == '{' || character == '[') {
                if (++depth_ != item_depth) continue;
                item_start = at;
                item_line_ = line_;
            } else if ((character == '}' || character == ']') && depth_ > 0) {
                if (depth_-- != item_depth) continue;
                item_ += text.substr(item_start, at + 1 - item_start);
                visit_(key_, item_, item_line_);
                item_.clear();
            }
        }
        if (depth_ >= item_depth) item_ += text.substr(item_start);
    }

    [[nodiscard]] bool whole() const { return depth_ == 0 && !in_string_; }
    [[nodiscard]] std::uint64_t line() const { return line_; }
    [[nodiscard]] std::size_t held() const { return item_.size(); }

private:
    static constexpr std::uint64_t item_depth = 3;
    static constexpr std::size_t longest_key = 64;

    void scan_string(char character) {
        in_string_ = escaped_ || character != '"';
        escaped_ = !escaped_ && character == '\\';
        if (in_string_ && depth_ == 1 && key_.size() < longest_key) key_ += character;
    }

    const JsonItemVisitor& visit_;
    std::string key_;
    std::string item_;
    std::uint64_t depth_ = 0;
    std::uint64_t line_ = 1;
    std::uint64_t item_line_ = 1;
    bool in_string_ = false;
    bool escaped_ = false;
};

}  // namespace

std::uint64_t visit_json_items(InputStream& input, const JsonItemVisitor& visit) {
    JsonScanner scanner(visit);
    for (std::string_view text; !(text = input.peek(std::size_t{1} << 16U)).empty();
         input.skip(text.size())) {
        scanner.scan(text);
        if (scanner.held() > largest_json_item) {
            throw Error(fmt::format("{}: line {}: a record is larger than the limit of {} MiB", input.name(),
                                    scanner.line(), largest_json_item >> 20U));
        }
    }
    return scanner.whole() ? 0 : scanner.line();
}

}  // namespace sextant::accounting
