#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sextant/base/io/descriptor.hpp"

namespace sextant {

/// Where a stream's bytes come from. read() returns 0 only at the end, and throws Error.
class ByteSource {
public:
    virtual ~ByteSource() = default;
    virtual std::size_t read(char* target, std::size_t size) = 0;
};

/// Text from a file, a pipe or memory, read once from start to end. Content in gzip, zstd, xz or UTF-16
/// is decoded, a byte order mark is dropped, and lines that all end in CR alone are given with LF.
class InputStream {
public:
    static constexpr std::size_t longest_line = std::size_t{16} << 20U;

    /// What reading does where encoded content is cut or damaged.
    enum class OnDamage : std::uint8_t { fail, end_early };

    /// "-" is standard input. Throws Error if it cannot be opened.
    explicit InputStream(const std::string& path, OnDamage on_damage = OnDamage::fail);
    InputStream(std::string name, Descriptor descriptor, OnDamage on_damage = OnDamage::fail);
    /// Borrows the bytes.
    static InputStream from_memory(std::string name, std::string_view bytes);

    /// The path, or "standard input".
    [[nodiscard]] const std::string& name() const { return name_; }
    /// Of an uncompressed regular file; otherwise 0.
    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// Why it ended early, after its last whole line; otherwise empty.
    [[nodiscard]] std::string_view damage() const {
        return damage_ == nullptr ? std::string_view() : *damage_;
    }

    /// The next `size` bytes, or all that are left, without consuming them. Valid until the next call.
    std::string_view peek(std::size_t size);
    bool at_end() { return peek(1).empty(); }
    /// Consumes bytes that peek() has shown.
    void skip(std::size_t size) { position_ += size; }
    /// Fills the target unless the stream ends first.
    std::size_t read(char* target, std::size_t size);

    /// The next line without its LF or CRLF, valid until the next call. Throws Error past longest_line.
    std::optional<std::string_view> read_line();
    /// Of the line that read_line() gave last, from 1.
    [[nodiscard]] std::uint64_t line_number() const { return line_number_; }

    /// Replaces `block` with about `size` bytes of whole lines; only the stream's last line may lack its
    /// LF. False at the end. Throws Error past longest_line.
    bool read_lines(std::string& block, std::size_t size);

private:
    InputStream(std::string name, std::unique_ptr<ByteSource> source, std::uint64_t size);
    void decode(OnDamage on_damage);
    void push_back_buffer();
    [[nodiscard]] std::size_t line_length();

    std::string name_;
    std::unique_ptr<ByteSource> source_;
    const std::string* damage_ = nullptr;  ///< Within source_.
    std::uint64_t size_ = 0;
    std::string buffer_;
    std::size_t position_ = 0;
    bool ended_ = false;
    std::uint64_t line_number_ = 0;
};

/// The whole text of a configuration file. Throws Error past 1 MiB.
std::string read_configuration(const std::string& path);

}  // namespace sextant
