#include "sextant/hdf5/direct/values.hpp"

#include <algorithm>

#include "sextant/hdf5/direct/chunk_arrays.hpp"
#include "sextant/hdf5/direct/datatype.hpp"
#include "sextant/hdf5/direct/tree_node.hpp"

namespace sextant::hdf5 {
namespace {

constexpr const char* newer_chunk_index = "a chunk index, layout or type of a rare kind";

bool is_chunk_array(const Storage& storage) {
    return storage.form == Storage::Form::fixed_array || storage.form == Storage::Form::extensible_array;
}

std::uint64_t chunks_along(const Dataset& dataset, std::size_t axis) {
    return (dataset.shape[axis] + dataset.chunk[axis] - 1) / dataset.chunk[axis];
}

/// A key holds the chunk's size, its skipped filters, and where it starts on each axis and in the element.
std::size_t chunk_key_size(const Dataset& dataset) {
    return 8 + 8 * (dataset.shape.size() + 1);
}

std::uint64_t first_row_of(Cursor key) {
    key.skip(8);
    return key.u64();
}

void fill_unwritten(const RowRequest& request) {
    Bytes& rows = *request.rows;
    const Bytes& fill = request.dataset->storage.fill;
    if (fill.empty()) {
        std::fill(rows.begin(), rows.end(), std::byte{0});
        return;
    }
    for (std::size_t at = 0; at < rows.size(); at += fill.size())
        std::memcpy(&rows[at], fill.data(), fill.size());
}

template <typename Item>
void sort_by_address(std::vector<Item>& items) {
    const auto earlier = [](const Item& first, const Item& second) { return first.address < second.address; };
    // Each table's chunks are already in order, which a merge sort profits from.
    if (!std::is_sorted(items.begin(), items.end(), earlier))
        std::stable_sort(items.begin(), items.end(), earlier);
}

}  // namespace

/// Goes level by level through all trees at once, so that nodes too are read in address order.
template <typename VisitLeaf>
void ValueReader::walk_trees(const VisitLeaf& visit_leaf) {
    Allowance allowance(cache_.source().end() * plans_.size(), "its index of chunks");
    for (; !nodes_.empty(); nodes_.swap(next_nodes_)) {
        next_nodes_.clear();
        sort_by_address(nodes_);
        for (const Node& place : nodes_) {
            const Dataset& dataset = *plans_[place.plan].request.dataset;
            current_ = &dataset.object;
            const TreeNode node(cache_, place.address, TreeNode::Of::chunks, chunk_key_size(dataset),
                                place.level, allowance);
            if (node.level() == 0) {
                visit_leaf(node, place);
            } else {
                add_children(node, place);
            }
        }
    }
}

void ValueReader::add_children(const TreeNode& node, const Node& place) {
    const RowRequest& request = plans_[place.plan].request;
    const std::uint64_t band_start = request.first - request.first % request.dataset->chunk[0];
    const bool one_across = plans_[place.plan].chunks_across == 1 && plans_[place.plan].whole_rows;
    for (unsigned i = 0; i < node.size(); ++i) {
        const std::uint64_t lowest = first_row_of(node.key(i));
        std::uint64_t highest = place.highest_row;
        if (i + 1 < node.size()) {
            const std::uint64_t next = first_row_of(node.key(i + 1));
            highest = one_across && next > lowest ? next - 1 : next;
        }
        if (lowest < place.lowest_row || highest < lowest || highest > place.highest_row)
            node.key(i).fail("is out of order");
        if (highest < band_start || lowest >= request.first + request.count) continue;
        next_nodes_.push_back({node.child(i), place.plan, node.level() - 1, lowest, highest});
    }
}

void ValueReader::add_chunks(const TreeNode& leaf, const Node& place) {
    Plan& plan = plans_[place.plan];
    const Dataset& dataset = *plan.request.dataset;
    std::optional<std::pair<std::uint64_t, std::uint64_t>> previous;
    for (unsigned i = 0; i < leaf.size(); ++i) {
        Cursor key = leaf.key(i);
        Piece piece{.address = leaf.child(i), .size = key.u32(), .plan = place.plan};
        piece.skipped_filters = key.u32();
        piece.row = key.u64();
        bool inside = piece.row < dataset.shape[0];
        bool aligned = piece.row % dataset.chunk[0] == 0;
        for (std::size_t axis = 1; axis < dataset.shape.size(); ++axis) {
            const std::uint64_t start = key.u64();
            inside = inside && start < dataset.shape[axis];
            aligned = aligned && start % dataset.chunk[axis] == 0;
            piece.across = piece.across * chunks_along(dataset, axis) + start / dataset.chunk[axis];
        }
        if (!aligned) key.fail("has a chunk off the grid");
        // Shrinking a dataset deletes the chunks outside it.
        if (!inside) key.fail("has a chunk outside the dataset");
        const std::pair position(piece.row, piece.across);
        if (piece.row < place.lowest_row || piece.row > place.highest_row ||
            (previous && position <= *previous)) {
            key.fail("is out of order");
        }
        previous = position;
        if (piece.row + dataset.chunk[0] <= plan.request.first) continue;
        if (piece.row >= plan.request.first + plan.request.count) break;
        pieces_.push_back(piece);
        ++plan.chunks_found;
    }
}

void ValueReader::add_plan(const RowRequest& request) {
    const Dataset& dataset = *request.dataset;
    const Storage& storage = dataset.storage;
    if (storage.form == Storage::Form::library) throw Unsupported(newer_chunk_index);
    const auto index = static_cast<std::uint32_t>(plans_.size());
    Plan& plan = plans_.emplace_back(Plan{.request = request, .element_size = size_in_file(*dataset.type)});
    plan.row_bytes = dataset.row_bytes() / dataset.type->size * plan.element_size;
    plan.chunks_wanted = 1;
    if (dataset.layout == Layout::chunked) {
        Unfilter::require_support(dataset.filters);
        plan.chunk_bytes = checked_volume(dataset.chunk, plan.element_size);
        for (std::size_t axis = 1; axis < dataset.shape.size(); ++axis) {
            plan.chunks_across *= chunks_along(dataset, axis);
            plan.whole_rows = plan.whole_rows && dataset.chunk[axis] == dataset.shape[axis];
        }
        const std::uint64_t last_band = (request.first + request.count - 1) / dataset.chunk[0];
        plan.chunks_wanted = (last_band - request.first / dataset.chunk[0] + 1) * plan.chunks_across;
    }
    if (storage.address == no_address) return;
    if (storage.form == Storage::Form::chunk_tree) {
        nodes_.push_back({storage.address, index, TreeNode::any_level, 0, no_address});
        return;
    }
    if (is_chunk_array(storage)) {
        const std::uint64_t first = request.first / dataset.chunk[0] * plan.chunks_across;
        visit_chunk_array(
            cache_, storage, plan.chunk_bytes, first, first + plan.chunks_wanted,
            [&](const ListedChunk& chunk) {
                const std::uint64_t row = chunk.number / plan.chunks_across * dataset.chunk[0];
                pieces_.push_back({chunk.address, chunk.size, row, chunk.number % plan.chunks_across, index,
                                   chunk.skipped_filters});
                ++plan.chunks_found;
            });
        return;
    }
    if (storage.form == Storage::Form::single_chunk &&
        (dataset.chunk[0] < dataset.shape[0] || plan.chunks_across > 1)) {
        throw Damage("its shape is larger than its only chunk");
    }
    pieces_.push_back({storage.address, storage.size, 0, 0, index, storage.skipped_filters});
    plan.chunks_found = 1;
}

void ValueReader::read(std::span<const RowRequest> requests) {
    plans_.clear();
    nodes_.clear();
    pieces_.clear();
    try {
        for (const RowRequest& request : requests) {
            current_ = &request.dataset->object;
            add_plan(request);
        }
        walk_trees([this](const TreeNode& leaf, const Node& place) { add_chunks(leaf, place); });
        for (const Plan& plan : plans_) {
            // Where rows are cut across, two leaves could name one chunk, so a full count proves nothing.
            if (plan.chunks_found != plan.chunks_wanted || !plan.whole_rows) fill_unwritten(plan.request);
        }
        sort_by_address(pieces_);
        fetch_pieces();
    } catch (Damage& damage) {
        damage.object = current_;
        throw;
    }
}

void ValueReader::fetch_pieces() {
    constexpr std::uint64_t small_gap = std::uint64_t{1} << 14U;
    constexpr std::uint64_t long_stretch = std::uint64_t{1} << 16U;
    for (auto first = pieces_.begin(); first != pieces_.end();) {
        auto last = first;
        while (last + 1 != pieces_.end() && (last + 1)->address - last->address <= last->size + small_gap)
            ++last;
        // What follows a long stretch is another table's, and perhaps another thread's.
        const std::uint64_t end = last->address + last->size;
        const std::uint64_t horizon = end - first->address >= long_stretch ? end : no_address;
        for (; first != last + 1; ++first) fetch(*first, horizon);
    }
}

void ValueReader::fetch(const Piece& piece, std::uint64_t horizon) {
    const Plan& plan = plans_[piece.plan];
    const RowRequest& request = plan.request;
    const Dataset& dataset = *request.dataset;
    current_ = &dataset.object;
    if (dataset.layout != Layout::chunked) {
        cache_.copy(piece.address + request.first * plan.row_bytes, *request.rows, "its data");
        return;
    }
    const View stored = cache_.view_before(horizon, piece.address, piece.size, "a chunk");
    if (plan.chunk_bytes / max_deflate_ratio > piece.size)
        throw Damage("a chunk is too small for its declared shape");
    if (plan.whole_rows && piece.row >= request.first &&
        piece.row + dataset.chunk[0] <= request.first + request.count) {
        const auto out =
            std::span(*request.rows).subspan((piece.row - request.first) * plan.row_bytes, plan.chunk_bytes);
        unfilter_.run(dataset.filters, piece.skipped_filters, stored, out);
        return;
    }
    if (chunk_.size() < plan.chunk_bytes) chunk_.resize(plan.chunk_bytes);
    unfilter_.run(dataset.filters, piece.skipped_filters, stored, std::span(chunk_).first(plan.chunk_bytes));
    scatter(plan, piece);
}

/// Copies the part of `chunk_` that the request wants.
void ValueReader::scatter(const Plan& plan, const Piece& piece) {
    const RowRequest& request = plan.request;
    const Dataset& dataset = *request.dataset;
    const std::size_t rank = plan.whole_rows ? 1 : dataset.shape.size();
    struct Axis {
        std::uint64_t length, from_stride, to_stride;
    };
    std::array<Axis, 32> axes;
    const std::byte* from = chunk_.data();
    std::byte* to = request.rows->data();
    std::uint64_t from_stride = plan.whole_rows ? plan.row_bytes : plan.element_size;
    std::uint64_t to_stride = from_stride;
    std::uint64_t across = piece.across;
    for (std::size_t axis = rank - 1; axis > 0; --axis) {
        const std::uint64_t start = across % chunks_along(dataset, axis) * dataset.chunk[axis];
        across /= chunks_along(dataset, axis);
        axes[axis] = {std::min(dataset.chunk[axis], dataset.shape[axis] - start), from_stride, to_stride};
        to += start * to_stride;
        from_stride *= dataset.chunk[axis];
        to_stride *= dataset.shape[axis];
    }
    const std::uint64_t first = std::max(piece.row, request.first);
    axes[0] = {std::min(piece.row + dataset.chunk[0], request.first + request.count) - first, from_stride,
               to_stride};
    from += (first - piece.row) * from_stride;
    to += (first - request.first) * to_stride;

    const auto copy = [&](const auto& self, std::size_t axis, const std::byte* source,
                          std::byte* target) -> void {
        const Axis& along = axes[axis];
        if (axis + 1 == rank) {
            std::memcpy(target, source, along.length * along.from_stride);
            return;
        }
        for (std::uint64_t i = 0; i < along.length; ++i) {
            self(self, axis + 1, source + i * along.from_stride, target + i * along.to_stride);
        }
    };
    copy(copy, 0, from, to);
}

std::uint64_t ValueReader::stored_bytes(const Dataset& dataset) {
    const Storage& storage = dataset.storage;
    if (storage.form == Storage::Form::library) throw Unsupported(newer_chunk_index);
    if (storage.address == no_address) return 0;
    std::uint64_t total = 0;
    const auto add = [&](std::uint64_t address, std::uint64_t size) {
        cache_.source().require(address, size, "a chunk");
        total += size;
    };
    if (is_chunk_array(storage)) {
        visit_chunk_array(cache_, storage, checked_volume(dataset.chunk, size_in_file(*dataset.type)), 0,
                          no_address, [&](const ListedChunk& chunk) { add(chunk.address, chunk.size); });
        return total;
    }
    if (storage.form != Storage::Form::chunk_tree) return storage.size;
    plans_.assign(1, Plan{.request = {.dataset = &dataset}, .whole_rows = false});
    nodes_.assign(1, Node{storage.address, 0, TreeNode::any_level, 0, no_address});
    walk_trees([&](const TreeNode& leaf, const Node&) {
        for (unsigned i = 0; i < leaf.size(); ++i) add(leaf.child(i), leaf.key(i).u32());
    });
    return total;
}

}  // namespace sextant::hdf5
