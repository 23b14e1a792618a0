#pragma once

// Written by scripts/python_layouts.py. A row holds from its release until the next row.

#include "recorder/probes/python/layout.hpp"

namespace sextant::recorder::python {

// clang-format off
inline constexpr Layout layouts[] = {
    // Measured in 3.9.0, 3.9.23
    {.minor = 9, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 32, .next_interpreter = 0, .first = 8, .next = 8, .pthread = 176, .frame = 24},
     .frame = {.size = 120, .caller = 24, .code = 32, .instruction = 104, .state = 116, .executing = 1},
     .code = {.size = 176, .name = 112, .file = 104, .lines = 120, .first_line = 40},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 48, .wide = 72}},
    // Measured in 3.10.0, 3.10.22
    {.minor = 10, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 32, .next_interpreter = 0, .first = 8, .next = 8, .pthread = 176, .frame = 24},
     .frame = {.size = 112, .caller = 24, .code = 32, .instruction = 96, .state = 108, .executing = 0},
     .code = {.size = 176, .name = 112, .file = 104, .lines = 120, .first_line = 40},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 48, .wide = 72}},
    // Measured in 3.11.0, 3.11.4, 3.11.17
    {.minor = 11, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 40, .next_interpreter = 0, .first = 16, .next = 8, .pthread = 152, .kernel_id = 160, .frame = 56, .chunk = 296, .frame_in_cframe = 8},
     .frame = {.size = 72, .caller = 48, .code = 32, .instruction = 56, .owner = 69, .stack_top = 64},
     .code = {.size = 184, .name = 128, .file = 112, .lines = 136, .first_line = 72, .locals = 76, .stack = 68, .first_traceable = 168, .return_value = 83, .return_constant = 83},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 48, .wide = 72}},
    // Measured in 3.12.0, 3.12.3, 3.12.7, 3.12.15
    {.minor = 12, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 40, .next_interpreter = 0, .first = 72, .next = 8, .pthread = 136, .kernel_id = 144, .frame = 56, .chunk = 232, .frame_in_cframe = 0},
     .frame = {.size = 72, .caller = 8, .code = 0, .instruction = 56, .owner = 70, .stack_top = 64},
     .code = {.size = 192, .name = 128, .file = 112, .lines = 136, .first_line = 68, .locals = 72, .stack = 64, .first_traceable = 176, .serial = 92, .return_value = 83, .return_constant = 121},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 40, .wide = 56}},
    // Measured in 3.13.0, 3.13.5, 3.13.16
    {.minor = 13, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 40, .next_interpreter = 64, .first = 72, .next = 168, .pthread = 192, .kernel_id = 200, .frame = 184, .chunk = 208},
     .frame = {.size = 72, .caller = 8, .code = 0, .instruction = 56, .owner = 70, .stack_top = 64},
     .code = {.size = 200, .name = 128, .file = 112, .lines = 136, .first_line = 68, .locals = 72, .stack = 64, .first_traceable = 184, .serial = 92, .return_value = 36, .return_constant = 103},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 40, .wide = 56}},
    // Measured in 3.13.0, 3.13.5, 3.13.16
    {.minor = 13, .micro = 0, .is_free_threaded = true,
     .thread = {.first_interpreter = 40, .next_interpreter = 64, .first = 72, .next = 168, .pthread = 192, .kernel_id = 200, .frame = 184, .chunk = 208},
     .frame = {.size = 72, .caller = 8, .code = 0, .instruction = 56, .owner = 70, .stack_top = 64},
     .code = {.size = 216, .name = 144, .file = 128, .lines = 152, .first_line = 84, .locals = 88, .stack = 80, .first_traceable = 200, .serial = 108, .return_value = 36, .return_constant = 103},
     .object = {.type = 24, .length = 32, .type_name = 40, .type_size = 48, .bytes = 48, .text_state = 48, .kind_bit = 2, .ascii = 56, .wide = 72}},
    // Measured in 3.14.0, 3.14.4, 3.14.8
    {.minor = 14, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 40, .next_interpreter = 64, .first = 72, .next = 192, .pthread = 216, .kernel_id = 224, .frame = 208, .chunk = 232},
     .frame = {.size = 80, .caller = 8, .code = 0, .instruction = 56, .owner = 74},
     .code = {.size = 208, .name = 128, .file = 112, .lines = 136, .first_line = 68, .locals = 72, .stack = 64, .first_traceable = 192, .serial = 92},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 40, .wide = 56}},
    // Measured in 3.14.0, 3.14.4, 3.14.7, 3.14.8
    {.minor = 14, .micro = 0, .is_free_threaded = true,
     .thread = {.first_interpreter = 40, .next_interpreter = 64, .first = 72, .next = 192, .pthread = 216, .kernel_id = 224, .frame = 208, .chunk = 232},
     .frame = {.size = 80, .caller = 8, .code = 0, .instruction = 56, .owner = 78, .bytecode_copy = 72},
     .code = {.size = 232, .name = 144, .file = 128, .lines = 152, .first_line = 84, .locals = 88, .stack = 80, .first_traceable = 208, .serial = 108, .copies = 224},
     .object = {.type = 24, .length = 32, .type_name = 40, .type_size = 48, .bytes = 48, .text_state = 48, .kind_bit = 8, .ascii = 56, .wide = 72}},
    // Measured in 3.15.0, 3.15.1
    {.minor = 15, .micro = 0, .is_free_threaded = false,
     .thread = {.first_interpreter = 40, .next_interpreter = 64, .first = 72, .next = 192, .pthread = 240, .kernel_id = 248, .frame = 208, .chunk = 256},
     .frame = {.size = 80, .caller = 8, .code = 0, .instruction = 56, .owner = 74},
     .code = {.size = 208, .name = 128, .file = 112, .lines = 136, .first_line = 68, .locals = 72, .stack = 64, .first_traceable = 192, .serial = 92},
     .object = {.type = 8, .length = 16, .type_name = 24, .type_size = 32, .bytes = 32, .text_state = 32, .kind_bit = 2, .ascii = 40, .wide = 56}},
    // Measured in 3.15.0, 3.15.1
    {.minor = 15, .micro = 0, .is_free_threaded = true,
     .thread = {.first_interpreter = 40, .next_interpreter = 64, .first = 72, .next = 192, .pthread = 240, .kernel_id = 248, .frame = 208, .chunk = 256},
     .frame = {.size = 80, .caller = 8, .code = 0, .instruction = 56, .owner = 78, .bytecode_copy = 72},
     .code = {.size = 232, .name = 144, .file = 128, .lines = 152, .first_line = 84, .locals = 88, .stack = 80, .first_traceable = 208, .serial = 108, .copies = 224},
     .object = {.type = 24, .length = 32, .type_name = 40, .type_size = 48, .bytes = 48, .text_state = 48, .kind_bit = 8, .ascii = 56, .wide = 72}},
};
// clang-format on

}  // namespace sextant::recorder::python
