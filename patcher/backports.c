#include "ubound/backports.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

void *ub_memdup(const void *bytes, size_t size) {
    return bytes && size ? memcpy(g_malloc(size), bytes, size) : NULL;
}

unsigned ub_string_replace(GString *text, const char *old, const char *replacement,
                           unsigned limit) {
    g_auto(GStrv) parts = g_strsplit(text->str, old, limit ? (int)limit + 1 : -1);
    g_autofree char *joined = g_strjoinv(replacement, parts);
    g_string_assign(text, joined);
    return MAX(g_strv_length(parts), 1) - 1;
}

char *ub_absolute_path(const char *path, const char *folder) {
    bool is_absolute = g_path_is_absolute(path);
    g_autofree char *here = folder || is_absolute ? NULL : g_get_current_dir();
    g_autofree char *whole = g_strconcat(is_absolute ? ""
                                         : folder    ? folder
                                                     : here,
                                         "/", path, NULL);
    GString *plain = g_string_new(NULL);
    char *rest = NULL;
    for (char *name = strtok_r(whole, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (g_str_equal(name, "..") && plain->len > 0)
            g_string_truncate(plain, (size_t)(strrchr(plain->str, '/') - plain->str));
        else if (!g_str_equal(name, "..") && !g_str_equal(name, "."))
            g_string_append(g_string_append_c(plain, '/'), name);
    }
    return g_string_free(plain->len > 0 ? plain : g_string_append_c(plain, '/'), false);
}

UbStrvBuilder *ub_strv_builder_new(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

void ub_strv_builder_add(UbStrvBuilder *builder, const char *word) {
    g_ptr_array_add(builder, g_strdup(word));
}

void ub_strv_builder_addv(UbStrvBuilder *builder, const char *const *words) {
    for (; *words; words++)
        ub_strv_builder_add(builder, *words);
}

GStrv ub_strv_builder_end(UbStrvBuilder *builder) {
    g_ptr_array_add(builder, NULL);
    GStrv words = ub_memdup(builder->pdata, builder->len * sizeof *builder->pdata);
    ub_ptr_array_give_up(builder);
    return words;
}

bool ub_strv_equal(const char *const *one, const char *const *other) {
    for (; *one && g_strcmp0(*one, *other) == 0; one++)
        other++;
    return !*one && !*other;
}

void ub_ptr_array_extend(GPtrArray *array, const GPtrArray *more) {
    for (guint i = 0; i < more->len; i++)
        g_ptr_array_add(array, more->pdata[i]);
}

void ub_ptr_array_give_up(GPtrArray *array) {
    array->len = 0;
}

void ub_ptr_array_move(GPtrArray *to, GPtrArray *from) {
    ub_ptr_array_extend(to, from);
    ub_ptr_array_give_up(from);
}

const char *ub_signal_name(int number) {
#define NAME(name) [SIG##name] = #name
    static const char *const names[] = {
        NAME(HUP),  NAME(INT),    NAME(QUIT), NAME(ILL),  NAME(TRAP), NAME(ABRT), NAME(BUS),
        NAME(FPE),  NAME(KILL),   NAME(USR1), NAME(SEGV), NAME(USR2), NAME(PIPE), NAME(ALRM),
        NAME(TERM), NAME(STKFLT), NAME(CHLD), NAME(CONT), NAME(STOP), NAME(TSTP), NAME(TTIN),
        NAME(TTOU), NAME(URG),    NAME(XCPU), NAME(XFSZ), NAME(POLL), NAME(PROF), NAME(PWR),
        NAME(SYS),  NAME(VTALRM), NAME(WINCH)};
    return number > 0 && number < (int)G_N_ELEMENTS(names) ? names[number] : NULL;
}

/* Linux has the call from 5.9 on. */
void ub_close_from(int first) {
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (int descriptor = first, end = getdtablesize(); descriptor < end; descriptor++)
        close(descriptor);
}
