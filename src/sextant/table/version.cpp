#include "sextant/table/version.hpp"

#include <sqlite3.h>

namespace sextant::table {

std::string sqlite_version() {
    return sqlite3_libversion();
}

}  // namespace sextant::table
