#pragma once

#include <cstdint>
#include <string_view>

#include "sextant/model/script_settings.hpp"

// What is known of the programs that scripts run, and of their options. programs.cpp is the table.
namespace sextant::batch {

/// Whether a word is among names that blanks separate. A name may start or end with "*".
bool is_one_of(std::string_view word, std::string_view names);

enum class Role : std::uint8_t {
    unknown,
    tool,      ///< It has options of its own in the table.
    inert,     ///< Nothing on its line is work that a request must fit.
    printer,   ///< Likewise, unless what it prints becomes a program's input.
    wrapper,   ///< It runs a program that is named further on.
    launcher,  ///< Likewise, and its own options ask for resources.
    jvm,
    sized_by_input,  ///< Its input file sets its memory and threads.
};

Role role_of(std::string_view program);
/// Whether a launcher's option goes without a value.
bool is_launcher_toggle(std::string_view option);

/// Of an option as it is written, with its dashes: "-t". Null if it says nothing of resources.
const OptionSense* sense_of_option(std::string_view program, std::string_view option);
/// Of a long option, a key or a variable, in any case and with any punctuation: "num_workers".
const OptionSense* sense_of_name(std::string_view name);

}  // namespace sextant::batch
