#include "sextant/import/export/stacks_json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

namespace sextant::exports {
namespace {

using profile::Stack, profile::StackWindow;

// The lists, each a flat run of these:
//   frames: function, file and library as places in "texts", line, kind, origin
//   stacks: how far back its caller is, or 0; frame
//   values: stack, samples, value

void write_windows(table::JsonBuilder& json, const std::vector<StackWindow>& windows) {
    json.begin_array();
    for (const StackWindow& window : windows) {
        json.begin_object().member("owner", window.owner);
        json.member("from", window.period.from).member("to", window.period.to).key("values").begin_array();
        for (const profile::StackValue& one : window.values)
            json.value(one.stack).value(one.samples).value(one.value);
        json.end_array().end_object();
    }
    json.end_array();
}

[[noreturn]] void refuse_stacks(std::string_view list) {
    throw Error(fmt::format("the {} of its stored stacks are damaged", list));
}

/// Hands out the numbers of one list, each within its limits.
class StoredNumbers {
public:
    StoredNumbers(const StoredJson& json, std::string_view list) : list_(list) {
        auto numbers = json[list].reals();
        if (!numbers) refuse_stacks(list);
        numbers_ = std::move(*numbers);
    }

    [[nodiscard]] bool has_more() const { return next_ < numbers_.size(); }

    double real_below(double limit) {
        if (!has_more() || numbers_[next_] < 0 || numbers_[next_] >= limit) refuse_stacks(list_);
        return numbers_[next_++];
    }

    std::uint32_t below(std::uint64_t limit) {
        const double number = real_below(static_cast<double>(limit));
        if (number != std::floor(number)) refuse_stacks(list_);
        return static_cast<std::uint32_t>(number);
    }

private:
    std::string_view list_;
    std::vector<double> numbers_;
    std::size_t next_ = 0;
};

constexpr std::uint64_t any_count = std::uint64_t{1} << 32U;
constexpr double longest_stored_s = 1e12;

/// Pooled windows have no owner.
std::vector<StackWindow> stored_windows(const StoredJson& json, const profile::Stacks& stacks,
                                        bool are_owned) {
    std::vector<StackWindow> windows;
    for (const StoredJson& item : json.items()) {
        const std::int64_t owner = are_owned ? item["owner"].integer().value_or(-1) : 0;
        const profile::Period period{item["from"].real().value_or(-1), item["to"].real().value_or(-1)};
        if (owner < 0 || (are_owned && owner >= std::ssize(stacks.owners)) || period.from < 0 ||
            period.to < period.from || period.to > longest_stored_s)
            refuse_stacks("windows");
        windows.push_back({static_cast<std::uint32_t>(owner), period, {}});
        for (StoredNumbers numbers(item, "values"); numbers.has_more();) {
            windows.back().values.push_back({numbers.below(stacks.stacks.size()), numbers.below(any_count),
                                             numbers.real_below(longest_stored_s)});
        }
    }
    return windows;
}

}  // namespace

void write_stacks(table::JsonBuilder& json, const profile::Stacks& stacks) {
    std::unordered_map<std::string_view, std::size_t> places;
    std::vector<std::string_view> texts;
    json.begin_object().key("frames").begin_array();
    for (const profile::Frame& frame : stacks.frames) {
        for (const std::string* text : {&frame.function, &frame.file, &frame.library}) {
            const auto [place, is_new] = places.try_emplace(*text, texts.size());
            if (is_new) texts.emplace_back(*text);
            json.value(place->second);
        }
        json.value(frame.line).value(static_cast<int>(frame.kind)).value(static_cast<int>(frame.origin));
    }
    json.end_array().key("texts").begin_array();
    for (const std::string_view text : texts) json.value(text);
    json.end_array().key("stacks").begin_array();
    for (std::size_t index = 0; index < stacks.stacks.size(); ++index) {
        const auto [caller, frame] = stacks.stacks[index];
        json.value(caller == Stack::none ? 0 : index - caller).value(frame);
    }
    json.end_array().key("owners").begin_array();
    for (const profile::StackOwner& owner : stacks.owners) {
        json.begin_object().member("step", owner.step.name()).member("node", owner.node);
        json.member("rank", owner.rank).member("launch", owner.launch).end_object();
    }
    json.end_array();
    write_windows(json.key("windows"), stacks.windows);
    write_windows(json.key("pooled"), stacks.pooled);
    json.end_object();
}

std::shared_ptr<const profile::Stacks> stored_stacks(const StoredJson& json) {
    auto stacks = std::make_shared<profile::Stacks>();
    const std::vector<StoredJson> texts = json["texts"].items();
    for (StoredNumbers numbers(json, "frames"); numbers.has_more();) {
        const auto text = [&] { return texts[numbers.below(texts.size())].text(); };
        // A kind or origin of a later release is kept, and matches none of today's.
        stacks->frames.push_back({text(), text(), text(),
                                  static_cast<std::int64_t>(numbers.real_below(0x1p63)),
                                  static_cast<profile::FrameKind>(numbers.below(256)),
                                  static_cast<profile::FrameOrigin>(numbers.below(256))});
    }
    for (StoredNumbers numbers(json, "stacks"); numbers.has_more();) {
        const auto index = static_cast<std::uint32_t>(stacks->stacks.size());
        const std::uint32_t back = numbers.below(std::uint64_t{index} + 1);
        stacks->stacks.push_back(
            {back == 0 ? Stack::none : index - back, numbers.below(stacks->frames.size())});
    }
    for (const StoredJson& owner : json["owners"].items()) {
        const auto step = StepId::parse(owner["step"].text());
        if (!step) refuse_stacks("owners");
        stacks->owners.push_back(
            {*step, owner["node"].text(), owner["rank"].integer(), owner["launch"].integer().value_or(0)});
    }
    stacks->windows = stored_windows(json["windows"], *stacks, /*are_owned=*/true);
    stacks->pooled = stored_windows(json["pooled"], *stacks, /*are_owned=*/false);
    return stacks;
}

}  // namespace sextant::exports
