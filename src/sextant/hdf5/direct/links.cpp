#include "sextant/hdf5/direct/links.hpp"

#include "sextant/hdf5/direct/tree_node.hpp"

namespace sextant::hdf5 {
namespace {

/// A version 1 B-tree over nodes of symbols, whose names are in a local heap.
class SymbolTable {
public:
    SymbolTable(BlockCache& cache, std::uint64_t heap)
        : cache_(cache),
          names_(read_local_heap(cache, heap)),
          name_bytes_(names_.size(), what),
          node_bytes_(cache.source().end(), what) {}

    std::vector<Link> read(std::uint64_t root) {
        std::vector<std::uint64_t> nodes{root};
        std::vector<std::uint64_t> children;
        for (int level = TreeNode::any_level; level != 0; nodes.swap(children)) {
            const int expected = level == TreeNode::any_level ? level : level - 1;
            children.clear();
            level = 0;
            for (const std::uint64_t address : nodes) {
                const TreeNode node(cache_, address, TreeNode::Of::symbols, key_size, expected, node_bytes_);
                level = node.level();
                for (unsigned i = 0; i < node.size(); ++i) children.push_back(node.child(i));
            }
        }
        for (const std::uint64_t address : nodes) add_symbols(address);
        return std::move(links_);
    }

private:
    static constexpr const char* what = "its symbol table";
    static constexpr std::size_t key_size = 8;

    static Bytes read_local_heap(BlockCache& cache, std::uint64_t address) {
        Cursor in = cache.cursor(address, 32, "its heap of names");
        in.signature("HEAP");
        in.version(0, 0);
        in.skip(3);
        const std::uint64_t size = in.u64();
        in.skip(8);
        const View names = cache.view(in.u64(), size, "its heap of names");
        return {names.begin(), names.end()};
    }

    std::string_view name_at(std::uint64_t offset) {
        Cursor in(names_, "its heap of names");
        in.skip(offset);
        const std::string_view name = in.terminated_text();
        name_bytes_.spend(name.size() + 1);
        return name;
    }

    void add_symbols(std::uint64_t address) {
        constexpr std::uint64_t prefix_size = 8;
        constexpr std::uint64_t entry_size = 40;
        constexpr std::uint32_t soft_link = 2;
        Cursor prefix = cache_.cursor(address, prefix_size, what);
        prefix.signature("SNOD");
        prefix.version(1, 1);
        prefix.skip(1);
        const unsigned count = prefix.u16();
        node_bytes_.spend(prefix_size + count * entry_size);
        if (links_.empty()) links_.reserve(2ULL * count);
        for (Cursor in = cache_.cursor(address + prefix_size, count * entry_size, what);
             in.remaining() > 0;) {
            Link& link = links_.emplace_back();
            link.name = name_at(in.u64());
            link.address = in.u64();
            const bool soft = in.u32() == soft_link;
            in.skip(4);
            const std::uint32_t target = in.u32();
            in.skip(12);
            if (soft)
                link = {
                    .name = link.name, .kind = LinkKind::soft, .target_path = std::string(name_at(target))};
        }
    }

    BlockCache& cache_;
    Bytes names_;
    Allowance name_bytes_;
    Allowance node_bytes_;
    std::vector<Link> links_;
};

}  // namespace

Link parse_link_message(View message) {
    enum : unsigned { hard = 0, soft = 1, external = 64 };
    Cursor in(message, "a link");
    in.version(1, 1);
    const unsigned flags = in.u8();
    const unsigned type = (flags & 0x08U) != 0 ? in.u8() : hard;
    if ((flags & 0x04U) != 0) in.skip(8);  // Creation order.
    if ((flags & 0x10U) != 0) in.skip(1);  // Character set.
    Link link{.name = std::string(as_text(in.take(in.number(1U << (flags & 3U)))))};
    if (type == hard) {
        link.address = in.u64();
    } else if (type == soft) {
        link.kind = LinkKind::soft;
        link.target_path = as_text(in.take(in.u16()));
    } else if (type == external) {
        Cursor target(in.take(in.u16()), "an external link");
        target.version(0, 0);
        link.kind = LinkKind::external;
        link.target_file = target.terminated_text();
        link.target_path = target.terminated_text();
    } else if (type > external) {
        link.kind = LinkKind::user_defined;
    } else {
        in.fail("is of an unknown kind");
    }
    return link;
}

std::vector<Link> read_links(BlockCache& cache, const Header& group) {
    if (const Message* table = group.find(MessageType::symbol_table)) {
        Cursor in(group.bytes(*table), "its symbol table");
        const std::uint64_t root = in.u64();
        return SymbolTable(cache, in.u64()).read(root);
    }
    const Message* info = group.find(MessageType::link_info);
    if (info == nullptr) throw Damage("is not a group");
    Cursor in(group.bytes(*info), "its link information");
    in.version(0, 0);
    if ((in.u8() & 1U) != 0) in.skip(8);  // The highest creation order.
    if (const std::uint64_t heap = in.u64(); heap != no_address)
        return read_dense_links(cache, heap, in.u64());

    std::vector<Link> links;
    for (const Message& message : group.messages()) {
        if (message.type == MessageType::link) links.push_back(parse_link_message(group.bytes(message)));
    }
    return links;
}

}  // namespace sextant::hdf5
