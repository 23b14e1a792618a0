#pragma once

// Code objects: names, lines and sizes, kept for as long as the process keeps the same object there.

#include <unordered_map>

#include "recorder/probes/python/layout.hpp"
#include "recorder/probes/python/line_table.hpp"

namespace sextant::recorder::python {

struct Code {
    std::shared_ptr<const Function> function;
    LineTable lines;
    // The rest is known from 3.11.
    std::int64_t instructions = 0;
    std::int64_t first_traceable = 0;  ///< A frame that has not reached it is still being set up.
    std::uint64_t frame_size = 0;
    std::vector<bool> returns;  ///< For each instruction, where the layout names the opcodes.
};

class CodeCache {
public:
    CodeCache(const Remote& remote, const Layout& layout) : remote_(remote), layout_(layout) {}

    /// Begins a sample. Within one, an object is checked at most once.
    void next_sample();

    /// Null if no code object is there. `place` stands for the frame and the instruction that it is at. An
    /// object that a frame has held at one place since the last sample is checked only now and then, as each
    /// check is a system call or more. A place of 0 is always checked.
    std::shared_ptr<const Code> at(Address address, std::uint64_t place);

    /// Where a thread's own copy of the bytecode begins, or 0.
    Address copy_of_bytecode(Address address, std::int32_t copy, Address instruction);

private:
    struct Entry {
        std::shared_ptr<const Code> code;
        std::uint64_t fingerprint = 0;
        std::uint64_t place = 0;
        std::uint64_t checked_in = 0;
        Address last_copy = 0;
    };

    bool is_trusted(const Entry& entry, Address address, std::uint64_t place) const;
    bool is_code_type(Address type);
    std::uint64_t fingerprint_of(Bytes header) const;
    std::shared_ptr<const Code> load(Address address, Bytes header) const;
    std::optional<std::string> text_at(Address address) const;
    std::vector<std::byte> block_at(Address address, std::uint64_t size) const;

    const Remote& remote_;
    const Layout& layout_;
    std::unordered_map<Address, Entry> entries_;
    std::size_t bytes_held_ = 0;
    std::size_t loads_left_ = 0;
    Address code_type_ = 0;
    std::uint64_t sample_ = 0;
    std::uint64_t wary_until_ = 0;
};

}  // namespace sextant::recorder::python
