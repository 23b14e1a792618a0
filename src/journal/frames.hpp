#pragma once

#include <cstdint>

// What a frame of a stack is. These numbers are released: add, never change.

namespace sextant::journal {

enum class FrameKind : std::uint8_t {
    program,  ///< The outermost frame of every stack: the process's name.
    native,   ///< A compiled function.
    inlined,  ///< One that the compiler put into the frame before it.
    python,   ///< Its library is its installed package, or "python" for the standard library.
    unnamed,  ///< Compiled code without a symbol, such as "libx.so+0x1a40" or "(generated code)".
    kernel,   ///< "(kernel)": time there, of which nothing more is seen.
    /// Frames left out: "(unknown callers)" could not be unwound, "(...)" were dropped to save room, and
    /// "(other)" is a leaf that is either.
    omitted,
};

/// Whose code it is.
enum class FrameOrigin : std::uint8_t {
    own,      ///< It has a source line, and is not of an installed library. A `program` needs no line.
    library,  ///< Also a program without debug information, and Python's packages.
    system,   ///< The C library and the like, which work for whoever called them.
    mpi,
    openmp,
};

}  // namespace sextant::journal
