#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sextant {

/// Slurm's notation for many hosts: "cn[008-011],gpu[1,3],rack[1-2]n[1-4],login".
/// Hosts keep the order written and their zero padding. Only expand() takes memory per host.
class HostList {
public:
    static constexpr std::uint64_t max_hosts = 1'000'000;
    static constexpr std::size_t max_brackets_per_name = 8;

    /// Throws Error for bad notation, or more than max_hosts.
    explicit HostList(std::string_view text);

    [[nodiscard]] std::size_t size() const { return size_; }
    /// Nothing if the list is shorter.
    [[nodiscard]] std::optional<std::string> at(std::size_t index) const;
    [[nodiscard]] bool contains(std::string_view host) const;
    /// Each name is valid only during its call.
    void for_each(const std::function<void(std::string_view)>& visit) const;
    [[nodiscard]] std::vector<std::string> expand() const;

private:
    struct Range {
        std::uint64_t first = 0;
        std::uint64_t last = 0;
        std::size_t width = 0;
        std::uint64_t position = 0;  ///< Of its first host, within the bracket.
    };
    /// Literal text and the bracket that follows it, if any.
    struct Segment {
        std::string text;
        std::vector<Range> ranges;
        std::uint64_t count = 1;
    };
    struct Pattern {
        std::vector<Segment> segments;
        std::uint64_t count = 1;
    };

    static Pattern parse_pattern(std::string_view text);
    static void parse_ranges(std::string_view text, Segment& segment);
    static void write_name(const Pattern& pattern, std::uint64_t index, std::string& name);
    static bool matches(const Pattern& pattern, std::size_t segment_index, std::string_view host);

    std::vector<Pattern> patterns_;
    std::size_t size_ = 0;
};

/// The short form of these hosts, in natural order: "node[01-04],login".
std::string compress_hosts(std::vector<std::string> hosts);

}  // namespace sextant
