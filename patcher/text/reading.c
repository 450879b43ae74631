#include "patcher/text/reading.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "patcher/object/input.h"
#include "patcher/text/foreign.h"
#include "patcher/text/scan.h"
#include "patcher/text/split.h"
#include "ubound/backports.h"
#include "ubound/source.h"

enum { SIZE_LIMIT_MIB = 256, CHUNK_BYTES = 1 << 20, DEEPEST_INCLUDE = 32 };

bool ub_is_standard_input(const char *path) {
    return g_str_equal(path, "-") || g_str_equal(path, "/dev/stdin");
}

bool ub_source_is_text(const char *path) {
    if (ub_is_standard_input(path))
        return true;
    int descriptor = ub_input_open(path, path, G_MAXUINT32, NULL);
    if (descriptor < 0)
        return false;
    char head[SELFMAG];
    ssize_t count = read(descriptor, head, sizeof head);
    close(descriptor);
    return count > 0 && !ub_input_is_elf(head, (size_t)count);
}

GString *ub_without_nuls(const GString *bytes) {
    GString *text = g_string_new_len(bytes->str, (gssize)bytes->len);
    for (char *at = text->str; (at = strchr(at, '\0')) < text->str + text->len;)
        *at = ' ';
    return text;
}

/* A file that needs no repair keeps its NULs. */
static void normalize(GString *bytes) {
    if (strlen(bytes->str) == bytes->len) {
        ub_normalize_text(bytes);
        return;
    }
    g_autoptr(GString) text = ub_without_nuls(bytes);
    if (ub_normalize_text(text))
        g_string_assign(bytes, text->str);
}

static GString *read_all(int descriptor, const char *name, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    ssize_t count;
    do {
        size_t known = text->len;
        count = read(descriptor, g_string_set_size(text, known + CHUNK_BYTES)->str + known,
                     CHUNK_BYTES);
        g_string_truncate(text, known + (size_t)MAX(count, 0));
    } while (count > 0 && text->len <= SIZE_LIMIT_MIB << 20);
    if (count < 0)
        ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, g_strerror(errno));
    else if (count > 0)
        ub_fail(error, UB_ERROR_INPUT, "%s is larger than the limit of %d MiB", name,
                SIZE_LIMIT_MIB);
    if (count != 0 || !ub_check_is_text(name, text, error))
        return NULL;
    normalize(text);
    return g_steal_pointer(&text);
}

GString *ub_read_assembly(const char *path, GError **error) {
    int descriptor = ub_input_open(path, path, SIZE_LIMIT_MIB, error);
    if (descriptor < 0)
        return NULL;
    GString *text = read_all(descriptor, path, error);
    close(descriptor);
    return text;
}

GString *ub_read_standard_input(const char *name, GError **error) {
    return read_all(STDIN_FILENO, name, error);
}

/* NULL if it cannot be read, which the assembler will report. */
static GString *read_included(const char *quoted_name, const char *folder) {
    g_autofree char *name = g_strndup(quoted_name + 1, strcspn(quoted_name + 1, "\""));
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    g_autoptr(GString) bytes = ub_read_assembly(name, NULL);
    if (!bytes)
        bytes = ub_read_assembly(beside, NULL);
    return bytes ? ub_without_nuls(bytes) : NULL;
}

/* NULL for any other statement. The caller frees it. */
static char *quoted_include_name(const UbClause *clause) {
    const char *operand = ub_skip_blanks(clause->word_end);
    size_t length = strlen(".include");
    if (clause->word_end != clause->start + length || *operand != '"' ||
        g_ascii_strncasecmp(clause->start, ".include", length) != 0)
        return NULL;
    return g_strndup(operand, (size_t)(clause->end - operand));
}

/* strcasestr is many times slower. */
static bool mentions_include(const char *text) {
    static const char *const starts[] = {".i", ".I"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        for (const char *at = text; (at = strstr(at, starts[i])); at++)
            if (g_ascii_strncasecmp(at, ".include", strlen(".include")) == 0)
                return true;
    return false;
}

static void learn_includes(const char *text, const char *folder, GHashTable *expansions,
                           int depth) {
    if (depth > DEEPEST_INCLUDE || !mentions_include(text))
        return;
    UbClause clause;
    for (UbScanner scanner = {text, 1}; ub_scan_next(&scanner, &clause);) {
        g_autofree char *name = quoted_include_name(&clause);
        if (!name || g_hash_table_contains(expansions, name))
            continue;
        UbModes *modes = g_new0(UbModes, 1);
        g_hash_table_insert(expansions, g_strdup(name), modes);
        g_autoptr(GString) included = read_included(name, folder);
        if (!included)
            continue;
        learn_includes(included->str, folder, expansions, depth + 1);
        g_autoptr(GArray) pieces = ub_split(included->str, expansions, NULL);
        UbModes left = {0};
        for (unsigned i = 0; i < pieces->len; i++)
            ub_modes_update(&left, g_array_index(pieces, UbPiece, i).modes);
        g_hash_table_insert(expansions, g_strdup(name), ub_memdup(&left, sizeof left));
    }
}

GArray *ub_split_with_includes(const char *text, const char *folder,
                               const UbSplitListener *listener) {
    g_autoptr(GHashTable) expansions = ub_expansions_new();
    learn_includes(text, folder, expansions, 0);
    return ub_split(text, expansions, listener);
}
