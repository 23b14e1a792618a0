#pragma once

#include <string>

#include "sextant/base/context.hpp"
#include "sextant/base/error.hpp"
#include "sextant/model/profile.hpp"
#include "sextant/profile.hpp"

namespace sextant::api {

struct Profile::State {
    profile::Profile profile;
    Options options;
};

/// Runs `work` under the caller's options, and turns its errors and unheeded damage into api::Error.
void run_call(const Options& options, const std::function<void(const Context&)>& work);

}  // namespace sextant::api
