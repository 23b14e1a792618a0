#include "recorder/probes/stacks/profiler/window_writer.hpp"

#include <algorithm>

namespace sextant::recorder {
namespace {

using Stack = WindowWriter::Stack;

// For each rank. With about 110 regular windows in the first day, that is under 0.5 MB.
constexpr std::int64_t first_bytes = 64 << 10;
constexpr std::int64_t bytes_per_window = 3 << 10;
constexpr std::int64_t least_bytes = 400;
// A stack with 1% of a window's time may take 1% of this for its names.
constexpr double bytes_for_all = 128 << 10;
constexpr std::int64_t row_bytes = 6;

bool is_runtime(const Frame* frame) {
    return frame->origin == FrameOrigin::mpi || frame->origin == FrameOrigin::openmp;
}
bool is_system(const Frame* frame) {
    return frame->origin == FrameOrigin::system;
}

bool is_physical(const Frame* frame) {
    return frame->kind != FrameKind::inlined;
}
bool is_python(const Frame* frame) {
    return frame->kind == FrameKind::python;
}

const Frame* omitted(std::string_view text, FramePool& pool) {
    return pool.keep({.function = text, .kind = FrameKind::omitted});
}

// What every thread starts in, and how MPI and OpenMP do their waiting, tell their users nothing.
void trim(Stack& stack, FramePool& pool) {
    const auto is_start_up = [](const Frame* frame) {
        return is_system(frame) || frame->function == "_start";
    };
    stack.erase(stack.begin() + 1, std::find_if_not(stack.begin() + 1, stack.end() - 1, is_start_up));
    const auto is_below_user = [](const Frame* frame) {
        return is_runtime(frame) || is_system(frame) || frame->kind == FrameKind::kernel;
    };
    const auto tail = std::find_if_not(stack.rbegin(), stack.rend(), is_below_user).base();
    const auto entry = std::find_if(tail, stack.end(), is_runtime);
    if (entry == stack.end()) return;
    if ((*entry)->origin == FrameOrigin::openmp)
        *entry = pool.keep(
            {.function = "(OpenMP runtime)", .library = (*entry)->library, .origin = FrameOrigin::openmp});
    stack.erase(entry + 1, stack.end());
}

template <typename Test>
std::size_t last_where(const Stack& stack, Test test) {
    return std::max<std::ptrdiff_t>(
        std::find_if(stack.rbegin(), stack.rend(), test).base() - stack.begin() - 1, 0);
}

// Keeps what the tables of functions rest on: the leaf, the innermost Python, and the user's own line with
// what it calls.
Stack without_callers(const Stack& stack, FramePool& pool) {
    const std::size_t leaf = last_where(stack, is_physical);
    const std::size_t python = last_where(stack, is_python);
    const std::size_t own = last_where(stack, [&](const Frame* one) {
        return one->origin == FrameOrigin::own &&
               (python == 0 ? one->kind == FrameKind::native : one->kind == FrameKind::python);
    });
    Stack kept{stack.front()};
    for (std::size_t at = 1; at < stack.size(); ++at) {
        const bool is_called_by_own = own > 0 && at == own + 1 && stack[at]->kind != FrameKind::inlined;
        if (at == python || at == own || is_called_by_own || (at >= leaf && at < leaf + 3)) {
            kept.push_back(stack[at]);
        } else if (at < leaf && kept.back()->kind != FrameKind::omitted) {
            kept.push_back(omitted("(...)", pool));
        }
    }
    return kept;
}

// The leaf loses its line and what is inlined in it, and Python what runs under it.
Stack without_lines(const Stack& stack, FramePool& pool) {
    const std::size_t python = last_where(stack, is_python);
    Stack kept(stack.begin(),
               stack.begin() +
                   static_cast<std::ptrdiff_t>(python > 0 ? python : last_where(stack, is_physical)) + 1);
    Frame leaf = *kept.back();
    leaf.line = 0;
    kept.back() = pool.keep(leaf);
    return kept;
}

// The user's own line, if there is one, still gets the time.
Stack without_function(const Stack& stack, FramePool& pool) {
    const std::size_t own =
        last_where(stack, [](const Frame* one) { return one->origin == FrameOrigin::own; });
    if (own == 0 || own + 1 == stack.size()) return {stack.front(), omitted("(other)", pool)};
    return {stack.front(), omitted("(...)", pool), stack[own], omitted("(other)", pool)};
}

Stack only_program(const Stack& stack, FramePool& pool) {
    return {stack.front(), omitted("(other)", pool)};
}

struct Stage {
    std::size_t rows;  ///< With the earlier stages', as is the next.
    double share_of_bytes;
    Stack (*shorten)(const Stack&, FramePool&);
};
constexpr std::array stages{Stage{200, 0.5, without_callers}, Stage{280, 0.7, without_lines},
                            Stage{400, 0.95, without_function}, Stage{420, 1.0, only_program}};

}  // namespace

void WindowWriter::add(MaybeCount rank, Stack stack, const Weight& weight) {
    trim(stack, pool_);
    by_rank_[rank][std::move(stack)].add(weight);
}

std::uint32_t WindowWriter::define(Stack stack, Budget& bytes) {
    if (stack.size() > 1) trim(stack, pool_);
    constexpr std::size_t dearest_bytes = 1024;
    if (table_.bytes_to_add(stack) > dearest_bytes) stack = without_callers(stack, pool_);
    bytes.spend(table_.bytes_to_add(stack));
    const std::uint32_t number = table_.add(stack);
    for (const std::string& payload : table_.take_records()) write_(journal::Type::names, payload);
    return number;
}

journal::List WindowWriter::choose(Weights weights, std::int64_t& allowance) {
    double total_ns = 1;
    for (const auto& [stack, weight] : weights) total_ns += static_cast<double>(weight.ns);
    const auto available = static_cast<double>(std::max(allowance, least_bytes));
    std::map<std::uint32_t, Weight> rows;
    std::int64_t spent = 0;
    for (const Stage& stage : stages) {
        std::vector<const Weights::value_type*> heaviest;
        for (const auto& entry : weights) heaviest.push_back(&entry);
        std::ranges::stable_sort(heaviest, std::greater(),
                                 [](const auto* entry) { return entry->second.ns; });
        Weights left;
        for (const auto* entry : heaviest) {
            const auto& [stack, weight] = *entry;
            const auto bytes = rows.size() < stage.rows
                                   ? row_bytes + static_cast<std::int64_t>(table_.bytes_to_add(stack))
                                   : INT32_MAX;
            const double fair_bytes = row_bytes + (bytes_for_all * static_cast<double>(weight.ns) / total_ns);
            if (static_cast<double>(bytes) <= fair_bytes &&
                static_cast<double>(spent + bytes) <= stage.share_of_bytes * available) {
                spent += bytes;
                rows[table_.add(stack)].add(weight);
            } else {
                left[stage.shorten(stack, pool_)].add(weight);
            }
        }
        weights = std::move(left);
    }
    for (const auto& [stack, weight] : weights) rows[table_.add(stack)].add(weight);
    allowance -= spent;
    journal::List values;
    std::uint32_t previous = 0;
    for (const auto& [stack, weight] : rows)
        values.add(stack - std::exchange(previous, stack))
            .add(weight.samples)
            .add((weight.ns + (ns_per_ms / 2)) / ns_per_ms);
    return values;
}

void WindowWriter::end_window(Count from_ms, Count to_ms, bool is_regular) {
    using Key = journal::Stacks;
    for (auto& [rank, weights] : std::exchange(by_rank_, {})) {
        std::int64_t& allowance = allowances_.try_emplace(rank, first_bytes).first->second;
        if (is_regular) allowance += bytes_per_window;
        const journal::List values = choose(std::move(weights), allowance);
        for (const std::string& payload : table_.take_records()) write_(journal::Type::names, payload);
        write_(journal::Type::stacks, journal::Fields<Key>()
                                          .number(Key::time_ms, to_ms)
                                          .number(Key::from_ms, from_ms)
                                          .number(Key::rank, rank)
                                          .text(Key::values, values.bytes())
                                          .payload());
    }
}

}  // namespace sextant::recorder
