#include "runner/result/result_fields.h"

#include "runner/result/names.h"

const UbField ub_result_fields[] = {
    UB_FIELD("headroom", AMOUNT, UbResult, headroom.estimate),
    UB_FIELD("headroom_low", AMOUNT, UbResult, headroom.low),
    UB_FIELD("headroom_high", AMOUNT, UbResult, headroom.high),
    UB_FIELD("overhead_seconds", AMOUNT, UbResult, overhead_seconds),
    UB_FIELD("host", TEXT, UbResult, host),
    UB_FIELD("no_counters_reason", TEXT, UbResult, no_counters_reason),
    UB_FIELD("runs", COUNT, UbResult, runs),
    UB_FIELD("samples", COUNT, UbResult, samples),
    UB_FIELD("threads", COUNT, UbResult, threads),
    UB_FIELD("kernel_seconds", AMOUNT, UbResult, kernel_seconds),
    UB_FIELD("runtime_seconds", AMOUNT, UbResult, waiting_seconds),
    UB_FIELD("page_faults", AMOUNT, UbResult, page_faults),
    UB_FIELD("kernel_timeline", AMOUNTS, UbResult, kernel_timeline),
    UB_FIELD("under", TEXTS, UbResult, under),
    UB_FIELD("data_bytes", AMOUNT, UbResult, data_bytes),
    UB_FIELD("rank_count", COUNT_IF_ANY, UbResult, rank_count),
    UB_FIELD("imbalance", AMOUNT, UbResult, imbalance),
    {0},
};

const UbField ub_account_fields[] = {
    UB_FIELD("judged", SHARE, UbTimeAccount, judged),
    UB_FIELD("unknown", SHARE, UbTimeAccount, unknown),
    UB_FIELD("outside_loops", SHARE, UbTimeAccount, outside_loops),
    UB_FIELD("kernel", SHARE, UbTimeAccount, kernel),
    UB_FIELD("waiting", SHARE, UbTimeAccount, waiting),
    {0},
};

const UbField ub_program_fields[] = {
    UB_FIELD("command", TEXTS, UbProgramResult, command),
    UB_FIELD("cpu_seconds", AMOUNT, UbProgramResult, cpu_seconds),
    UB_FIELD("wall_seconds", AMOUNT, UbProgramResult, wall_seconds),
    UB_FIELD("run_seconds", AMOUNTS, UbProgramResult, run_seconds),
    UB_FIELD("run_wall_seconds", AMOUNTS, UbProgramResult, run_wall_seconds),
    UB_FIELD("cycles", AMOUNT, UbProgramResult, counts[UB_COUNTER_CYCLES]),
    UB_FIELD("instructions", AMOUNT, UbProgramResult, counts[UB_COUNTER_INSTRUCTIONS]),
    UB_FIELD("l1_misses", AMOUNT, UbProgramResult, counts[UB_COUNTER_L1_MISSES]),
    UB_FIELD("l2_misses", AMOUNT, UbProgramResult, counts[UB_COUNTER_L2_MISSES]),
    UB_FIELD("l3_misses", AMOUNT, UbProgramResult, counts[UB_COUNTER_L3_MISSES]),
    {0},
};

const UbField ub_loop_fields[] = {
    UB_FIELD("id", TEXT, UbLoopResult, id),
    UB_NAME_FIELD("kind", ub_kind_names, UbLoopResult, kind),
    UB_FIELD("function", TEXT, UbLoopResult, function),
    UB_FIELD("source_function", TEXT, UbLoopResult, source_function),
    UB_FIELD("object", TEXT, UbLoopResult, object),
    UB_FIELD("file", TEXT, UbLoopResult, file),
    UB_FIELD("line", COUNT_IF_ANY, UbLoopResult, line),
    UB_FIELD("time_share", SHARE, UbLoopResult, time_share),
    UB_FIELD("seconds", AMOUNT, UbLoopResult, seconds),
    UB_FIELD("run_seconds", AMOUNTS, UbLoopResult, run_seconds),
    UB_FIELD("bound_seconds", AMOUNT, UbLoopResult, bound_seconds),
    UB_FIELD("gain_seconds", AMOUNT, UbLoopResult, gain_seconds),
    UB_FIELD("headroom", AMOUNT, UbLoopResult, headroom.estimate),
    UB_FIELD("headroom_low", AMOUNT, UbLoopResult, headroom.low),
    UB_FIELD("headroom_high", AMOUNT, UbLoopResult, headroom.high),
    UB_NAME_FIELD("verdict", ub_verdict_names, UbLoopResult, verdict),
    UB_FIELD("borderline", FLAG, UbLoopResult, borderline),
    UB_NAME_FIELD("method", ub_method_names, UbLoopResult, method),
    UB_FIELD("variant", TEXT, UbLoopResult, variant),
    UB_FIELD("partial", FLAG, UbLoopResult, partial),
    UB_FIELD("stays_in_l1", FLAG, UbLoopResult, stays_in_l1),
    UB_FIELD("samples", COUNT, UbLoopResult, samples),
    UB_FIELD("measured_with", TEXT, UbLoopResult, measured_with),
    UB_FIELD("callee", TEXT, UbLoopResult, callee),
    UB_FIELD("trip_count", AMOUNT, UbLoopResult, trip_count),
    UB_FIELD("iteration_seconds", AMOUNT, UbLoopResult, iteration_seconds),
    UB_FIELD("bytes_per_second", AMOUNT, UbLoopResult, bytes_per_second),
    UB_FIELD("operations_per_second", AMOUNT, UbLoopResult, operations_per_second),
    UB_FIELD("vector_bytes", COUNT_IF_ANY, UbLoopResult, vector_bytes),
    UB_FIELD("other_headroom", AMOUNT, UbLoopResult, other_headroom),
    UB_FIELD("waiting", FLAG, UbLoopResult, is_waiting),
    UB_FIELD("parallel_region", FLAG, UbLoopResult, is_parallel_region),
    UB_FIELD("threads", COUNT_IF_ANY, UbLoopResult, threads),
    UB_FIELD("elapsed_seconds", AMOUNT, UbLoopResult, elapsed_seconds),
    UB_FIELD("least_seconds", AMOUNT, UbLoopResult, least_seconds),
    UB_FIELD("access_seconds", AMOUNT, UbLoopResult, access_seconds),
    UB_FIELD("stall_seconds", AMOUNT, UbLoopResult, stall_seconds),
    UB_FIELD("kernel_seconds", AMOUNT, UbLoopResult, kernel_seconds),
    UB_FIELD("page_faults", AMOUNT, UbLoopResult, page_faults),
    UB_FIELD("refault_seconds", AMOUNT, UbLoopResult, refault_seconds),
    UB_FIELD("in_library", FLAG, UbLoopResult, is_in_library),
    UB_FIELD("timeline", AMOUNTS, UbLoopResult, timeline),
    UB_FIELD("member_count", COUNT_IF_ANY, UbLoopResult, member_count),
    {0},
};

const UbField ub_member_fields[] = {
    UB_FIELD("function", TEXT, UbMember, function),
    UB_FIELD("file", TEXT, UbMember, file),
    UB_FIELD("line", COUNT_IF_ANY, UbMember, line),
    UB_FIELD("time_share", SHARE, UbMember, time_share),
    UB_FIELD("seconds", AMOUNT, UbMember, seconds),
    {0},
};

const UbField ub_caller_fields[] = {
    UB_FIELD("path", PATH, UbCaller, path),
    UB_FIELD("time_share", SHARE, UbCaller, time_share),
    UB_FIELD("seconds", AMOUNT, UbCaller, seconds),
    UB_FIELD("headroom", AMOUNT, UbCaller, headroom.estimate),
    UB_FIELD("headroom_low", AMOUNT, UbCaller, headroom.low),
    UB_FIELD("headroom_high", AMOUNT, UbCaller, headroom.high),
    UB_NAME_FIELD("verdict", ub_verdict_names, UbCaller, verdict),
    {0},
};

const UbField ub_fault_source_fields[] = {
    UB_FIELD("name", TEXT, UbFaultSource, name),
    UB_FIELD("allocated_at", FRAME, UbFaultSource, allocated_at),
    UB_NAME_FIELD("allocator", ub_allocator_names, UbFaultSource, allocator),
    UB_FIELD("seconds", AMOUNT, UbFaultSource, seconds),
    UB_FIELD("refault_seconds", AMOUNT, UbFaultSource, refault_seconds),
    {0},
};

const UbField ub_code_fields[] = {
    UB_FIELD("first_line", COUNT_IF_ANY, UbLoopCode, first_line),
    UB_FIELD("source", TEXTS, UbLoopCode, source),
    UB_FIELD("original", TEXTS, UbLoopCode, original),
    UB_FIELD("patched", TEXTS, UbLoopCode, patched),
    {0},
};

const UbField ub_diagnosis_fields[] = {
    UB_NAME_FIELD("limit", ub_limit_names, UbDiagnosis, limit),
    UB_FIELD("balance", AMOUNT, UbDiagnosis, balance),
    {0},
};

const UbField ub_evidence_fields[] = {
    UB_FIELD("limit_timed", FLAG, UbDiagnosis, limit_is_timed),
    UB_FIELD("iterations", AMOUNT, UbDiagnosis, iterations),
    UB_FIELD("instructions", AMOUNT, UbDiagnosis, instructions),
    UB_FIELD("float_operations", AMOUNT, UbDiagnosis, float_operations),
    UB_FIELD("chain_cycles", AMOUNT, UbDiagnosis, chain_cycles),
    UB_FIELD("divider_cycles", AMOUNT, UbDiagnosis, divider_cycles),
    UB_FIELD("forwarding_stalls", AMOUNT, UbDiagnosis, forwarding_stalls),
    UB_FIELD("compiler", TEXT, UbDiagnosis, compiler),
    UB_FIELD("vectoriser_remark", TEXT, UbDiagnosis, vectoriser_remark),
    UB_FIELD("reusable_loads", COUNT, UbDiagnosis, reusable_loads),
    UB_FIELD("jam_factor", COUNT_IF_ANY, UbDiagnosis, jam_factor),
    UB_FIELD("balance_after_jam", AMOUNT, UbDiagnosis, balance_after_jam),
    UB_FIELD("local_accesses", SHARE, UbDiagnosis, local_accesses),
    UB_FIELD("small_accesses", SHARE, UbDiagnosis, small_accesses),
    {0},
};

const UbField ub_trial_fields[] = {
    UB_FIELD("in_l2", AMOUNT, UbDiagnosis, trials[UB_TRIAL_IN_L2]),
    UB_FIELD("in_l3", AMOUNT, UbDiagnosis, trials[UB_TRIAL_IN_L3]),
    UB_FIELD("registers_only", AMOUNT, UbDiagnosis, trials[UB_TRIAL_REGISTERS_ONLY]),
    UB_FIELD("accesses_only", AMOUNT, UbDiagnosis, trials[UB_TRIAL_ACCESSES_ONLY]),
    UB_FIELD("no_divisions", AMOUNT, UbDiagnosis, trials[UB_TRIAL_NO_DIVISIONS]),
    UB_FIELD("no_reductions", AMOUNT, UbDiagnosis, trials[UB_TRIAL_NO_REDUCTIONS]),
    UB_FIELD("control_only", AMOUNT, UbDiagnosis, trials[UB_TRIAL_CONTROL_ONLY]),
    UB_FIELD("learnt_branches", AMOUNT, UbDiagnosis, trials[UB_TRIAL_LEARNT_BRANCHES]),
    UB_FIELD("flushed_denormals", AMOUNT, UbDiagnosis, trials[UB_TRIAL_FLUSHED_DENORMALS]),
    {0},
};

const UbField ub_array_fields[] = {
    UB_FIELD("name", TEXT, UbArrayResult, name),
    UB_FIELD("stall_share", SHARE, UbArrayResult, stall_share),
    UB_FIELD("stall_seconds", AMOUNT, UbArrayResult, stall_seconds),
    UB_FIELD("file", TEXT, UbArrayResult, file),
    UB_FIELD("line", COUNT_IF_ANY, UbArrayResult, line),
    UB_FIELD("allocated_at", FRAME, UbArrayResult, allocated_at),
    UB_FIELD("allocated_as", TEXT, UbArrayResult, allocated_as),
    UB_FIELD("loaded", FLAG, UbArrayResult, is_loaded),
    UB_FIELD("stored", FLAG, UbArrayResult, is_stored),
    UB_FIELD("element_bytes", COUNT_IF_ANY, UbArrayResult, element_bytes),
    UB_NAME_FIELD("pattern", ub_pattern_names, UbArrayResult, pattern),
    UB_FIELD("stride", SIGNED, UbArrayResult, stride),
    UB_FIELD("outer_stride", SIGNED, UbArrayResult, outer_stride),
    UB_FIELD("footprint", AMOUNT, UbArrayResult, footprint),
    UB_FIELD("line_use", AMOUNT, UbArrayResult, line_use),
    UB_FIELD("new_lines", AMOUNT, UbArrayResult, new_lines),
    UB_FIELD("new_pages", AMOUNT, UbArrayResult, new_pages),
    UB_FIELD("set_share", AMOUNT, UbArrayResult, set_share),
    UB_NAME_FIELD("cause", ub_cause_names, UbArrayResult, cause),
    UB_FIELD("conflicts_with", TEXT, UbArrayResult, shares_sets_with),
    UB_NAME_FIELD("sharing", ub_sharing_names, UbArrayResult, sharing),
    UB_FIELD("sharing_seconds", AMOUNT, UbArrayResult, sharing_seconds),
    UB_FIELD("atomic", FLAG, UbArrayResult, is_atomic),
    UB_FIELD("shares_lines_with", TEXT, UbArrayResult, shares_lines_with),
    {0},
};

const UbField ub_advice_fields[] = {
    UB_FIELD("kind", TEXT, UbAdvice, kind),
    UB_FIELD("text", TEXT, UbAdvice, text),
    UB_FIELD("most_gain", AMOUNT, UbAdvice, most_gain),
    UB_FIELD("timed", FLAG, UbAdvice, is_timed),
    UB_FIELD("change", TEXT, UbAdvice, change),
    UB_FIELD("file", TEXT, UbAdvice, file),
    UB_FIELD("line", COUNT_IF_ANY, UbAdvice, line),
    UB_FIELD("loop", TEXT, UbAdvice, loop),
    UB_FIELD("with", TEXT, UbAdvice, with),
    {0},
};

const UbField ub_tried_fields[] = {
    UB_FIELD("kind", TEXT, UbTriedChange, kind),
    UB_FIELD("loop", TEXT, UbTriedChange, loop),
    UB_NAME_FIELD("outcome", ub_outcome_names, UbTriedChange, outcome),
    UB_FIELD("reason", TEXT, UbTriedChange, reason),
    UB_FIELD("speedup", AMOUNT, UbTriedChange, speedup.estimate),
    UB_FIELD("speedup_low", AMOUNT, UbTriedChange, speedup.low),
    UB_FIELD("speedup_high", AMOUNT, UbTriedChange, speedup.high),
    UB_FIELD("how", TEXT, UbTriedChange, how),
    UB_FIELD("settings", TEXTS, UbTriedChange, settings),
    UB_FIELD("edits", TEXTS, UbTriedChange, edits),
    UB_FIELD("pairs", COUNT, UbTriedChange, pairs),
    UB_FIELD("output_checked", FLAG, UbTriedChange, is_checked),
    {0},
};

const UbField ub_rank_fields[] = {
    UB_FIELD("rank", COUNT, UbRankResult, rank),
    UB_FIELD("host", TEXT, UbRankResult, host),
    UB_FIELD("seconds", AMOUNT, UbRankResult, seconds),
    UB_FIELD("computing_share", SHARE, UbRankResult, computing_share),
    UB_FIELD("stall_share", SHARE, UbRankResult, stall_share),
    UB_FIELD("waiting_share", SHARE, UbRankResult, waiting_share),
    UB_FIELD("judged_share", SHARE, UbRankResult, judged_share),
    {0},
};

const UbField ub_wait_fields[] = {
    UB_FIELD("callee", TEXT, UbWaitResult, callee),
    UB_FIELD("function", TEXT, UbWaitResult, function),
    UB_FIELD("file", TEXT, UbWaitResult, file),
    UB_FIELD("line", COUNT_IF_ANY, UbWaitResult, line),
    UB_FIELD("access", FLAG, UbWaitResult, is_access),
    UB_FIELD("seconds", AMOUNT, UbWaitResult, seconds),
    {0},
};
