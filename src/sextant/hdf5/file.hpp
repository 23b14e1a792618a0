#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/base/error.hpp"
#include "sextant/hdf5/objects.hpp"

namespace sextant::hdf5 {

enum class Fault {
    not_hdf5,
    truncated,
    locked,   ///< A writer has the file open.
    damaged,  ///< Anything else that is wrong with the content.
};

/// Reads "FILE: OBJECT: CAUSE". A file that the system cannot open is a plain Error.
class FileError : public Error {
public:
    FileError(Fault fault, const std::string& message) : Error(message), fault_(fault) {}
    [[nodiscard]] Fault fault() const { return fault_; }

private:
    Fault fault_;
};

enum class Backend {
    automatic,  ///< Direct, and libhdf5 for what that lacks; only libhdf5 if SEXTANT_HDF5=library.
    direct,     ///< What would need libhdf5 is an error.
    library,
};

struct OpenOptions {
    Backend backend = Backend::automatic;
    bool ignore_lock = false;  ///< For a caller that holds the lock itself. No lock is ever kept.
    std::string open_as;       ///< Opened in place of the path, which then only names the file in messages.
};

/// Whether `path` is a regular file with the HDF5 signature, also after a user block. False if unreadable.
bool is_hdf5_file(const std::string& path);

/// A handle for reading an HDF5 file. One handle serves one thread at a time; clone() gives another.
class File {
public:
    /// `diagnostics` must outlive the file and its clones.
    File(const std::string& path, Diagnostics& diagnostics, const OpenOptions& options = {});
    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    /// Shares the descriptor and has its own cache of 1 MiB. Safe to call from any thread.
    [[nodiscard]] File clone() const;

    [[nodiscard]] const std::string& path() const;
    [[nodiscard]] std::uint64_t size() const;
    [[nodiscard]] FileIdentity identity() const;
    [[nodiscard]] Object root() const;

    ObjectKind kind(const Object& object);
    /// In byte order of their names.
    std::vector<Link> links(const Object& group);
    /// The objects behind a group's hard links, in byte order of their names.
    std::vector<Object> children(const Object& group);
    /// Those of the group at `path`; none if it is missing.
    std::vector<Object> children_at(const Object& group, std::string_view path);
    /// Follows a path ("a/b", or "/a/b" from the root) through hard and soft links within this file.
    /// Lists each group on the way, so use children() to visit many members of one group.
    std::optional<Object> find(const Object& group, std::string_view path);

    /// In byte order of their names.
    std::vector<Attribute> attributes(const Object& object);
    /// Nothing if the attribute is absent or of another kind.
    std::optional<std::int64_t> integer_attribute(const Object& object, std::string_view name);
    std::optional<std::string> string_attribute(const Object& object, std::string_view name);

    Dataset dataset(const Object& object);
    /// Bytes that the values take in the file, after compression and without indexes.
    std::uint64_t stored_bytes(const Dataset& dataset);
    /// Bytes of text in a dataset of variable-length strings; 0 for any other.
    std::uint64_t text_bytes(const Dataset& dataset);

    /// Raw rows, in the file's byte order. Refuses types that are `variable`.
    void read(const Dataset& dataset, Bytes& rows, std::uint64_t first = 0,
              std::uint64_t count = RowRequest::all);
    /// Reads several datasets in one pass by address, so interleaved chunks are fetched once.
    void read_together(std::span<const RowRequest> requests);

private:
    struct State;
    explicit File(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

}  // namespace sextant::hdf5
