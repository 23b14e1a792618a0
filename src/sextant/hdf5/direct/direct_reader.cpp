#include "sextant/hdf5/direct/links.hpp"
#include "sextant/hdf5/direct/messages.hpp"
#include "sextant/hdf5/direct/values.hpp"

namespace sextant::hdf5 {
namespace {

class DirectReader final : public Reader {
public:
    explicit DirectReader(const Source& source) : cache_(source) {}

    ObjectKind kind(const Object& object) override { return header_of(object).kind(); }
    std::vector<Link> links(const Object& group) override { return read_links(cache_, header_of(group)); }
    std::vector<Attribute> attributes(const Object& object) override {
        return parse_attributes(header_of(object), types_, cache_);
    }

    Dataset dataset(const Object& object) override {
        Dataset dataset = parse_dataset(header_of(object), types_, cache_.source());
        dataset.object = object;
        return dataset;
    }

    std::uint64_t stored_bytes(const Dataset& dataset) override { return values_.stored_bytes(dataset); }

    /// Each reference begins with its string's length, so the heap need not be read.
    std::uint64_t text_bytes(const Dataset& dataset, std::uint64_t first, std::uint64_t count) override {
        Bytes references(count * dataset.row_bytes() / dataset.type->size * heap_reference_size);
        const RowRequest request{&dataset, &references, first, count};
        values_.read({&request, 1});
        std::uint64_t total = 0;
        for (Cursor in(references, "a string"); in.remaining() > 0; in.skip(heap_reference_size - 4))
            total += in.u32();
        return total;
    }

    void read(std::span<const RowRequest> requests) override { values_.read(requests); }

private:
    const Header& header_of(const Object& object) {
        header_.load(cache_, object.address);
        return header_;
    }

    BlockCache cache_;
    Header header_;
    TypeCache types_{cache_};
    ValueReader values_{cache_};
};

}  // namespace

std::unique_ptr<Reader> make_direct_reader(const Source& source) {
    return std::make_unique<DirectReader>(source);
}

}  // namespace sextant::hdf5
