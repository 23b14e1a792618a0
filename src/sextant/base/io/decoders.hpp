#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sextant/base/io/input_stream.hpp"

namespace sextant {

/// Turns a source's bytes into others. `name` is for messages.
using MakeDecoder = std::unique_ptr<ByteSource> (*)(std::unique_ptr<ByteSource> source,
                                                    const std::string& name);

/// The decoder for content that starts with these bytes: gzip, zstd, xz or UTF-16. Null for plain text.
MakeDecoder decoder_for(std::string_view head);

}  // namespace sextant
