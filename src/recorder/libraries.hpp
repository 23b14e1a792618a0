#pragma once

#include <vector>

#include "recorder/system.hpp"

namespace sextant::recorder {

enum class Code : std::uint8_t {
    unmapped,
    program,
    system,  ///< The C library and the like, which work for whoever called them.
    mpi,
    openmp
};

Code code_of_library(std::string_view name);

struct CodeMapping {
    Count begin = 0, end = 0, offset = 0, inode = 0;
    std::string_view path;
};

/// In order of address.
void for_each_code_mapping(pid_t pid, const std::function<void(const CodeMapping&)>& visit);

/// Where a process's code lies, by kind of library.
class Libraries {
public:
    void read(pid_t pid);
    [[nodiscard]] Code at(Count address) const;

    /// Not so for an MPI that is linked statically.
    [[nodiscard]] bool has_mpi() const { return has_mpi_; }
    [[nodiscard]] bool has_openmp() const { return has_openmp_; }

private:
    struct Range {
        Count begin, end;
        Code code;
    };

    std::vector<Range> ranges_;
    bool has_mpi_ = false;
    bool has_openmp_ = false;
};

}  // namespace sextant::recorder
