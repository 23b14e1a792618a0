#include "recorder/probes/python/code.hpp"

namespace sextant::recorder::python {
namespace {

constexpr std::size_t most_bytes_cached = 1 << 20;
constexpr std::size_t most_loads_a_sample = 512;
constexpr std::uint64_t longest_text = 1024;
constexpr std::uint64_t largest_block = 1 << 18;
constexpr std::uint64_t samples_between_checks = 16;
constexpr std::uint64_t samples_of_wariness = 256;

void append_utf8(std::string& text, std::uint32_t point) {
    // Python keeps a path's undecodable bytes as surrogates.
    if (point == 0 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) point = 0xfffd;
    const int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    constexpr std::array<std::uint32_t, 4> lead{0, 0xc0, 0xe0, 0xf0};
    text += static_cast<char>(lead[following] | (point >> (6 * following)));
    for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((point >> (6 * i)) & 63));
}

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 32);
}

/// What `exec` compiles is often freed soon, and something very like it put in its place.
bool is_generated(const Function& function) {
    return function.file.starts_with('<') && !function.file.starts_with("<frozen ");
}

std::size_t size_in_cache(const Code& code) {
    constexpr std::size_t bookkeeping = 400;
    return bookkeeping + code.function->name.capacity() + code.function->file.capacity() +
           code.lines.bytes_held() + code.returns.size() / 8;
}

}  // namespace

void CodeCache::next_sample() {
    ++sample_;
    loads_left_ = most_loads_a_sample;
}

bool CodeCache::is_trusted(const Entry& entry, Address address, std::uint64_t place) const {
    if (entry.checked_in == sample_) return true;
    if (place == 0 || place != entry.place || sample_ < wary_until_) return false;
    // The address spreads the checks of a deep stack over the samples.
    const std::uint64_t phase = mixed(0, address) % samples_between_checks;
    return (sample_ + phase) / samples_between_checks ==
               (entry.checked_in + phase) / samples_between_checks &&
           !is_generated(*entry.code->function);
}

std::shared_ptr<const Code> CodeCache::at(Address address, std::uint64_t place) {
    const auto known = entries_.find(address);
    if (known != entries_.end() && is_trusted(known->second, address, place)) return known->second.code;

    Scratch scratch;
    const Bytes header = remote_.structure(address, layout_.code.size, scratch);
    if (!is_code_type(member(header, layout_.object.type))) return nullptr;
    const std::uint64_t fingerprint = fingerprint_of(header);
    if (known != entries_.end()) {
        Entry& entry = known->second;
        if (entry.fingerprint == fingerprint) {
            entry.place = place;
            entry.checked_in = sample_;
            return entry.code;
        }
        wary_until_ = sample_ + samples_of_wariness;
        bytes_held_ -= size_in_cache(*entry.code);
        entries_.erase(known);
    }

    if (loads_left_ == 0) return nullptr;
    --loads_left_;
    auto code = load(address, header);
    // It may have been freed while we read its parts.
    if (!code || fingerprint_of(remote_.structure(address, layout_.code.size, scratch)) != fingerprint)
        return nullptr;
    if (bytes_held_ > most_bytes_cached) {
        entries_.clear();
        bytes_held_ = 0;
    }
    bytes_held_ += size_in_cache(*code);
    entries_[address] = {.code = code, .fingerprint = fingerprint, .place = place, .checked_in = sample_};
    return code;
}

Address CodeCache::copy_of_bytecode(Address address, std::int32_t copy, Address instruction) {
    const auto known = entries_.find(address);
    if (known == entries_.end() || copy < 0) return 0;
    Entry& entry = known->second;
    if ((instruction - entry.last_copy) / 2 >= static_cast<std::uint64_t>(entry.code->instructions)) {
        // The array begins with its length.
        const Address copies = remote_.value(address + layout_.code.copies);
        entry.last_copy = remote_.value(copies + 8 + 8 * static_cast<Address>(copy));
    }
    return entry.last_copy;
}

/// Told by name, since a program that embeds Python may have its own copy of `PyCode_Type`.
bool CodeCache::is_code_type(Address type) {
    using Name = std::array<char, 5>;
    if (code_type_ == 0 &&
        remote_.value<Name>(remote_.value(type + layout_.object.type_name)) == Name{"code"}) {
        code_type_ = type;
    }
    return type != 0 && type == code_type_;
}

std::uint64_t CodeCache::fingerprint_of(Bytes header) const {
    const CodeLayout& code = layout_.code;
    std::uint64_t hash = layout_.has_data_stack() ? member(header, layout_.object.length) : 0;
    for (const int pointer : {code.name, code.file, code.lines}) hash = mixed(hash, member(header, pointer));
    for (const int number : {code.first_line, code.locals, code.stack, code.serial}) {
        hash = mixed(hash, member<std::uint32_t>(header, number));
    }
    if (member<std::uint32_t>(header, code.serial) != 0) return hash;

    // Without a serial number, only the contents tell: the parts' addresses are used again too.
    for (const int text : {code.name, code.file}) {
        hash = mixed(hash, std::hash<std::string>{}(text_at(member(header, text)).value_or("")));
    }
    Scratch scratch;
    const Bytes table = remote_.copy(member(header, code.lines), std::span(scratch).first(256));
    const std::uint64_t length = member(table, layout_.object.length);
    for (std::size_t i = layout_.object.bytes; i < table.size() && i - layout_.object.bytes < length; ++i) {
        hash = mixed(hash, static_cast<std::uint64_t>(table[i]));
    }
    return mixed(hash, length);
}

std::shared_ptr<const Code> CodeCache::load(Address address, Bytes header) const {
    const CodeLayout& fields = layout_.code;
    auto name = text_at(member(header, fields.name));
    auto file = text_at(member(header, fields.file));
    if (!name || !file) return nullptr;
    auto code = std::make_shared<Code>();
    code->function = std::make_shared<Function>(Function{std::move(*name), std::move(*file)});

    const Address table = member(header, fields.lines);
    const auto encoded = block_at(table + layout_.object.bytes, remote_.value(table + layout_.object.length));
    if (encoded.size() < largest_block || layout_.minor > 9) {  // 3.9's last line would extend over the rest.
        code->lines = LineTable(encoded, member<std::int32_t>(header, fields.first_line), layout_.minor);
    }
    if (!layout_.has_data_stack()) return code;

    code->instructions = member<std::uint32_t>(header, layout_.object.length);
    code->first_traceable = member<std::int32_t>(header, fields.first_traceable);
    code->frame_size = layout_.frame.size + 8 * (std::uint64_t{member<std::uint32_t>(header, fields.locals)} +
                                                 member<std::uint32_t>(header, fields.stack));
    if (fields.return_value != absent) {
        const auto bytecode = block_at(address + fields.size, 2 * code->instructions);
        for (std::size_t i = 0; i < bytecode.size(); i += 2) {
            const auto opcode = static_cast<int>(bytecode[i]);
            code->returns.push_back(opcode == fields.return_value || opcode == fields.return_constant);
        }
    }
    return code;
}

std::optional<std::string> CodeCache::text_at(Address address) const {
    const ObjectLayout& object = layout_.object;
    Scratch scratch;
    Bytes bytes = remote_.copy(address, std::span(scratch).first(256));
    const std::uint32_t state = member<std::uint32_t>(bytes, object.text_state) >> object.kind_bit;
    const std::uint32_t width = state & 7;
    const bool is_compact = (state & 8) != 0;
    const bool is_ascii = (state & 16) != 0;
    if (width != 1 && width != 2 && width != 4) return std::nullopt;

    const std::uint64_t size = width * std::min(member(bytes, object.length), longest_text);
    const std::size_t start = is_compact && is_ascii ? object.ascii : object.wide;
    std::vector<std::byte> apart;
    if (is_compact && start + size <= bytes.size()) {
        bytes = bytes.subspan(start, size);
    } else {
        // An instance of a subclass of str points to its characters.
        apart = block_at(is_compact ? address + start : member(bytes, object.wide), size);
        bytes = apart;
    }
    if (bytes.size() != size) return std::nullopt;

    std::string text;
    for (std::size_t i = 0; i < size; i += width) {
        std::uint32_t point = 0;
        std::memcpy(&point, &bytes[i], width);
        append_utf8(text, point);
    }
    return text;
}

std::vector<std::byte> CodeCache::block_at(Address address, std::uint64_t size) const {
    std::vector<std::byte> block(std::min(size, largest_block));
    block.resize(remote_.copy(address, block).size());
    return block;
}

}  // namespace sextant::recorder::python
