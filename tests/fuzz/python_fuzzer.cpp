// CPython's stacks, read from memory that is wrong, and that changes while it is read.

#include <cstdlib>

#include "python_memory.hpp"

namespace {

void require(bool holds) {
    if (!holds) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using sextant::recorder::python::ThreadStack;
    sextant::testing::PythonMemory memory({reinterpret_cast<const char*>(data), size});
    const auto found = memory.find_interpreter();
    require((found.interpreter == nullptr) != found.refusal.empty());
    if (!found.interpreter) return 0;

    // The input's last bytes are also changes to make between samples, which the caches must survive.
    for (std::size_t sample = 0; sample < 4; ++sample) {
        memory.reads = 0;
        const ThreadStack stack = found.interpreter->stack_of(memory.thread() + (sample == 2 ? 1 : 0));
        require(memory.reads < 200'000 && stack.frames.size() <= 128);
        require(stack.frames.empty() != (stack.state == ThreadStack::State::read));
        for (const auto& [function, line] : stack.frames)
            require(line >= 0 && function->name.size() <= 4096 && function->file.size() <= 4096);

        const std::uint8_t* change = data + size - 4 * (sample + 1);  // A usable input is longer than that.
        std::string& bytes = memory.pieces[change[0] % memory.pieces.size()].bytes;
        if (!bytes.empty())
            bytes[(change[1] * 256 + change[2]) % bytes.size()] = static_cast<char>(change[3]);
    }
    return 0;
}
