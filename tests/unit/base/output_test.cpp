#include "sextant/base/io/output.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "sextant/base/io/write_behind.hpp"
#include "support/files.hpp"

namespace sextant {
namespace {

constexpr std::size_t block_bytes = 1'000'003;
constexpr std::size_t blocks_past_the_cache = (WriteBehind::kept_bytes / block_bytes) + 120;

std::string numbered_block(std::size_t number) {
    std::string block = std::to_string(number);
    block.resize(block_bytes, static_cast<char>('a' + (number % 26)));
    return block;
}

void write_past_the_cache(Output& output) {
    for (std::size_t number = 0; number < blocks_past_the_cache; ++number)
        output.write(numbered_block(number));
}

TEST(Output, AFileThatLeavesTheCacheAsItIsWrittenIsWhole) {
    const testing::ScratchFolder folder;
    Output output(folder / "large");
    write_past_the_cache(output);
    output.commit();

    ASSERT_EQ(std::filesystem::file_size(folder / "large"), blocks_past_the_cache * block_bytes);
    std::ifstream file(folder / "large", std::ios::binary);
    std::string block(block_bytes, ' ');
    for (std::size_t number = 0; number < blocks_past_the_cache; ++number) {
        file.read(block.data(), block_bytes);
        ASSERT_TRUE(block == numbered_block(number)) << "block " << number;
    }
}

TEST(Output, ALargeFileThatIsGivenUpLeavesNothing) {
    const testing::ScratchFolder folder;
    {
        Output output(folder / "large");
        write_past_the_cache(output);
    }
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace sextant
