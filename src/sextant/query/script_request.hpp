#pragma once

#include <string>

#include "sextant/analysis/advice/rule.hpp"
#include "sextant/model/batch_script.hpp"

namespace sextant::query {

/// What a batch script asks for. Where it is silent, it is taken to ask for what the latest run had.
struct ScriptRequest {
    analysis::Asked asked;
    bool one_task = false;
    double tasks_on_node = 1;
    double gpus_on_node = 0;
    std::string memory_option;
    bool limits_address_space = false;  ///< As its latest run did.
    double memory_units = 1;            ///< On a node, what the value of that option is multiplied by.
    std::string keep_time;              ///< Why it must not be changed; usually empty, as is the next.
    std::string keep_memory;

    /// The name of that option among the script's.
    [[nodiscard]] std::string memory_name() const {
        return (limits_address_space ? "virtual-" : "") + memory_option;
    }
};

ScriptRequest request_of(const batch::Script& script, const accounting::Run& latest);

}  // namespace sextant::query
