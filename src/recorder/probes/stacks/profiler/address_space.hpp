#pragma once

#include <deque>

#include "recorder/probes/stacks/profiler/object.hpp"

namespace sextant::recorder {

/// All that have been seen, so that processes share what is known of each.
using Objects = std::deque<Object>;

/// Where a process's code lies.
class AddressSpace {
public:
    struct Spot {
        Object* object = nullptr;  ///< Null in code that was made at run time.
        Count address = 0;
    };

    explicit AddressSpace(Objects& objects) : objects_(objects) {}

    /// Through any live thread. Keeps what it had if the process has gone.
    void read(pid_t thread);
    /// Nothing where there is no code.
    std::optional<Spot> at(Count address);
    /// Calls `visit(object, bias)` for the program, and each library whose name so begins, until it is true.
    void find(std::string_view library, const std::function<bool(Object&, Count)>& visit);
    [[nodiscard]] const std::string& program() const { return program_; }
    [[nodiscard]] bool holds(const Object& object) const;

private:
    struct Mapping {
        Count begin = 0, end = 0, offset = 0, inode = 0;
        std::string path;
        Object* object = nullptr;
    };

    [[nodiscard]] std::vector<Mapping> read_mappings() const;
    Object* object_of(Mapping& mapping);
    Descriptor open_mapped(const Mapping& mapping, struct stat& status, std::string& by) const;

    pid_t thread_ = 0;
    Objects& objects_;
    std::string program_;
    std::vector<Mapping> mappings_;
};

}  // namespace sextant::recorder
