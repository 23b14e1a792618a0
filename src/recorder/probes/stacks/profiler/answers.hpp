#pragma once

#include <sys/socket.h>

#include "journal/codec.hpp"
#include "recorder/system.hpp"

// What sextant-stacks sends to the sampler; see orders.hpp.

namespace sextant::recorder {

inline void answer(journal::Type type, std::string_view payload) {
    const std::string message = static_cast<char>(type) + std::string(payload);
    ::send(STDIN_FILENO, message.data(), message.size(), MSG_NOSIGNAL);
}

inline void answer_refusal(std::string_view source, std::string_view reason) {
    using Key = journal::Source;
    answer(journal::Type::source, journal::Fields<Key>()
                                      .text(Key::name, source)
                                      .number(Key::state, static_cast<Count>(journal::SourceState::refused))
                                      .text(Key::reason, reason)
                                      .payload());
}

}  // namespace sextant::recorder
