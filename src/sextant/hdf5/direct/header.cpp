#include "sextant/hdf5/direct/header.hpp"

#include <algorithm>

namespace sextant::hdf5 {
namespace {

constexpr const char* header_name = "its object header";
constexpr std::uint64_t max_header_bytes = 64 << 20;

}  // namespace

void Header::load(BlockCache& cache, std::uint64_t address) {
    if (address_ == address) return;
    address_.reset();
    bytes_.clear();
    messages_.clear();
    load_first_block(cache, address);

    Allowance allowance(std::min(cache.source().end(), max_header_bytes), header_name);
    for (std::size_t next = 0; next < messages_.size();) {
        const Message message = messages_[next++];
        if (message.type != MessageType::continuation) continue;
        Cursor in(bytes(message), header_name);
        const std::uint64_t start = in.u64();
        const std::uint64_t size = in.u64();
        allowance.spend(size);
        load_continuation(cache, start, size);
    }
    address_ = address;
}

void Header::load_first_block(BlockCache& cache, std::uint64_t address) {
    constexpr std::uint64_t old_prefix = 16;
    constexpr std::uint64_t longest_prefix = 34;
    cache.source().require(address, old_prefix, header_name);
    const View start =
        cache.view(address, std::min(longest_prefix, cache.source().end() - address), header_name);
    Cursor in(start, header_name);
    version_two_ = as_text(start).starts_with("OHDR");
    std::uint64_t size = 0;
    if (version_two_) {
        in.skip(4);
        in.version(2, 2);
        const unsigned flags = in.u8();
        ordered_ = (flags & 0x04U) != 0;
        if ((flags & 0x20U) != 0) in.skip(16);  // Four times.
        if ((flags & 0x10U) != 0) in.skip(4);   // When attributes turn dense.
        size = in.number(1U << (flags & 3U));
    } else {
        ordered_ = false;
        in.version(1, 1);
        in.skip(7);
        size = in.u32();
        in.skip(4);
    }
    if (size > max_header_bytes) in.fail("is larger than 64 MiB");

    const std::uint64_t prefix = start.size() - in.remaining();
    const View block = cache.view(address, prefix + size + (version_two_ ? 4 : 0), header_name);
    if (version_two_) checksummed(block, header_name);
    add_messages(block.subspan(prefix, size), address + prefix);
}

void Header::load_continuation(BlockCache& cache, std::uint64_t address, std::uint64_t size) {
    const View block = cache.view(address, size, header_name);
    if (!version_two_) {
        add_messages(block, address);
        return;
    }
    Cursor in = checksummed(block, header_name);
    in.signature("OCHK");
    add_messages(in.rest(), address + 4);
}

void Header::add_messages(View block, std::uint64_t address) {
    const std::size_t base = bytes_.size();
    bytes_.insert(bytes_.end(), block.begin(), block.end());
    const std::size_t unused = version_two_ ? (ordered_ ? 2 : 0) : 3;
    const std::size_t prefix = (version_two_ ? 4 : 5) + unused;
    for (Cursor in(block, header_name); in.remaining() >= prefix;) {
        const auto type = static_cast<MessageType>(version_two_ ? in.u8() : in.u16());
        const unsigned size = in.u16();
        const unsigned flags = in.u8();
        in.skip(unused);
        const std::size_t offset = block.size() - in.remaining();
        in.skip(size);
        if (type > MessageType::last_known) in.fail("holds a message of an unknown type");
        if (type == MessageType::padding) continue;
        messages_.push_back(
            {type, (flags & 2U) != 0, static_cast<std::uint32_t>(base + offset), size, address + offset});
    }
}

const Message* Header::find(MessageType type) const {
    for (const Message& message : messages_) {
        if (message.type == type) return &message;
    }
    return nullptr;
}

Cursor Header::body(const Message& message, const char* what) const {
    if (message.shared) throw Unsupported("shared header messages");
    return {bytes(message), what};
}

ObjectKind Header::kind() const {
    const auto has = [this](MessageType type) { return find(type) != nullptr; };
    const bool typed = has(MessageType::datatype);
    const bool shaped = has(MessageType::dataspace);
    const bool stored = has(MessageType::layout);
    if (typed && shaped && stored) return ObjectKind::dataset;
    if (has(MessageType::symbol_table) || has(MessageType::link_info)) return ObjectKind::group;
    if (typed && !shaped && !stored) return ObjectKind::named_type;
    throw Damage("its object header describes neither a group nor a dataset");
}

}  // namespace sextant::hdf5
