#pragma once

// Tells a signal sent to the supervisor alone from one sent to its process group or to the whole step, which
// the command gets too. The kernel does not say which it was, but the second kind also reaches the sampler.

#include <optional>

#include "recorder/system.hpp"

namespace sextant::recorder {

/// In the sampler, where all signals are blocked: starts a thread that answers on the socket.
void start_witness(Descriptor socket);

/// In the supervisor: whether the sampler got this signal too. Nothing if it does not answer.
std::optional<bool> ask_witness(int socket, int signal);

}  // namespace sextant::recorder
