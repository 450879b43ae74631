/* Decodes a routine from end to end, with the cold parts that belong to it. */
#include <string.h>

#include "patcher/flow/flow.h"

static void decode_range(UbImage *image, UbRange range, GArray *instructions) {
    const UbSection *section = ub_image_section_at(image, range.start);
    if (!section || !section->bytes)
        return;
    uint64_t end = MIN(range.end, section->range.end);
    for (uint64_t address = range.start; address < end;) {
        UbInstruction instruction;
        ub_target_decode(section->bytes + (address - section->range.start), end - address, address,
                         &instruction);
        g_array_append_val(instructions, instruction);
        address += instruction.size;
    }
}

static bool is_known_never_to_return(const char *name) {
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "thrd_exit",
                                        "err",
                                        "errx",
                                        "verr",
                                        "verrx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__assert_perror_fail",
                                        "__stack_chk_fail",
                                        "__stack_chk_fail_local",
                                        "__chk_fail",
                                        "__fortify_fail",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_throw_bad_array_new_length",
                                        "__cxa_call_unexpected",
                                        "__clang_call_terminate",
                                        "_Unwind_Resume",
                                        "_ZSt9terminatev",
                                        "_gfortran_runtime_error",
                                        "_gfortran_runtime_error_at",
                                        "_gfortran_os_error",
                                        "_gfortran_os_error_at",
                                        "_gfortran_stop_string",
                                        "_gfortran_stop_numeric",
                                        "_gfortran_error_stop_string",
                                        "_gfortran_error_stop_numeric",
                                        NULL};
    /* Parts of mangled C++ and Rust names. */
    static const char *const families[] = {"__throw_",
                                           "__glibcxx_assert_fail",
                                           "4core9panicking",
                                           "11begin_panic",
                                           "_len_fail",
                                           "_index_fail",
                                           "_order_fail",
                                           "13unwrap_failed",
                                           "13expect_failed",
                                           "16slice_error_fail",
                                           "18handle_alloc_error",
                                           "17capacity_overflow",
                                           "7raw_vec12handle_error",
                                           "7process4exit"};
    if (g_strv_contains(names, name))
        return true;
    bool is_mangled = g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
    for (size_t i = 0; is_mangled && i < G_N_ELEMENTS(families); i++)
        if (strstr(name, families[i]))
            return true;
    return false;
}

/* Error helpers are small; a larger function is taken to return without a look. */
static bool has_no_way_out(UbImage *image, const UbRoutine *routine) {
    enum { LARGEST_ERROR_HELPER = 512 };
    if (routine->body.end - routine->body.start > LARGEST_ERROR_HELPER)
        return false;
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(UbInstruction));
    decode_range(image, routine->body, instructions);
    bool ends_in_call = false;
    for (guint i = 0; i < instructions->len; i++) {
        const UbInstruction *at = &g_array_index(instructions, UbInstruction, i);
        bool jumps_out = (at->flow == UB_FLOW_JUMP || at->flow == UB_FLOW_BRANCH) &&
                         (at->target < routine->body.start || at->target >= routine->body.end);
        if (jumps_out || at->flow == UB_FLOW_RETURN || at->flow == UB_FLOW_INDIRECT_JUMP)
            return false;
        if (!ub_has_trait(at, UB_TRAIT_NO_OPERATION))
            ends_in_call = at->flow == UB_FLOW_CALL || at->flow == UB_FLOW_STOP;
    }
    return ends_in_call;
}

const char *ub_callee_name(UbImage *image, const UbInstruction *call) {
    if (call->target)
        return ub_image_callee_name(image, call->target);
    if (ub_has_trait(call, UB_TRAIT_PC_RELATIVE))
        return ub_image_pointee_name(image, (uint64_t)call->memory.displacement);
    return NULL;
}

static bool call_never_returns(UbImage *image, const UbInstruction *call) {
    const char *name = ub_callee_name(image, call);
    if (name && is_known_never_to_return(name))
        return true;
    const UbRoutine *callee = call->target ? ub_image_routine_at(image, call->target) : NULL;
    return callee && callee->body.start == call->target && has_no_way_out(image, callee);
}

/* A stripped file does not say whose cold part a fragment is; the jumps into it do. */
static void decode_fragments(const UbFunction *function, GArray *instructions) {
    g_autoptr(GPtrArray) decoded = g_ptr_array_new();
    g_ptr_array_add(decoded, (gpointer)function->routine);
    UbRange body = function->routine->body;
    for (guint i = 0, own_count = instructions->len; i < own_count; i++) {
        const UbInstruction *at = &g_array_index(instructions, UbInstruction, i);
        bool jumps = at->flow == UB_FLOW_BRANCH || at->flow == UB_FLOW_JUMP;
        if (!jumps || (at->target >= body.start && at->target < body.end))
            continue;
        const UbRoutine *other = ub_image_routine_at(function->image, at->target);
        if (other && other->is_fragment && !g_ptr_array_find(decoded, other, NULL)) {
            g_ptr_array_add(decoded, (gpointer)other);
            decode_range(function->image, other->body, instructions);
        }
    }
}

void ub_decode_routine(UbFunction *function) {
    GArray *instructions = g_array_new(false, false, sizeof(UbInstruction));
    decode_range(function->image, function->routine->body, instructions);
    decode_range(function->image, function->routine->cold, instructions);
    if (!function->routine->is_fragment)
        decode_fragments(function, instructions);
    function->instruction_count = (int)instructions->len;
    function->instructions = (UbInstruction *)g_array_free(instructions, false);

    for (int i = 0; i < function->instruction_count; i++) {
        UbInstruction *at = &function->instructions[i];
        if (i == 0 || at->address != ub_instruction_end(at - 1))
            ub_append_index(&function->part_starts, i);
        if (at->flow == UB_FLOW_CALL && call_never_returns(function->image, at))
            at->flow = UB_FLOW_STOP;
        function->writes |= at->writes;
        function->vector_width = MAX(function->vector_width, at->vector_width);
    }
}

int ub_function_instruction_at(const UbFunction *function, uint64_t address) {
    const UbIndices *starts = &function->part_starts;
    for (int part = 0; part < starts->count; part++) {
        int low = starts->items[part];
        int high = part + 1 < starts->count ? starts->items[part + 1] : function->instruction_count;
        while (low < high) {
            int middle = low + (high - low) / 2;
            const UbInstruction *at = &function->instructions[middle];
            if (address < at->address)
                high = middle;
            else if (address >= ub_instruction_end(at))
                low = middle + 1;
            else
                return middle;
        }
    }
    return UB_NONE;
}
