#include "sextant/model/hostlist.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::size_t longest_host_number = 18;
constexpr std::size_t longest_host_name = 255;

std::optional<std::uint64_t> parse_host_number(std::string_view digits) {
    if (digits.size() > longest_host_number || digits.starts_with('-')) return std::nullopt;
    return parse_integer(digits);
}

std::string padded(std::uint64_t number, std::size_t width) {
    return fmt::format("{:0{}}", number, width);
}

void check_host_count(std::uint64_t count) {
    if (count > HostList::max_hosts)
        throw Error(fmt::format("more than {} hosts", format_count(HostList::max_hosts)));
}

// The end of the first name: a comma or blank outside brackets.
std::size_t end_of_pattern(std::string_view text) {
    bool bracketed = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '[' || text[at] == ']') bracketed = text[at] == '[';
        if (!bracketed && (text[at] == ',' || text[at] == ' ')) return at;
    }
    return text.size();
}

struct NumberedHost {
    std::string_view prefix;
    std::string_view digits;
};

NumberedHost split_number(std::string_view host) {
    const std::size_t start = host.find_last_not_of(decimal_digits) + 1;
    if (host.size() - start > longest_host_number) return {host, {}};
    return {host.substr(0, start), host.substr(start)};
}

}  // namespace

HostList::HostList(std::string_view text) {
    try {
        for (std::string_view rest = text; !rest.empty();) {
            const std::size_t end = end_of_pattern(rest);
            if (end > 0) {
                patterns_.push_back(parse_pattern(rest.substr(0, end)));
                size_ += patterns_.back().count;
                check_host_count(size_);
            }
            rest.remove_prefix(std::min(end + 1, rest.size()));
        }
    } catch (const Error& error) {
        throw Error(fmt::format("bad host list '{}': {}", shorten(text, 60), error.what()));
    }
}

HostList::Pattern HostList::parse_pattern(std::string_view text) {
    Pattern pattern;
    std::size_t literal_bytes = 0;
    while (!text.empty()) {
        const std::size_t open = std::min(text.find('['), text.size());
        const std::size_t close = std::min(text.find(']'), text.size());
        if (close < open || (open < text.size() && close == text.size())) throw Error("unmatched bracket");
        literal_bytes += open;
        if (literal_bytes > longest_host_name) throw Error("a name is longer than 255 bytes");
        Segment segment{.text = std::string(text.substr(0, open))};
        if (open < close) {
            if (pattern.segments.size() == max_brackets_per_name)
                throw Error(fmt::format("more than {} brackets in a name", max_brackets_per_name));
            parse_ranges(text.substr(open + 1, close - open - 1), segment);
        }
        pattern.count *= segment.count;
        check_host_count(pattern.count);
        pattern.segments.push_back(std::move(segment));
        text.remove_prefix(std::min(close + 1, text.size()));
    }
    return pattern;
}

void HostList::parse_ranges(std::string_view text, Segment& segment) {
    segment.count = 0;
    for (const std::string_view piece : split(text, ",")) {
        const std::size_t dash = piece.find('-');
        const std::string_view low = piece.substr(0, dash);
        const auto first = parse_host_number(low);
        const auto last = dash == std::string_view::npos ? first : parse_host_number(piece.substr(dash + 1));
        if (!first || !last || *last < *first)
            throw Error(fmt::format("'{}' is not a range", shorten(piece, 40)));
        segment.ranges.push_back({*first, *last, low.size(), segment.count});
        segment.count += *last - *first + 1;
        check_host_count(segment.count);
    }
}

void HostList::write_name(const Pattern& pattern, std::uint64_t index, std::string& name) {
    name.clear();
    std::uint64_t stride = pattern.count;
    for (const Segment& segment : pattern.segments) {
        name += segment.text;
        if (segment.ranges.empty()) continue;
        stride /= segment.count;
        const std::uint64_t position = index / stride % segment.count;
        const Range& range =
            *std::prev(std::ranges::upper_bound(segment.ranges, position, {}, &Range::position));
        const fmt::format_int digits(range.first + position - range.position);
        name.append(range.width - std::min(range.width, digits.size()), '0')
            .append(digits.data(), digits.size());
    }
}

std::optional<std::string> HostList::at(std::size_t index) const {
    for (const Pattern& pattern : patterns_) {
        if (index < pattern.count) {
            std::string name;
            write_name(pattern, index, name);
            return name;
        }
        index -= pattern.count;
    }
    return std::nullopt;
}

bool HostList::matches(const Pattern& pattern, std::size_t segment_index, std::string_view host) {
    if (segment_index == pattern.segments.size()) return host.empty();
    const Segment& segment = pattern.segments[segment_index];
    if (!host.starts_with(segment.text)) return false;
    host.remove_prefix(segment.text.size());
    if (segment.ranges.empty()) return host.empty();
    for (std::size_t length = 1; length <= host.size(); ++length) {
        const auto number = parse_host_number(host.substr(0, length));
        if (!number) return false;
        const bool has_padding = length > 1 && host.front() == '0';
        const bool listed = std::ranges::any_of(segment.ranges, [&](const Range& range) {
            return *number >= range.first && *number <= range.last &&
                   (has_padding ? length == range.width : length >= range.width);
        });
        if (listed && matches(pattern, segment_index + 1, host.substr(length))) return true;
    }
    return false;
}

bool HostList::contains(std::string_view host) const {
    return std::ranges::any_of(patterns_, [&](const Pattern& pattern) { return matches(pattern, 0, host); });
}

void HostList::for_each(const std::function<void(std::string_view)>& visit) const {
    std::string name;
    for (const Pattern& pattern : patterns_) {
        for (std::uint64_t index = 0; index < pattern.count; ++index) {
            write_name(pattern, index, name);
            visit(name);
        }
    }
}

std::vector<std::string> HostList::expand() const {
    std::vector<std::string> hosts;
    hosts.reserve(size_);
    for_each([&](std::string_view host) { hosts.emplace_back(host); });
    return hosts;
}

std::string compress_hosts(std::vector<std::string> hosts) {
    std::ranges::sort(hosts, natural_less);
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    std::string text;
    for (std::size_t next = 0; next < hosts.size();) {
        const std::size_t first = next;
        const std::string_view prefix = split_number(hosts[first]).prefix;
        std::string ranges;
        while (next < hosts.size()) {
            const NumberedHost low = split_number(hosts[next]);
            if (low.prefix != prefix || low.digits.empty()) break;
            std::uint64_t high = parse_host_number(low.digits).value();
            const std::size_t range_start = next++;
            while (next < hosts.size() &&
                   hosts[next] == std::string(prefix) + padded(high + 1, low.digits.size())) {
                ++high;
                ++next;
            }
            ranges += fmt::format("{}{}", ranges.empty() ? "" : ",", low.digits);
            if (next - range_start > 1) ranges += '-' + padded(high, low.digits.size());
        }
        next = std::max(next, first + 1);
        if (first > 0) text += ',';
        text += next - first == 1 ? hosts[first] : fmt::format("{}[{}]", prefix, ranges);
    }
    return text;
}

}  // namespace sextant
