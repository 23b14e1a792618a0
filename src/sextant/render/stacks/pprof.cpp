#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/render/stacks/formats.hpp"

// The numbers of fields are those of profile.proto in github.com/google/pprof.

namespace sextant::render {
namespace {

class GzipOutput {
public:
    explicit GzipOutput(Output& output) : output_(output) {
        constexpr int with_gzip_header = MAX_WBITS + 16;
        if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, with_gzip_header, 8, Z_DEFAULT_STRATEGY) != Z_OK)
            throw Error(output.name() + ": cannot compress: out of memory");
    }
    GzipOutput(const GzipOutput&) = delete;
    GzipOutput& operator=(const GzipOutput&) = delete;
    ~GzipOutput() { deflateEnd(&stream_); }

    /// Z_FINISH ends the file.
    void write(std::string bytes, int flush = Z_NO_FLUSH) {
        stream_.next_in = reinterpret_cast<Bytef*>(bytes.data());
        stream_.avail_in = static_cast<uInt>(bytes.size());
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
            stream_.avail_out = static_cast<uInt>(buffer_.size());
            deflate(&stream_, flush);
            output_.write({buffer_.data(), buffer_.size() - stream_.avail_out});
        } while (stream_.avail_out == 0);
    }

private:
    Output& output_;
    z_stream stream_{};
    std::array<char, 1U << 16U> buffer_{};
};

/// A message of Protocol Buffers, or a packed list of numbers.
struct ProtoMessage {
    std::string bytes;

    ProtoMessage& packed(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
        bytes += static_cast<char>(value);
        return *this;
    }
    ProtoMessage& number(std::uint64_t field, std::uint64_t value) {
        return packed(field << 3U).packed(value);
    }
    ProtoMessage& text(std::uint64_t field, std::string_view value) {
        packed((field << 3U) | 2U).packed(value.size()).bytes += value;
        return *this;
    }
    ProtoMessage& message(std::uint64_t field, const ProtoMessage& value) { return text(field, value.bytes); }
};

std::uint64_t in_nanoseconds(double seconds) {
    return static_cast<std::uint64_t>(std::llround(std::clamp(seconds * 1e9, 0.0, 0x1p62)));
}

/// A profile's fields may come in any order, so each string, function and location is written when first
/// used.
class PprofWriter {
public:
    PprofWriter(const profile::Stacks& stacks, Output& output)
        : stacks_(stacks), gzip_(output), location_of_stack_(stacks.stacks.size()) {
        string_id("");
        add(sample_type, value_type("samples", "count"));
        add(sample_type, value_type("cpu", "nanoseconds"));
        add(period_type, value_type("cpu", "nanoseconds"));
    }

    /// `owner` is null if it is unknown. An owner's windows come together.
    void add_window(const profile::StackWindow& window, double part, const profile::StackOwner* owner) {
        if (owner != owner_) write_samples();
        owner_ = owner;
        span_ = {std::min(span_.from, window.period.from), std::max(span_.to, window.period.to)};
        for (const profile::StackValue& one : window.values)
            weights_[one.stack] += {one.value * part, one.samples * part};
    }

    void finish(const std::vector<profile::Period>& periods) {
        write_samples();
        if (!periods.empty())
            span_ = {std::max(span_.from, periods.front().from), std::min(span_.to, periods.back().to)};
        pending_.number(time_nanos, in_nanoseconds(span_.from))
            .number(duration_nanos, in_nanoseconds(span_.length()));
        gzip_.write(std::move(pending_.bytes), Z_FINISH);
    }

private:
    enum Field : std::uint8_t {
        sample_type = 1,
        sample = 2,
        mapping = 3,
        location = 4,
        function = 5,
        string_table = 6,
        time_nanos = 9,
        duration_nanos = 10,
        period_type = 11,
    };

    void add(Field field, const ProtoMessage& message) {
        pending_.message(field, message);
        if (pending_.bytes.size() >= 1U << 20U) gzip_.write(std::exchange(pending_.bytes, {}));
    }

    std::uint64_t string_id(const std::string& text) {
        const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
        if (is_new) add(string_table, {printable(text)});
        return entry->second;
    }

    ProtoMessage value_type(const std::string& type, const std::string& unit) {
        return ProtoMessage().number(1, string_id(type)).number(2, string_id(unit));
    }

    /// It claims names, files, lines and inlined functions, so that pprof looks for no binary.
    std::uint64_t mapping_id(const std::string& library) {
        const auto [entry, is_new] = mappings_.try_emplace(library, mappings_.size() + 1);
        if (is_new) {
            ProtoMessage message = ProtoMessage().number(1, entry->second).number(5, string_id(library));
            add(mapping, message.number(7, 1).number(8, 1).number(9, 1).number(10, 1));
        }
        return entry->second;
    }

    /// It has no system name, which pprof would simplify, and so lose its template arguments.
    std::uint64_t function_id(const profile::Frame& frame) {
        const std::pair key(string_id(frame.function), string_id(frame.file));
        const auto [entry, is_new] = functions_.try_emplace(key, functions_.size() + 1);
        if (is_new)
            add(function, ProtoMessage().number(1, entry->second).number(2, key.first).number(4, key.second));
        return entry->second;
    }

    struct Location {
        std::uint32_t id = 0;
        std::uint32_t caller = profile::Stack::none;  ///< The stack that called the compiled function.
    };

    /// A location is a function with those inlined into it, innermost first.
    Location location_of(std::uint32_t stack) {
        Location& known = location_of_stack_[stack];
        if (known.id != 0) return known;
        std::vector<std::uint32_t> frames;
        do {
            frames.push_back(stacks_.stacks[stack].frame);
            stack = stacks_.stacks[stack].caller;
        } while (stack != profile::Stack::none &&
                 stacks_.frames[frames.back()].kind == profile::FrameKind::inlined);
        const auto [entry, is_new] = locations_.try_emplace(frames, locations_.size() + 1);
        if (is_new) {
            const profile::Frame& outer = stacks_.frames[frames.back()];
            ProtoMessage message;
            message.number(1, entry->second);
            if (!outer.library.empty()) message.number(2, mapping_id(outer.library));
            for (const std::uint32_t index : frames) {
                const profile::Frame& frame = stacks_.frames[index];
                message.message(4, ProtoMessage().number(1, function_id(frame)).number(2, frame.line));
            }
            add(location, message);
        }
        return known = {entry->second, stack};
    }

    void write_samples() {
        ProtoMessage labels;
        const auto label = [&](const std::string& key, const std::string& value) {
            labels.message(3, ProtoMessage().number(1, string_id(key)).number(2, string_id(value)));
        };
        if (owner_ != nullptr) {
            if (owner_->rank) {
                // Without a unit, pprof would take rank 0 for no label.
                labels.message(3, ProtoMessage()
                                      .number(1, string_id("rank"))
                                      .number(3, *owner_->rank)
                                      .number(4, string_id("count")));
            }
            label("node", owner_->node);
            label("step", owner_->step.name());
        }
        for (const auto& [innermost, weight] : std::exchange(weights_, {})) {
            ProtoMessage path;
            for (Location at{0, innermost}; at.caller != profile::Stack::none;) {
                at = location_of(at.caller);
                path.packed(at.id);
            }
            const ProtoMessage values =
                ProtoMessage().packed(std::llround(weight.samples)).packed(in_nanoseconds(weight.value));
            add(sample, ProtoMessage(labels).message(1, path).message(2, values));
        }
    }

    const profile::Stacks& stacks_;
    GzipOutput gzip_;
    ProtoMessage pending_;
    const profile::StackOwner* owner_ = nullptr;
    std::map<std::uint32_t, analysis::Weight> weights_;  ///< The owner's, by stack.
    profile::Period span_{HUGE_VAL, 0};
    std::unordered_map<std::string, std::uint64_t> strings_;
    std::unordered_map<std::string, std::uint64_t> mappings_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> functions_;
    std::map<std::vector<std::uint32_t>, std::uint32_t> locations_;
    std::vector<Location> location_of_stack_;
};

}  // namespace

void write_pprof(const profile::Stacks& stacks, const analysis::StackFilter& filter, Output& output) {
    // Pooled windows have no owners, and so are taken only where their finer times matter.
    analysis::StackFilter by_owner = filter;
    if (!filter.owners && (filter.periods.empty() || stacks.pooled.empty()))
        by_owner.owners = [](const profile::StackOwner& /*owner*/) { return true; };
    PprofWriter writer(stacks, output);
    analysis::visit_windows(stacks, by_owner, [&](const profile::StackWindow& window, double part) {
        writer.add_window(window, part, by_owner.owners ? &stacks.owners[window.owner] : nullptr);
    });
    writer.finish(filter.periods);
}

}  // namespace sextant::render
