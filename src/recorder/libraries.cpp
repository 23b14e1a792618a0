#include "recorder/libraries.hpp"

#include <algorithm>

namespace sextant::recorder {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_mpi_itself(std::string_view name) {
    return starts_with_any(name, {"libmpi.", "libmpi_", "libmpi-", "libmpich", "libmpifort", "libmpicxx"});
}

}  // namespace

Code code_of_library(std::string_view name) {
    // A waiting rank spends most of its time in the transports below MPI.
    if (is_mpi_itself(name) || name.find("-fi.so") != std::string_view::npos ||
        starts_with_any(name,
                        {"libopen-pal", "libopen-rte", "mca_",       "libmca_",       "libpmi",
                         "libucp.",     "libuct",      "libucs",     "libucm",        "libucc",
                         "libfabric",   "libpsm",      "libibverbs", "libmlx",        "libefa",
                         "libcxi",      "libhcoll",    "libxpmem",   "libevent_core", "libevent_pthreads"}))
        return Code::mpi;
    if (starts_with_any(name, {"libgomp", "libomp.", "libomp-", "libiomp", "libnvomp", "libcraymp"}))
        return Code::openmp;
    if (starts_with_any(name, {"libc.", "libc-", "libpthread", "librt.", "librt-", "ld-linux", "[vdso]"}))
        return Code::system;
    return Code::program;
}

void for_each_code_mapping(pid_t pid, const std::function<void(const CodeMapping&)>& visit) {
    for_each_line(proc_path(pid, "maps"), [&](std::string_view line) {
        const std::string_view addresses = take_word(line);
        if (take_word(line).find('x') == std::string_view::npos) return;
        const Count offset = hexadecimal(take_word(line));
        take_word(line);
        const Count inode = leading_number(take_word(line)).value_or(0);
        visit({hexadecimal(addresses), hexadecimal(addresses.substr(addresses.find('-') + 1)), offset, inode,
               line.substr(std::min(line.find_first_not_of(' '), line.size()))});
    });
}

void Libraries::read(pid_t pid) {
    Libraries found;
    for_each_code_mapping(pid, [&](const CodeMapping& mapping) {
        const std::string_view name = base_name(mapping.path);
        const Code code = code_of_library(name);
        found.ranges_.push_back({mapping.begin, mapping.end, code});
        found.has_mpi_ |= is_mpi_itself(name);
        found.has_openmp_ |= code == Code::openmp;
    });
    // A process that has just ended has no maps, but may have samples left to read.
    if (found.ranges_.empty()) return;
    for (Range& range : found.ranges_) {
        if (range.code == Code::mpi && !found.has_mpi_) range.code = Code::program;
    }
    if (!found.has_mpi_ && !found.has_openmp_) found.ranges_ = {};
    *this = std::move(found);
}

Code Libraries::at(Count address) const {
    const auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
    return range != ranges_.end() && range->begin <= address ? range->code : Code::unmapped;
}

}  // namespace sextant::recorder
