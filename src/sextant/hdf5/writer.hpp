#pragma once

#include <memory>
#include <string>

#include "sextant/hdf5/packing.hpp"
#include "sextant/hdf5/tree.hpp"

namespace sextant::hdf5 {

/// Writes an HDF5 file through libhdf5, in the oldest format, which every version reads.
/// Attributes are written as Slurm writes them: arrays of one element, strings without a terminator.
/// Groups are named by absolute path, and are made when first used.
class Writer {
public:
    enum class Mode { create, extend };

    /// `name` stands for the file in messages.
    Writer(const std::string& path, const std::string& name, Mode mode);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer();

    /// Tables found in `packed` are stored compressed.
    void add(const std::string& parent, const Tree& tree, const PackedTables& packed = {});
    /// Copies an object of another file as it is, for what a Tree cannot hold.
    void copy(const std::string& parent, const std::string& name, const std::string& file,
              const std::string& object);
    void remove(const std::string& parent, const std::string& name);
    /// Replaces an attribute of the same name.
    void set_attribute(const std::string& group, const Attribute& attribute);

    void require_group(const std::string& path);
    /// On the root group, where readers of the content do not see it.
    void set_comment(const std::string& text);

    /// The file is whole only if this returns.
    void close();

private:
    class State;
    std::unique_ptr<State> state_;
};

/// What Writer::set_comment() wrote; empty if there is none.
std::string read_comment(const std::string& path);

}  // namespace sextant::hdf5
