#include "support/files.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "sextant/base/error.hpp"

namespace sextant::testing {

std::string data_path(std::string_view relative) {
    return "tests/data/" + std::string(relative);
}

std::string shared_path(std::string_view relative) {
    const char* folder = std::getenv("SEXTANT_SHARED");
    const std::string path =
        std::string(folder == nullptr ? "../shared" : folder) + "/data/" + std::string(relative);
    return std::filesystem::exists(path) ? path : "";
}

std::string read_whole_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw_system_error(path, "open");
    return {std::istreambuf_iterator<char>(file), {}};
}

ScratchFolder::ScratchFolder() : path_((std::filesystem::temp_directory_path() / "sextant-XXXXXX").string()) {
    if (::mkdtemp(path_.data()) == nullptr) throw_system_error(path_, "create");
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace sextant::testing
