#pragma once

// What a journal's totals and peaks need of it, so that many recordings can be totalled without their
// samples.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "journal/codec.hpp"

namespace sextant::journal {

/// Picks the few samples of a recorder that give the same totals and peaks as all of them. That holds only
/// while no other recorder's samples are summed with them.
class Outline {
public:
    /// Takes each sample's mem_kib, mem_peak_kib and rss_kib in turn. NaN stands for unknown.
    void add(double mem, double peak, double summed) {
        const auto raise = [this](Highest& highest, double value) {
            if (value > highest.value) highest = {value, count_};
        };
        // These are the two peaks that a reader works out.
        const double level = std::isnan(mem) ? summed : mem;
        raise(held_, level);
        raise(held_, peak);
        raise(summed_, level);
        raise(summed_, summed);
        if (peak > level) raise(summed_, peak + last_shared_);
        last_shared_ = summed > level ? summed - level : 0;
        ++count_;
    }

    [[nodiscard]] std::size_t count() const { return count_; }

    [[nodiscard]] bool keeps(std::size_t place) const {
        // So many show that it was sampled well.
        constexpr std::size_t first_few = 4;
        // A peak lies between the sample that reports it and the one before.
        const auto spans = [&](std::size_t reporter) { return place == reporter || place + 1 == reporter; };
        return place < first_few || spans(held_.place) || spans(summed_.place) || spans(count_ - 1);
    }

    /// After a gap, its peak must not be set beside an earlier sample's shared pages. Of two fields, the
    /// later counts.
    [[nodiscard]] std::string as_kept(std::size_t place, std::string_view sample) const {
        const bool follows_gap = place > 0 && !keeps(place - 1);
        return std::string(sample) +
               (follows_gap ? Fields<Sample>().number(Sample::mem_peak_kib, 0).payload() : "");
    }

private:
    struct Highest {
        double value = 0;
        std::size_t place = 0;
    };

    std::size_t count_ = 0;
    double last_shared_ = 0;
    Highest held_;
    Highest summed_;
};

/// Frames one recorder's records, and puts their summary before the `end`.
class Summariser {
public:
    /// Well below the size at which Fields would leave a record out.
    static constexpr std::size_t max_bytes = std::size_t{12} << 10U;

    explicit Summariser(std::uint32_t writer) : writer_(writer) {}

    void append(std::string& out, Type type, std::string_view payload) {
        const std::string closing = type == Type::end && is_wanted_ ? summary().payload() : "";
        if (!closing.empty() && closing.size() <= max_bytes)
            append_record(out, Type::summary, writer_, closing);
        append_record(out, type, writer_, payload);
        bytes_ += header_size + payload.size() + checksum_size;
        if (is_wanted_ && !rule_of(type)->is_detail) take(type, payload);
        is_wanted_ &= type != Type::end && copied_bytes_ <= max_bytes;
    }

private:
    /// NaN for one that is left out.
    template <typename Key, typename... Keys>
    static std::array<double, 1 + sizeof...(Keys)> numbers(std::string_view payload, Key first,
                                                           Keys... more) {
        const std::array keys{first, more...};
        std::array<double, keys.size()> values;
        values.fill(std::numeric_limits<double>::quiet_NaN());
        const auto keep = [&](Key key, std::uint64_t value) {
            const auto found = std::ranges::find(keys, key);
            if (found != keys.end()) values[found - keys.begin()] = static_cast<double>(value);
        };
        read_fields<Key>(payload, keep, [](Key, std::string_view) {});
        return values;
    }

    static std::string typed(Type type, std::string_view payload) {
        return static_cast<char>(type) + std::string(payload);
    }

    void copy(Type type, std::string_view payload) {
        copied_bytes_ += payload.size();
        copies_.push_back(typed(type, payload));
    }

    void take(Type type, std::string_view payload) {
        switch (type) {
            case Type::sample:
                return take_sample(payload);
            case Type::program:
                return take_program(payload);
            case Type::node:
                return take_node(payload);
            case Type::rank_sample:
            case Type::gpu_sample:
                is_wanted_ = false;
                return;
            case Type::start:
                is_wanted_ = !(numbers(payload, Start::rank_count)[0] > 1);
                // Sources are noted before it.
                copies_.insert(copies_.begin(), typed(type, payload));
                return;
            default:
                copy(type, payload);
        }
    }

    void take_sample(std::string_view payload) {
        const auto [mem, peak, rss, is_rss, processes, huge] =
            numbers(payload, Sample::mem_kib, Sample::mem_peak_kib, Sample::rss_kib, Sample::mem_is_rss,
                    Sample::processes, Sample::huge_kib);
        counts_shared_pages_again_ |= (is_rss > 0 && processes > 1) || huge > 0;
        samples_[outline_.count()] = payload;
        outline_.add(mem, peak, rss);
        std::erase_if(samples_, [this](const auto& entry) { return !outline_.keeps(entry.first); });
    }

    /// Keeps the records at which a program began or ceased to run, and the latest.
    void take_program(std::string_view payload) {
        std::string name;
        read_fields<Program>(
            payload, [](Program, std::uint64_t) {},
            [&](Program key, std::string_view text) { name = key == Program::name ? text : name; });
        const bool runs = numbers(payload, Program::processes)[0] > 0;
        const auto [latest, is_new] = running_.try_emplace(name);
        if (is_new || !runs) copy(Type::program, payload);
        if (runs && !is_new) latest->second = typed(Type::program, payload);
        if (!runs) running_.erase(latest);
    }

    void take_node(std::string_view payload) {
        const auto [scope, limit, mem, kills] = numbers(payload, Node::cgroup_scope, Node::cgroup_limit_kib,
                                                        Node::cgroup_mem_kib, Node::cgroup_oom_kills);
        const std::array values{scope == static_cast<double>(CgroupScope::job) ? limit : -1, mem, kills};
        for (std::size_t index = 0; index < values.size(); ++index) {
            if (values[index] > highest_nodes_[index].value)
                highest_nodes_[index] = {values[index], typed(Type::node, payload)};
        }
    }

    [[nodiscard]] Fields<Summary> summary() const {
        Fields<Summary> fields;
        fields.number(Summary::bytes, bytes_)
            .number(Summary::counts_shared_pages_again, counts_shared_pages_again_ ? 1 : 0);
        for (const std::string& record : copies_) fields.text(Summary::record, record);
        for (const auto& [name, record] : running_) fields.text(Summary::record, record);
        for (const HighestNode& node : highest_nodes_) fields.text(Summary::record, node.record);
        for (const auto& [place, sample] : samples_)
            fields.text(Summary::record, typed(Type::sample, outline_.as_kept(place, sample)));
        return fields;
    }

    struct HighestNode {
        double value = -1;
        std::string record;
    };

    std::uint32_t writer_;
    std::uint64_t bytes_ = 0;
    bool is_wanted_ = true;
    bool counts_shared_pages_again_ = false;
    std::vector<std::string> copies_;
    std::size_t copied_bytes_ = 0;
    std::map<std::string, std::string> running_;
    std::array<HighestNode, 3> highest_nodes_;
    Outline outline_;
    std::map<std::size_t, std::string> samples_;
};

}  // namespace sextant::journal
