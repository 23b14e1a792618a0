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
