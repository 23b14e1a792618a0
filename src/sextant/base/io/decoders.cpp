#include "sextant/base/io/decoders.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <vector>

#include "sextant/base/error.hpp"

namespace sextant {
namespace {

using Bytes = std::span<char>;

unsigned char* unsigned_start(Bytes bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

/// Feeds a codec from a source, and tells a clean end from a cut one.
class Decoder : public ByteSource {
public:
    Decoder(std::unique_ptr<ByteSource> source, std::string name, const char* codec)
        : source_(std::move(source)), name_(std::move(name)), codec_(codec) {}
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;

    std::size_t read(char* target, std::size_t size) final {
        Bytes output(target, std::min(size, buffer_size));
        const std::size_t room = output.size();
        while (output.size() == room) {
            if (input_.empty() && !refill() && complete_) break;
            const std::size_t waiting = input_.size();
            complete_ = convert(input_, output);
            const bool stuck = input_.size() == waiting && output.size() == room;
            if (stuck && !refill()) {
                if (complete_) break;
                fail("it ends too early");
            }
        }
        return room - output.size();
    }

protected:
    /// Advances both spans. True if the data may end here.
    virtual bool convert(Bytes& input, Bytes& output) = 0;

    [[noreturn]] void fail(std::string_view cause) const {
        throw Error(fmt::format("{}: cannot decode {} data: {}", name_, codec_, cause));
    }
    [[nodiscard]] bool source_ended() const { return source_ended_; }

private:
    static constexpr std::size_t buffer_size = std::size_t{1} << 17U;

    bool refill() {
        const std::size_t kept = input_.size();
        if (source_ended_ || kept == buffer_.size()) return false;
        if (kept > 0) std::memmove(buffer_.data(), input_.data(), kept);
        const std::size_t added = source_->read(buffer_.data() + kept, buffer_.size() - kept);
        input_ = Bytes(buffer_.data(), kept + added);
        source_ended_ = added == 0;
        return added > 0;
    }

    std::unique_ptr<ByteSource> source_;
    std::string name_;
    const char* codec_;
    std::vector<char> buffer_ = std::vector<char>(buffer_size);
    Bytes input_;
    bool complete_ = false;
    bool source_ended_ = false;
};

class GzipDecoder final : public Decoder {
public:
    GzipDecoder(std::unique_ptr<ByteSource> source, const std::string& name)
        : Decoder(std::move(source), name, "gzip") {
        constexpr int gzip_wrapper = 16;
        if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
    }
    ~GzipDecoder() override { inflateEnd(&stream_); }

private:
    bool convert(Bytes& input, Bytes& output) override {
        stream_.next_in = unsigned_start(input);
        stream_.avail_in = static_cast<uInt>(input.size());
        stream_.next_out = unsigned_start(output);
        stream_.avail_out = static_cast<uInt>(output.size());
        const int status = inflate(&stream_, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            fail(stream_.msg == nullptr ? "it is damaged" : stream_.msg);
        }
        input = input.last(stream_.avail_in);
        output = output.last(stream_.avail_out);
        // Rotated logs are often joined with cat, so another member may follow.
        if (status == Z_STREAM_END) inflateReset(&stream_);
        return status == Z_STREAM_END;
    }

    z_stream stream_{};
};

class ZstdDecoder final : public Decoder {
public:
    ZstdDecoder(std::unique_ptr<ByteSource> source, const std::string& name)
        : Decoder(std::move(source), name, "zstd") {
        if (stream_ == nullptr) throw std::bad_alloc();
    }
    ~ZstdDecoder() override { ZSTD_freeDStream(stream_); }

private:
    bool convert(Bytes& input, Bytes& output) override {
        ZSTD_inBuffer from{input.data(), input.size(), 0};
        ZSTD_outBuffer to{output.data(), output.size(), 0};
        const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
        if (ZSTD_isError(status) != 0) fail(ZSTD_getErrorName(status));
        input = input.subspan(from.pos);
        output = output.subspan(to.pos);
        return status == 0;
    }

    ZSTD_DStream* stream_ = ZSTD_createDStream();
};

class XzDecoder final : public Decoder {
public:
    XzDecoder(std::unique_ptr<ByteSource> source, const std::string& name)
        : Decoder(std::move(source), name, "xz") {
        constexpr std::uint64_t max_memory = std::uint64_t{256} << 20U;
        if (lzma_stream_decoder(&stream_, max_memory, LZMA_CONCATENATED) != LZMA_OK) throw std::bad_alloc();
    }
    ~XzDecoder() override { lzma_end(&stream_); }

private:
    bool convert(Bytes& input, Bytes& output) override {
        stream_.next_in = unsigned_start(input);
        stream_.avail_in = input.size();
        stream_.next_out = unsigned_start(output);
        stream_.avail_out = output.size();
        const lzma_ret status = lzma_code(&stream_, source_ended() ? LZMA_FINISH : LZMA_RUN);
        if (status == LZMA_MEMLIMIT_ERROR) fail("it needs more than 256 MiB of memory");
        if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR) fail("it is damaged");
        input = input.last(stream_.avail_in);
        output = output.last(stream_.avail_out);
        return status == LZMA_STREAM_END;
    }

    lzma_stream stream_{};
};

/// What PowerShell's redirection and a spreadsheet's "Unicode text" write.
class Utf16Decoder final : public Decoder {
public:
    Utf16Decoder(std::unique_ptr<ByteSource> source, const std::string& name)
        : Decoder(std::move(source), name, "UTF-16") {
        if (reinterpret_cast<std::intptr_t>(converter_) == -1)
            throw_system_error(name, "convert from UTF-16");
    }
    ~Utf16Decoder() override { iconv_close(converter_); }

private:
    bool convert(Bytes& input, Bytes& output) override {
        char* from = input.data();
        char* to = output.data();
        std::size_t left = input.size();
        std::size_t room = output.size();
        if (iconv(converter_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) && errno == EILSEQ)
            fail("it is damaged");
        input = input.last(left);
        output = output.last(room);
        return input.empty();
    }

    iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
};

template <typename Kind>
std::unique_ptr<ByteSource> make_decoder(std::unique_ptr<ByteSource> source, const std::string& name) {
    return std::make_unique<Kind>(std::move(source), name);
}

}  // namespace

MakeDecoder decoder_for(std::string_view head) {
    if (head.starts_with("\x1f\x8b")) return make_decoder<GzipDecoder>;
    if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18"))
        return make_decoder<ZstdDecoder>;
    if (head.starts_with("\xfd\x37\x7a\x58\x5a")) return make_decoder<XzDecoder>;
    if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) return make_decoder<Utf16Decoder>;
    return nullptr;
}

}  // namespace sextant
