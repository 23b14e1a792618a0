#include "sextant/base/io/input_stream.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/decoders.hpp"
#include "sextant/base/stop.hpp"

namespace sextant {
namespace {

constexpr std::size_t refill_size = std::size_t{1} << 16U;

class DescriptorSource final : public ByteSource {
public:
    DescriptorSource(std::string name, Descriptor descriptor)
        : name_(std::move(name)), descriptor_(std::move(descriptor)) {}

    std::size_t read(char* target, std::size_t size) override {
        while (true) {
            await_input(descriptor_.get());
            const ssize_t count = ::read(descriptor_.get(), target, size);
            if (count >= 0) return static_cast<std::size_t>(count);
            if (errno != EINTR) throw_system_error(name_, "read");
        }
    }

private:
    std::string name_;
    Descriptor descriptor_;
};

class MemorySource final : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}

    std::size_t read(char* target, std::size_t size) override {
        const std::size_t count = bytes_.copy(target, size);
        bytes_.remove_prefix(count);
        return count;
    }

private:
    std::string_view bytes_;
};

/// Gives bytes that were already read, then the rest.
class ResumedSource final : public ByteSource {
public:
    ResumedSource(std::string head, std::unique_ptr<ByteSource> rest)
        : head_(std::move(head)), rest_(std::move(rest)) {}

    std::size_t read(char* target, std::size_t size) override {
        if (head_.empty()) return rest_->read(target, size);
        const std::size_t count = head_.copy(target, size);
        head_.erase(0, count);
        return count;
    }

private:
    std::string head_;
    std::unique_ptr<ByteSource> rest_;
};

/// Ends at the last whole line before a failure. Part of a line could pass for another value.
class WholeLinesSource final : public ByteSource {
public:
    explicit WholeLinesSource(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

    std::size_t read(char* target, std::size_t size) override {
        while (whole_ == 0 && !ended_) refill();
        const std::size_t count = held_.copy(target, std::min(size, whole_));
        held_.erase(0, count);
        whole_ -= count;
        return count;
    }

    [[nodiscard]] const std::string& damage() const { return damage_; }

private:
    void refill() {
        const std::size_t before = held_.size();
        std::size_t count = 0;
        held_.resize(before + refill_size);
        try {
            count = source_->read(held_.data() + before, refill_size);
        } catch (const Error& error) {
            damage_ = error.what();
        }
        held_.resize(before + count);
        ended_ = count == 0;
        if (const std::size_t last = std::string_view(held_).substr(before).find_last_of("\r\n");
            last != std::string::npos) {
            whole_ = before + last + 1;
            has_lines_ = true;
        }
        // JSON may have no lines, and a line that is too long must reach the reader that refuses it.
        if ((ended_ && damage_.empty()) || !has_lines_ || held_.size() > InputStream::longest_line)
            whole_ = held_.size();
    }

    std::unique_ptr<ByteSource> source_;
    std::string held_;
    std::size_t whole_ = 0;  ///< How much of it may be given out.
    std::string damage_;
    bool has_lines_ = false;
    bool ended_ = false;
};

class CarriageReturnSource final : public ByteSource {
public:
    explicit CarriageReturnSource(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

    std::size_t read(char* target, std::size_t size) override {
        const std::size_t count = source_->read(target, size);
        std::replace(target, target + count, '\r', '\n');
        return count;
    }

private:
    std::unique_ptr<ByteSource> source_;
};

// Elsewhere a CR may be part of a name. An editor may have added one LF at the very end.
bool has_cr_line_ends(std::string_view head) {
    const std::size_t last = head.find_last_not_of("\r\n");
    return head.find('\n') > last && head.find('\r') < last && head.find('\0') == std::string_view::npos;
}

Descriptor open_input(const std::string& path) {
    Descriptor descriptor(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!descriptor) throw_system_error(path, "open");
    return descriptor;
}

}  // namespace

InputStream::InputStream(const std::string& path, OnDamage on_damage)
    : InputStream(path == "-" ? "standard input" : path, open_input(path), on_damage) {}

InputStream::InputStream(std::string name, Descriptor descriptor, OnDamage on_damage)
    : name_(std::move(name)) {
    struct stat status{};
    if (::fstat(descriptor.get(), &status) == 0 && S_ISREG(status.st_mode)) {
        size_ = static_cast<std::uint64_t>(status.st_size);
    }
    source_ = std::make_unique<DescriptorSource>(name_, std::move(descriptor));
    decode(on_damage);
}

InputStream::InputStream(std::string name, std::unique_ptr<ByteSource> source, std::uint64_t size)
    : name_(std::move(name)), source_(std::move(source)), size_(size) {
    decode(OnDamage::fail);
}

InputStream InputStream::from_memory(std::string name, std::string_view bytes) {
    return {std::move(name), std::make_unique<MemorySource>(bytes), bytes.size()};
}

void InputStream::decode(OnDamage on_damage) {
    constexpr std::size_t magic_size = 5;
    constexpr int max_layers = 2;  // Compression, then an encoding.
    for (int layer = 0; layer < max_layers; ++layer) {
        const MakeDecoder make = decoder_for(peek(magic_size));
        if (make == nullptr) break;
        push_back_buffer();
        source_ = make(std::move(source_), name_);
        size_ = 0;
    }
    if (size_ == 0 && on_damage == OnDamage::end_early) {
        push_back_buffer();
        auto guarded = std::make_unique<WholeLinesSource>(std::move(source_));
        damage_ = &guarded->damage();
        source_ = std::move(guarded);
    }
    if (has_cr_line_ends(peek(refill_size))) {
        push_back_buffer();
        source_ = std::make_unique<CarriageReturnSource>(std::move(source_));
    }
    if (peek(3) == "\xef\xbb\xbf") skip(3);
}

void InputStream::push_back_buffer() {
    source_ = std::make_unique<ResumedSource>(std::exchange(buffer_, {}), std::move(source_));
    ended_ = false;
}

std::string_view InputStream::peek(std::size_t size) {
    while (buffer_.size() - position_ < size && !ended_) {
        buffer_.erase(0, std::exchange(position_, 0));
        const std::size_t held = buffer_.size();
        buffer_.resize(held + refill_size);
        const std::size_t count = source_->read(buffer_.data() + held, refill_size);
        buffer_.resize(held + count);
        ended_ = count == 0;
    }
    return std::string_view(buffer_).substr(position_, size);
}

std::size_t InputStream::read(char* target, std::size_t size) {
    std::size_t done = buffer_.copy(target, size, position_);
    position_ += done;
    while (size - done >= refill_size && !ended_) {
        const std::size_t count = source_->read(target + done, size - done);
        ended_ = count == 0;
        done += count;
    }
    // A decoder needs room for a whole character, so the last bytes pass through the buffer.
    const std::size_t rest = peek(size - done).copy(target + done, size - done);
    position_ += rest;
    return done + rest;
}

// Buffers the next line, and returns its length with the LF.
std::size_t InputStream::line_length() {
    std::size_t searched = 0;
    while (true) {
        const std::size_t at = std::string_view(buffer_).substr(position_).find('\n', searched);
        if (at != std::string_view::npos) return at + 1;
        searched = buffer_.size() - position_;
        if (searched > longest_line) {
            throw Error(
                fmt::format("{}: a line is longer than the limit of {} MiB", name_, longest_line >> 20U));
        }
        if (peek(searched + 1).size() == searched) return searched;
    }
}

std::optional<std::string_view> InputStream::read_line() {
    std::string_view line = peek(line_length());
    if (line.empty()) return std::nullopt;
    skip(line.size());
    ++line_number_;
    if (line.ends_with('\n')) line.remove_suffix(1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

bool InputStream::read_lines(std::string& block, std::size_t size) {
    block.resize(at_end() ? 0 : size);
    block.resize(read(block.data(), block.size()));
    if (!block.empty() && block.back() != '\n') {
        const std::string_view rest = peek(line_length());
        block += rest;
        skip(rest.size());
    }
    return !block.empty();
}

std::string read_configuration(const std::string& path) {
    constexpr std::size_t largest = std::size_t{1} << 20U;
    InputStream input(path);
    const std::string_view text = input.peek(largest + 1);
    if (text.size() > largest) throw Error(path + ": is over 1 MiB, too large for a configuration file");
    return std::string(text);
}

}  // namespace sextant
