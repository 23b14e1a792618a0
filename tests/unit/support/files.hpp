#pragma once

#include <string>
#include <string_view>

namespace sextant::testing {

/// A path below tests/data. Tests run from the root of the checkout.
std::string data_path(std::string_view relative);
/// A path below the reference data that is not ours to ship; empty if that is absent.
std::string shared_path(std::string_view relative);

std::string read_whole_file(const std::string& path);

/// A new folder, removed with its content.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string operator/(std::string_view name) const {
        return path_ + '/' + std::string(name);
    }

private:
    std::string path_;
};

}  // namespace sextant::testing
