#include "sextant/hdf5/tree.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <set>
#include <utility>

namespace sextant::hdf5 {
namespace {

bool is_flat(const Type& type) {
    return type.is_number() || type.kind == TypeClass::string;
}

bool fits_a_tree(const Dataset& dataset) {
    const Type& type = *dataset.type;
    const bool flat_compound =
        type.kind == TypeClass::compound &&
        std::ranges::all_of(type.members, [](const Member& m) { return is_flat(m.type); });
    return dataset.shape.size() == 1 && type.size > 0 && (is_flat(type) || flat_compound) &&
           !dataset.lies_elsewhere;
}

/// Walks the structure first and reads all tables afterwards, in one pass through the file.
class TreeLoader {
public:
    explicit TreeLoader(File& file) : file_(file) {}

    bool walk(const Object& group, Tree& tree, int depth) {
        constexpr int deepest = 8;
        if (depth > deepest || !take_attributes(group, tree.attributes)) return false;
        tree.name = group.name();
        for (const Link& link : file_.links(group)) {
            constexpr std::size_t max_objects =
                1'000'000;  // Shared groups can make a small file a huge tree.
            if (link.kind != LinkKind::hard || ++objects_ > max_objects) return false;
            const Object child{link.address, group.path_of(link.name)};
            const ObjectKind kind = file_.kind(child);
            if (kind == ObjectKind::named_type) return false;
            if (kind == ObjectKind::dataset && !take_table(child, tree.tables.emplace_back())) return false;
            if (kind == ObjectKind::group && !walk(child, tree.groups.emplace_back(), depth + 1))
                return false;
        }
        return true;
    }

    void read_rows(Tree& tree) {
        std::vector<RowRequest> requests;
        add_requests(tree, requests);
        file_.read_together(requests);
    }

private:
    bool take_attributes(const Object& object, std::vector<Attribute>& attributes) {
        attributes = file_.attributes(object);
        return std::ranges::none_of(attributes, [](const Attribute& attribute) {
            return std::holds_alternative<std::monostate>(attribute.value);
        });
    }

    bool take_table(const Object& object, TreeTable& table) {
        Dataset dataset = file_.dataset(object);
        if (!fits_a_tree(dataset) || dataset.logical_bytes() > largest_tree_bytes - bytes_) return false;
        bytes_ += dataset.logical_bytes();
        table.name = object.name();
        table.type = dataset.type;
        datasets_.push_back(std::move(dataset));
        return take_attributes(object, table.attributes);
    }

    // Visits tables in the order of walk(): by name, among the groups beside them.
    void add_requests(Tree& tree, std::vector<RowRequest>& requests) {
        auto group = tree.groups.begin();
        for (TreeTable& table : tree.tables) {
            for (; group != tree.groups.end() && group->name < table.name; ++group)
                add_requests(*group, requests);
            requests.push_back({.dataset = &datasets_[requests.size()], .rows = &table.rows});
        }
        for (; group != tree.groups.end(); ++group) add_requests(*group, requests);
    }

    File& file_;
    std::vector<Dataset> datasets_;
    std::uint64_t bytes_ = 0;
    std::size_t objects_ = 0;
};

template <typename Item, typename Test>
bool has_each(const std::vector<Item>& whole, const std::vector<Item>& part, Test test) {
    return std::ranges::all_of(part, [&](const Item& item) {
        const auto found = std::ranges::lower_bound(whole, item.name, {}, &Item::name);
        return found != whole.end() && found->name == item.name && test(*found, item);
    });
}

bool begins_with_rows(const TreeTable& whole, const TreeTable& part) {
    return *whole.type == *part.type && whole.rows.size() >= part.rows.size() &&
           (part.rows.empty() || std::memcmp(whole.rows.data(), part.rows.data(), part.rows.size()) == 0) &&
           has_each(whole.attributes, part.attributes, std::equal_to<>());
}

}  // namespace

std::optional<Tree> load_tree(File& file, const Object& group) {
    Tree tree;
    TreeLoader loader(file);
    if (!loader.walk(group, tree, 0)) return std::nullopt;
    loader.read_rows(tree);
    return tree;
}

void check_group(File& file, const Object& group) {
    std::set<std::uint64_t> seen;
    Bytes rows;
    for (std::vector<Object> pending{group}; !pending.empty();) {
        const Object object = std::move(pending.back());
        pending.pop_back();
        if (!seen.insert(object.address).second) continue;
        file.attributes(object);
        const ObjectKind kind = file.kind(object);
        if (kind == ObjectKind::group) std::ranges::move(file.children(object), std::back_inserter(pending));
        if (kind != ObjectKind::dataset) continue;
        const Dataset dataset = file.dataset(object);
        if (dataset.lies_elsewhere)
            throw Error(file.path() + ": " + object.path + ": its values lie in other files");
        if (dataset.type->variable) {
            file.text_bytes(dataset);
        } else if (dataset.elements > 0) {
            const std::uint64_t step = dataset.rows_per_read(1 << 20);
            for (std::uint64_t first = 0; first < dataset.rows(); first += step)
                file.read(dataset, rows, first, step);
        }
    }
}

std::uint64_t table_bytes(const Tree& tree) {
    std::uint64_t bytes = 0;
    for (const TreeTable& table : tree.tables) bytes += table.rows.size();
    for (const Tree& group : tree.groups) bytes += table_bytes(group);
    return bytes;
}

void sort_tree(Tree& tree) {
    std::ranges::sort(tree.attributes, {}, &Attribute::name);
    std::ranges::sort(tree.tables, {}, &TreeTable::name);
    std::ranges::sort(tree.groups, {}, &Tree::name);
    for (TreeTable& table : tree.tables) std::ranges::sort(table.attributes, {}, &Attribute::name);
    for (Tree& group : tree.groups) sort_tree(group);
}

bool contains(const Tree& whole, const Tree& part) {
    return has_each(whole.attributes, part.attributes, std::equal_to<>()) &&
           has_each(whole.tables, part.tables, begins_with_rows) &&
           has_each(whole.groups, part.groups, contains);
}

}  // namespace sextant::hdf5
