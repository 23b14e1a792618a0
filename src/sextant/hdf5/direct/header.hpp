#pragma once

#include <optional>
#include <vector>

#include "sextant/hdf5/direct/source.hpp"

namespace sextant::hdf5 {

enum class MessageType : std::uint16_t {
    padding = 0x00,
    dataspace = 0x01,
    link_info = 0x02,
    datatype = 0x03,
    old_fill_value = 0x04,
    fill_value = 0x05,
    link = 0x06,
    external_files = 0x07,
    layout = 0x08,
    filters = 0x0b,
    attribute = 0x0c,
    continuation = 0x10,
    symbol_table = 0x11,
    attribute_info = 0x15,
    cache_image = 0x18,
    last_known = cache_image,
};

struct Message {
    MessageType type;
    bool shared;  ///< The body only says where the real message is.
    std::uint32_t offset;
    std::uint32_t size;
    std::uint64_t address;  ///< Of the body, in the file.
};

/// The messages of one object header, of version 1 or 2. Reused from object to object.
class Header {
public:
    /// Does nothing if that header is the one already loaded.
    void load(BlockCache& cache, std::uint64_t address);

    [[nodiscard]] const std::vector<Message>& messages() const { return messages_; }
    [[nodiscard]] const Message* find(MessageType type) const;
    [[nodiscard]] View bytes(const Message& message) const {
        return View(bytes_).subspan(message.offset, message.size);
    }
    /// Throws Unsupported for a shared message.
    [[nodiscard]] Cursor body(const Message& message, const char* what) const;
    [[nodiscard]] ObjectKind kind() const;

private:
    void load_first_block(BlockCache& cache, std::uint64_t address);
    void load_continuation(BlockCache& cache, std::uint64_t address, std::uint64_t size);
    void add_messages(View block, std::uint64_t address);

    std::optional<std::uint64_t> address_;
    bool version_two_ = false;
    bool ordered_ = false;
    Bytes bytes_;
    std::vector<Message> messages_;
};

}  // namespace sextant::hdf5
