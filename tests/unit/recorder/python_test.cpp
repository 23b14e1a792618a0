// The seeds hold the memory of real interpreters, and the traceback that each gave of itself.

#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <sstream>

#include "../../fuzz/python_memory.hpp"

namespace sextant::recorder::python {
namespace {

using sextant::testing::PythonMemory;
using ::testing::HasSubstr;

PythonMemory saved_python(const std::string& version) {
    std::ostringstream bytes;
    bytes << std::ifstream("tests/fuzz/seeds/python/" + version, std::ios::binary).rdbuf();
    return PythonMemory(bytes.str());
}

std::string traceback_of(const ThreadStack& stack) {
    std::string text;
    for (const auto& [function, line] : stack.frames)
        text += function->file + ':' + std::to_string(line) + ' ' + function->name + '\n';
    return text;
}

class EachPython : public ::testing::TestWithParam<const char*> {
protected:
    PythonMemory memory = saved_python(GetParam());
    std::string expected = memory.piece_at(PythonMemory::traceback_tag)->bytes;
};

TEST_P(EachPython, GivesItsOwnTraceback) {
    const Found found = memory.find_interpreter();
    ASSERT_EQ(found.refusal, "");
    for (int sample = 0; sample < 40; ++sample) {
        const ThreadStack stack = found.interpreter->stack_of(memory.thread());
        ASSERT_EQ(traceback_of(stack), expected);
        ASSERT_FALSE(stack.is_cut);
    }
    EXPECT_EQ(found.interpreter->stack_of(1 << 30).state, ThreadStack::State::no_python);
}

TEST_P(EachPython, IsReadOnceItHasStartedAndUntilItHasGone) {
    const Found found = memory.find_interpreter();
    const auto pieces = memory.pieces;
    const pid_t thread = memory.thread();
    for (int life = 0; life < 2; ++life) {
        for (auto& piece : memory.pieces) std::ranges::fill(piece.bytes, '\0');
        EXPECT_EQ(found.interpreter->stack_of(thread).state, ThreadStack::State::no_python);
        memory.pieces = pieces;
        EXPECT_EQ(traceback_of(found.interpreter->stack_of(thread)), expected);
    }
}

TEST_P(EachPython, RecoversFromWrongMemory) {
    const Found found = memory.find_interpreter();
    const auto pieces = memory.pieces;
    const pid_t thread = memory.thread();
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run must be the same.
    std::mt19937 random(24);
    int spoiled = 0;
    for (int sample = 0; sample < 200; ++sample) {
        std::ranges::generate(memory.pieces[random() % pieces.size()].bytes, std::ref(random));
        spoiled += traceback_of(found.interpreter->stack_of(thread)) != expected ? 1 : 0;
        memory.pieces = pieces;
    }
    EXPECT_GT(spoiled, 0);
    for (int sample = 0; sample < 16; ++sample) found.interpreter->stack_of(thread);
    EXPECT_EQ(traceback_of(found.interpreter->stack_of(thread)), expected);
}

TEST_P(EachPython, IsRefusedInADebugBuildOrWithOtherSizes) {
    memory.pieces.push_back({6, std::string(8, '\1')});
    EXPECT_THAT(memory.find_interpreter().refusal, HasSubstr("debug build of Python 3."));
    memory.pieces.pop_back();
    memory.piece_at(memory.tagged(2).value())->bytes.erase(0, 4);
    EXPECT_THAT(memory.find_interpreter().refusal, HasSubstr("32-bit"));
}

INSTANTIATE_TEST_SUITE_P(Saved, EachPython,
                         ::testing::Values("3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t",
                                           "3.15"));

TEST(PythonVersions, UnknownOnesAreRefusedByName) {
    PythonMemory memory = saved_python("3.15");
    memory.piece_at(memory.tagged(3).value())->bytes[2] = 16;
    EXPECT_EQ(memory.find_interpreter().refusal, "Python 3.16 is not supported");
    std::erase_if(memory.pieces, [](const auto& piece) { return piece.address >= 3 && piece.address <= 5; });
    EXPECT_EQ(memory.find_interpreter().refusal, "Python 3.8 and older are not supported");
}

}  // namespace
}  // namespace sextant::recorder::python
