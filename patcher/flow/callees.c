/* What is known about a call from its callee: that it never returns, or only does arithmetic. */
#include <string.h>

#include "patcher/flow/flow.h"
#include "patcher/words.h"

static bool is_known_never_to_return(const char *name) {
    static const char names[] =
        " abort exit _exit _Exit quick_exit pthread_exit thrd_exit err errx verr verrx longjmp "
        "_longjmp siglongjmp __longjmp_chk __assert_fail __assert_perror_fail __stack_chk_fail "
        "__stack_chk_fail_local __chk_fail __fortify_fail __cxa_throw __cxa_rethrow "
        "__cxa_bad_cast __cxa_bad_typeid __cxa_throw_bad_array_new_length __cxa_call_unexpected "
        "__clang_call_terminate _Unwind_Resume _ZSt9terminatev _gfortran_runtime_error "
        "_gfortran_runtime_error_at _gfortran_os_error _gfortran_os_error_at "
        "_gfortran_stop_string _gfortran_stop_numeric _gfortran_error_stop_string "
        "_gfortran_error_stop_numeric ";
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
    if (ub_lists_word(names, name))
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
    ub_decode_range(image, routine->body, instructions);
    bool ends_closed = false; /* control cannot run on past its end */
    for (guint i = 0; i < instructions->len; i++) {
        const UbInstruction *at = &g_array_index(instructions, UbInstruction, i);
        bool jumps_out = (at->flow == UB_FLOW_JUMP || at->flow == UB_FLOW_BRANCH) &&
                         (at->target < routine->body.start || at->target >= routine->body.end);
        if (jumps_out || at->flow == UB_FLOW_RETURN || at->flow == UB_FLOW_INDIRECT_JUMP)
            return false;
        if (!ub_has_trait(at, UB_TRAIT_NO_OPERATION))
            ends_closed = at->flow != UB_FLOW_NEXT && at->flow != UB_FLOW_BRANCH;
    }
    return ends_closed;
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

static const struct {
    const char *names;
    int arguments;
    unsigned traits;
} math_functions[] = {
    {" sqrt ", 1, UB_TRAIT_ROOT | UB_TRAIT_FLOAT_DIVIDES},
    {" fabs floor ceil trunc rint nearbyint ", 1, 0},
    {" fmin fmax copysign ", 2, 0},
    {" exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
     "atanh erf erfc cbrt round ",
     1, UB_TRAIT_TIME_VARIES},
    {" pow atan2 hypot fmod ", 2, UB_TRAIT_TIME_VARIES},
};

void ub_treat_call_as_operation(UbInstruction *call, unsigned traits, UbRegisters reads) {
    call->flow = UB_FLOW_NEXT;
    call->traits = (call->traits & ~(unsigned)UB_TRAIT_CALLS) | traits;
    call->reads = reads;
    call->writes = ub_target->call_clobbered &
                   (ub_target->general | ub_target->flags | ub_target->spare_vectors(0));
    call->vector_width = 16;
}

/* Such a function touches no memory of the program's but errno. */
static void describe_math_call(const char *name, UbInstruction *call) {
    g_autofree char *for_doubles = g_strndup(name, strlen(name) - g_str_has_suffix(name, "f"));
    for (size_t i = 0; i < G_N_ELEMENTS(math_functions); i++) {
        if (!ub_lists_word(math_functions[i].names, name) &&
            !ub_lists_word(math_functions[i].names, for_doubles))
            continue;
        ub_treat_call_as_operation(call,
                                   UB_TRAIT_MATH_CALL | UB_TRAIT_FLOAT | math_functions[i].traits,
                                   (((UbRegisters)1 << math_functions[i].arguments) - 1)
                                       << ub_target->first_float_argument);
    }
}

typedef enum { UNSEEN, ORDINARY, NEVER_RETURNS, MATH } CalleeKind;

static CalleeKind kind_of_callee(UbImage *image, const UbInstruction *call) {
    if (call_never_returns(image, call))
        return NEVER_RETURNS;
    const char *name =
        ub_image_routine_at(image, call->target) ? NULL : ub_callee_name(image, call);
    UbInstruction described = *call;
    if (name)
        describe_math_call(name, &described);
    return described.flow == UB_FLOW_CALL ? ORDINARY : MATH;
}

void ub_describe_call(UbImage *image, UbInstruction *call) {
    void *key = GSIZE_TO_POINTER(call->target ? call->target
                                 : ub_has_trait(call, UB_TRAIT_PC_RELATIVE)
                                     ? (uint64_t)call->memory.displacement
                                     : 0);
    static GMutex lock;
    g_mutex_lock(&lock);
    CalleeKind kind = GPOINTER_TO_INT(g_hash_table_lookup(ub_image_findings(image), key));
    g_mutex_unlock(&lock);
    if (kind == UNSEEN) {
        kind = kind_of_callee(image, call);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
        g_hash_table_insert(ub_image_findings(image), key, GINT_TO_POINTER(kind));
    }
    if (kind == NEVER_RETURNS)
        call->flow = UB_FLOW_STOP;
    else if (kind == MATH)
        describe_math_call(ub_callee_name(image, call), call);
}
