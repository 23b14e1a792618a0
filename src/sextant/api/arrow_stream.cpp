#include <cerrno>
#include <cstdint>
#include <deque>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "sextant/api/arrow_abi.hpp"
#include "sextant/api/table.hpp"

namespace sextant::api {
namespace {

using SharedTable = std::shared_ptr<const Table::State>;

/// What an ArrowSchema or ArrowArray points to. A reader may move a child out and keep it, so each has its
/// own.
template <typename Node>
struct ArrowOwner {
    explicit ArrowOwner(SharedTable shared) : table(std::move(shared)) {}
    ArrowOwner(const ArrowOwner&) = delete;
    ArrowOwner& operator=(const ArrowOwner&) = delete;
    ~ArrowOwner() {
        for (Node& child : children) {
            if (child.release != nullptr) child.release(&child);
        }
    }

    Node& add_child() { return *child_pointers.emplace_back(&children.emplace_back()); }

    static void release(Node* node) {
        delete static_cast<ArrowOwner*>(node->private_data);
        node->release = nullptr;
    }

    SharedTable table;
    std::string format;
    std::vector<const void*> buffers;
    std::deque<Node> children;
    std::vector<Node*> child_pointers;
};

std::string arrow_format(table::Type type, const std::string& zone_name) {
    switch (type) {
        case table::Type::integer:
            return "l";
        case table::Type::real:
            return "g";
        case table::Type::boolean:
            return "b";
        case table::Type::instant:
            return "tss:" + zone_name;
        case table::Type::text:
            break;
    }
    return "U";
}

ArrowSchema hand_over(std::unique_ptr<ArrowOwner<ArrowSchema>> owner, const char* name) {
    constexpr std::int64_t nullable = 2;
    return {.format = owner->format.c_str(),
            .name = name,
            .flags = owner->children.empty() ? nullable : 0,
            .n_children = static_cast<std::int64_t>(owner->children.size()),
            .children = owner->child_pointers.data(),
            .release = ArrowOwner<ArrowSchema>::release,
            .private_data = owner.release()};
}

ArrowArray hand_over(std::unique_ptr<ArrowOwner<ArrowArray>> owner, std::size_t unknown) {
    return {.length = static_cast<std::int64_t>(owner->table->rows),
            .null_count = static_cast<std::int64_t>(unknown),
            .n_buffers = static_cast<std::int64_t>(owner->buffers.size()),
            .n_children = static_cast<std::int64_t>(owner->children.size()),
            .buffers = owner->buffers.data(),
            .children = owner->child_pointers.data(),
            .release = ArrowOwner<ArrowArray>::release,
            .private_data = owner.release()};
}

ArrowSchema arrow_schema(const SharedTable& table) {
    auto whole = std::make_unique<ArrowOwner<ArrowSchema>>(table);
    whole->format = "+s";
    for (std::size_t index = 0; index < table->columns.size(); ++index) {
        auto column = std::make_unique<ArrowOwner<ArrowSchema>>(table);
        column->format = arrow_format(table->stored[index].type, table->zone_name);
        ArrowSchema& child = whole->add_child();
        child = hand_over(std::move(column), table->columns[index].name.c_str());
    }
    return hand_over(std::move(whole), "");
}

ArrowArray arrow_rows(const SharedTable& table) {
    auto whole = std::make_unique<ArrowOwner<ArrowArray>>(table);
    whole->buffers.resize(1);  // No row as a whole is null.
    for (const StoredColumn& stored : table->stored) {
        auto column = std::make_unique<ArrowOwner<ArrowArray>>(table);
        column->buffers.push_back(stored.known_bits.data());
        column->buffers.push_back(stored.values());
        if (stored.type == table::Type::text) column->buffers.push_back(stored.bytes.data());
        ArrowArray& child = whole->add_child();
        child = hand_over(std::move(column), stored.unknown);
    }
    return hand_over(std::move(whole), 0);
}

struct TableStream {
    SharedTable table;
    bool ended = false;

    static TableStream& of(ArrowArrayStream* stream) {
        return *static_cast<TableStream*>(stream->private_data);
    }
};

int stream_schema(ArrowArrayStream* stream, ArrowSchema* out) try {
    *out = arrow_schema(TableStream::of(stream).table);
    return 0;
} catch (const std::bad_alloc&) {
    return ENOMEM;
}

// All rows come as one batch. An array without `release` marks the end.
int stream_next(ArrowArrayStream* stream, ArrowArray* out) try {
    TableStream& self = TableStream::of(stream);
    *out = self.ended ? ArrowArray{} : arrow_rows(self.table);
    self.ended = true;
    return 0;
} catch (const std::bad_alloc&) {
    return ENOMEM;
}

void release_stream(ArrowArrayStream* stream) {
    delete &TableStream::of(stream);
    stream->release = nullptr;
}

}  // namespace

void Table::to_arrow(ArrowArrayStream* stream) const {
    *stream = {.get_schema = stream_schema,
               .get_next = stream_next,
               .get_last_error = [](ArrowArrayStream*) { return "out of memory"; },
               .release = release_stream,
               .private_data = new TableStream{state_, state_->rows == 0}};
}

}  // namespace sextant::api
