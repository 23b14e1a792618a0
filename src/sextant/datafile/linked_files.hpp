#pragma once

#include <deque>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "sextant/hdf5/file.hpp"

namespace sextant::datafile {

struct LinkedFile {
    std::size_t index = 0;  ///< 0 for the file that the user named.
    std::string path;
    std::uint64_t size = 0;
    std::uint64_t root = 0;
};

/// An object and the file it is in. Its path is the one from the first file's root.
struct Located {
    const LinkedFile* file = nullptr;
    hdf5::Object object;
};

/// One thread's handles. A master file may link to thousands of others, so only a few stay open.
class OpenFiles {
public:
    OpenFiles(hdf5::File first, Diagnostics& diagnostics)
        : first_(std::move(first)), diagnostics_(diagnostics) {}

    /// Valid until the next call.
    hdf5::File& operator[](const LinkedFile* file);
    [[nodiscard]] OpenFiles clone() const { return {first_.clone(), diagnostics_}; }

private:
    hdf5::File first_;
    Diagnostics& diagnostics_;
    std::list<std::pair<const LinkedFile*, hdf5::File>> recent_;
};

/// Follows links of every kind, from one file into others. For one thread at a time.
class LinkedFiles {
public:
    LinkedFiles(const std::string& path, Diagnostics& diagnostics);

    [[nodiscard]] Located root() const { return {&files_.front(), {files_.front().root, "/"}}; }
    /// Each file that has been reached, once however it was spelled.
    [[nodiscard]] const std::deque<LinkedFile>& all() const { return files_; }
    [[nodiscard]] OpenFiles& handles() { return handles_; }

    /// Where a link of `group` leads. Throws Error with the reason if it leads nowhere.
    Located follow(const Located& group, const hdf5::Link& link);
    /// Nothing if a name on the path is absent.
    std::optional<Located> find(const Located& group, std::string_view path);
    /// Throws Error with the reason unless this source of a dataset in the first file is there.
    void require_source(const hdf5::ValueSource& source);
    [[nodiscard]] Diagnostics& diagnostics() const { return diagnostics_; }

private:
    LinkedFiles(hdf5::File first, Diagnostics& diagnostics);

    Located follow(const Located& group, const hdf5::Link& link, unsigned& hops_left);
    std::optional<Located> find(Located place, std::string_view path, unsigned& hops_left);
    const LinkedFile& target_file(const LinkedFile& from, const std::string& name,
                                  const char* prefix_variable);
    const std::vector<hdf5::Link>& links_of(const Located& group);

    Diagnostics& diagnostics_;
    std::deque<LinkedFile> files_;
    OpenFiles handles_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, const LinkedFile*> by_inode_;
    std::map<std::pair<std::size_t, std::string>, const LinkedFile*> by_spelling_;
    /// Without this, each of 50,000 links into one group would list that group again.
    std::map<std::pair<std::size_t, std::uint64_t>, std::vector<hdf5::Link>> listings_;
};

}  // namespace sextant::datafile
