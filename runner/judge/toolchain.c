#include "runner/judge/toolchain.h"

#include <string.h>

#include "ubound/image.h"

static bool compiler_has(const UbLoopResult *loop, const char *text) {
    return loop->diagnosis->compiler && strstr(loop->diagnosis->compiler, text);
}

UbLanguage ub_language_of(const UbLoopResult *loop) {
    const char *suffix = loop->file ? strrchr(loop->file, '.') : NULL;
    if (compiler_has(loop, "Fortran") || (loop->file && ub_is_fortran_source(loop->file)))
        return UB_LANGUAGE_FORTRAN;
    if (compiler_has(loop, "rustc"))
        return UB_LANGUAGE_RUST;
    bool is_c = !suffix || g_str_equal(suffix, ".c") || g_str_equal(suffix, ".h");
    return is_c && !compiler_has(loop, "C++") ? UB_LANGUAGE_C : UB_LANGUAGE_CXX;
}

bool ub_was_built_with(const UbLoopResult *loop, const char *flag) {
    g_autofree char *word = g_strconcat(" ", flag, NULL);
    return compiler_has(loop, word);
}

const char *ub_restrict_keyword(const UbLoopResult *loop) {
    static const char *const keywords[] = {
        [UB_LANGUAGE_C] = "restrict", [UB_LANGUAGE_CXX] = "__restrict", [UB_LANGUAGE_RUST] = NULL};
    return keywords[ub_language_of(loop)];
}

const char *ub_openmp_prefix(const UbLoopResult *loop) {
    UbLanguage language = ub_language_of(loop);
    return language == UB_LANGUAGE_FORTRAN ? "!$omp"
           : language == UB_LANGUAGE_RUST  ? NULL
                                           : "#pragma omp";
}

const char *ub_vectoriser_flag(const UbLoopResult *loop) {
    static const struct {
        const char *compiler, *flag;
    } flags[] = {
        {"rustc", "-Cremark=loop-vectorize"},        {"Intel", "-qopt-report"},
        {"clang", "-Rpass-analysis=loop-vectorize"}, {"flang", "-Rpass-analysis=loop-vectorize"},
        {"GNU C", "-fopt-info-vec-missed"},          {"GNU F", "-fopt-info-vec-missed"},
        {"GNU GIMPLE", "-fopt-info-vec-missed"}};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (compiler_has(loop, flags[i].compiler))
            return flags[i].flag;
    return NULL;
}

bool ub_is_scalar(const UbLoopResult *loop) {
    return loop->diagnosis->float_operations > 0 && !loop->diagnosis->has_vector_arithmetic &&
           loop->vector_bytes <= (int)sizeof(double);
}

static void add_item(GString *list, bool is_wanted, const char *item) {
    if (is_wanted)
        g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", item);
}

/* gcc writes down the processor that -march=native stood for, and also its default. */
static bool has_own_processor(const UbLoopResult *loop) {
    return (ub_was_built_with(loop, "-march=") && !ub_was_built_with(loop, "-march=x86-64 ") &&
            !g_str_has_suffix(loop->diagnosis->compiler, "-march=x86-64")) ||
           ub_was_built_with(loop, "-mavx");
}

char *ub_suggest_for_vectors(const UbLoopResult *loop) {
    g_autoptr(GString) list = g_string_new(NULL);
    const char *keyword = ub_restrict_keyword(loop), *openmp = ub_openmp_prefix(loop);
    g_autofree char *pointers = keyword ? g_strconcat(keyword, " pointers", NULL) : NULL;
    g_autofree char *directive =
        g_strdup_printf("`%s simd`%s", openmp ? openmp : "",
                        ub_was_built_with(loop, "-fopenmp") ? "" : " with -fopenmp-simd");
    add_item(list, openmp && !ub_was_built_with(loop, "-O3") && !ub_was_built_with(loop, "-Ofast"),
             "-O3");
    add_item(list, !has_own_processor(loop), openmp ? "-march=native" : "-Ctarget-cpu=native");
    add_item(list, pointers, pointers);
    add_item(list, openmp, directive);
    return list->len > 0 ? g_strdup_printf(" Try %s.", list->str) : g_strdup("");
}

char *ub_explain_scalar(const UbLoopResult *loop) {
    if (loop->diagnosis->vectoriser_remark)
        return g_strdup_printf("The compiler says: %s.", loop->diagnosis->vectoriser_remark);
    const char *flag = ub_vectoriser_flag(loop);
    return flag ? g_strdup_printf("%s says what stops the compiler.", flag)
                : g_strdup("-fopt-info-vec-missed says what stops gcc, and "
                           "-Rpass-analysis=loop-vectorize clang.");
}
