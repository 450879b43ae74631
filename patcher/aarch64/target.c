#include "patcher/aarch64/aarch64.h"

#define RANGE(first, last) (UB_A64_BIT((last) + 1) - UB_A64_BIT(first))

enum { PLATFORM_REGISTER = 18 };

const UbTarget ub_aarch64 = {
    .name = "AArch64",
    .triple = "aarch64-linux-gnu",
    .elf = &ub_a64_elf,
    .text = &ub_a64_text,
    .stack_pointer = UB_A64_SP,
    .frame_pointer = UB_A64_FP,
    .link_register = UB_A64_LR,
    .counter_base = UB_NO_REGISTER,
    .thread_base = UB_NO_REGISTER,
    .repeat_count = UB_NO_REGISTER,
    .string_source = UB_NO_REGISTER,
    .string_destination = UB_NO_REGISTER,
    .general = RANGE(0, UB_A64_SP),
    .vectors = RANGE(UB_A64_V0, UB_A64_P0 - 1),
    .masks = RANGE(UB_A64_P0, UB_A64_FLAGS - 1),
    .flags = UB_A64_BIT(UB_A64_FLAGS),
    .reserved = UB_A64_BIT(PLATFORM_REGISTER) | RANGE(UB_A64_FP, UB_A64_SP),
    .arguments = RANGE(0, 8),
    .argument_order = {0, 1, 2, 3, 4, 5},
    .first_float_argument = UB_A64_V0,
    .result = 0,
    .call_clobbered = RANGE(0, PLATFORM_REGISTER) | UB_A64_BIT(UB_A64_LR) |
                      RANGE(UB_A64_V0, UB_A64_V0 + 7) | RANGE(UB_A64_V0 + 16, UB_A64_FLAGS),
    .vector_widths = UB_A64_GRANULE + UB_A64_LONGEST_VECTOR,
    .line_size = 64,
    .prepare = ub_a64_prepare,
    .decode = ub_a64_decode,
    .write_back_of = ub_a64_write_back_of,
    .call_instruction = ub_a64_call_instruction,
    .spare_vectors = ub_a64_spare_vectors,
    .arithmetic = ub_a64_arithmetic,
    .debug_register = ub_a64_debug_register,
    .range_check = ub_a64_range_check,
    .instruction_text = ub_a64_instruction_text,
    .append_op_text = ub_a64_append_op_text,
    .append_padding = ub_a64_append_padding,
    .field_is_immediate = ub_a64_field_is_immediate,
    .emit_load = ub_a64_emit_load,
    .emit_store = ub_a64_emit_store,
    .emit_constant = ub_a64_emit_constant,
    .emit_broadcast = ub_a64_emit_broadcast,
    .emit_zero_vector = ub_a64_emit_zero_vector,
    .emit_copy_vector = ub_a64_emit_copy_vector,
    .emit_reset = ub_a64_emit_reset,
    .emit_prefetch = ub_a64_emit_prefetch,
    .emit_offset = ub_a64_emit_offset,
    .emit_far_address = ub_a64_emit_far_address,
    .emit_barrier = ub_a64_emit_barrier,
    .emit_open_frame = ub_a64_emit_open_frame,
    .emit_close_frame = ub_a64_emit_close_frame,
    .emit_restore_flags = ub_a64_emit_restore_flags,
    .float_state_size = ub_a64_float_state_size,
    .emit_quiet_float = ub_a64_emit_quiet_float,
    .emit_restore_float = ub_a64_emit_restore_float,
    .emit_jump = ub_a64_emit_jump,
    .emit_branch = ub_a64_emit_branch,
    .emit_idle_branch = ub_a64_emit_idle_branch,
    .emit_landing = ub_a64_emit_landing,
    .jump_size = ub_a64_jump_size,
    .emit_call = ub_a64_emit_call,
    .emit_return = ub_a64_emit_return,
    .emit_library_call = ub_a64_emit_library_call,
    .emit_bulk_call = ub_a64_emit_bulk_call,
    .emit_errno_address = ub_a64_emit_errno_address,
    .emit_with_fixed_stack = ub_a64_emit_with_fixed_stack,
    .emit_unchanged = ub_a64_emit_unchanged,
    .emit_redirected = ub_a64_emit_redirected,
    .reaches = ub_a64_reaches,
    .emit_with_stand_in = ub_a64_emit_with_stand_in,
    .register_form_takes = ub_a64_register_form_takes,
    .emit_register_form = ub_a64_emit_register_form,
};

UbRegisters ub_a64_spare_vectors(UbRegisters used) {
    return ub_aarch64.vectors & ~used;
}

UbRegister ub_a64_debug_register(unsigned number) {
    return number <= UB_A64_SP ? (UbRegister)number : UB_NO_REGISTER;
}
