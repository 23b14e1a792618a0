#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sextant/base/io/descriptor.hpp"

namespace sextant {

class StagedFile;
class WriteBehind;

/// Buffered, checked output. A regular file appears only on commit(), and whole.
/// Devices and pipes are written in place and never removed.
class Output {
public:
    /// An empty path or "-" means standard output.
    explicit Output(const std::string& path = {});
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    void write(std::string_view bytes);
    /// Hands buffered bytes to the system.
    void flush();
    void commit();

    [[nodiscard]] int descriptor() const { return number_; }
    [[nodiscard]] const std::string& name() const { return name_; }

private:
    void write_through(std::string_view bytes);

    std::string name_;
    std::unique_ptr<StagedFile> staged_;
    std::unique_ptr<WriteBehind> write_behind_;  // After staged_, which must outlive it.
    Descriptor device_;
    int number_ = STDOUT_FILENO;
    std::string buffer_;
};

/// Writes a whole file through Output.
void write_file(const std::string& path, std::string_view content);

}  // namespace sextant
