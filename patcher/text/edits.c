/* An edit puts whole lines in the place of a span of the text, which is empty for an insertion.
 * Where the span starts or ends inside a line, that line is broken in two. */
#include "patcher/text/edits.h"

#include <string.h>

#include "patcher/append.h"
#include "patcher/text/scan.h"
#include "ubound/target.h"

/* The order of edits that start at one offset. */
typedef enum { AFTER_PREVIOUS, BEFORE_NEXT, REPLACING, APPENDED } Rank;

typedef struct {
    size_t start, end;
    Rank rank;
    const char *lines;
} Edit;

struct UbEdits {
    const UbSource *source;
    const char *text;
    GArray *edits;
    GStringChunk *strings;
    GPtrArray *taken; /* UbEdits, which hold the lines of some */
    size_t added_size;
    const UbStatement *appended_like; /* the last one */
};

UbEdits *ub_edits_new(const UbSource *source) {
    UbEdits *edits = g_new0(UbEdits, 1);
    edits->source = source;
    edits->text = ub_source_text(source);
    edits->edits = g_array_new(false, false, sizeof(Edit));
    edits->strings = g_string_chunk_new(1 << 16);
    edits->taken = g_ptr_array_new_with_free_func((GDestroyNotify)ub_edits_free);
    return edits;
}

void ub_edits_free(UbEdits *edits) {
    if (!edits)
        return;
    g_array_unref(edits->edits);
    g_string_chunk_free(edits->strings);
    g_ptr_array_unref(edits->taken);
    g_free(edits);
}

/* The start of the line if only blanks come before the offset. */
static size_t head_of(const UbEdits *edits, size_t offset) {
    size_t at = offset;
    while (at > 0 && (edits->text[at - 1] == ' ' || edits->text[at - 1] == '\t'))
        at--;
    return at == 0 || edits->text[at - 1] == '\n' ? at : offset;
}

/* The start of the next line, or of whatever else follows the statement on its own. */
static size_t tail_of(const UbEdits *edits, const UbStatement *statement) {
    const char *at = ub_skip_trailer(edits->text + statement->end);
    return (size_t)(at - edits->text) + (*at == '\n');
}

static void add(UbEdits *edits, size_t start, size_t end, Rank rank, const char *lines) {
    Edit edit = {start, end, rank, g_string_chunk_insert(edits->strings, lines)};
    g_array_append_val(edits->edits, edit);
    edits->added_size += strlen(lines);
}

/* Our Intel syntax has no % before registers. A bare .intel_syntax brings back what the file had,
 * whichever way its assembler reads that. */
static void add_beside(UbEdits *edits, const UbStatement *statement, size_t start, size_t end,
                       Rank rank, const char *lines) {
    if (statement->prefixed_intel)
        add(edits, start, start, rank, "\t.intel_syntax noprefix\n");
    add(edits, start, end, rank, lines);
    if (statement->prefixed_intel)
        add(edits, start, end, rank, "\t.intel_syntax\n");
}

void ub_edits_insert_before(UbEdits *edits, const UbStatement *statement, const char *lines) {
    size_t head = head_of(edits, statement->start);
    add_beside(edits, statement, head, head, BEFORE_NEXT, lines);
}

void ub_edits_insert_after(UbEdits *edits, const UbStatement *statement, const char *lines) {
    size_t tail = tail_of(edits, statement);
    add_beside(edits, statement, tail, tail, AFTER_PREVIOUS, lines);
}

static GString *with_original(const char *original, const char *lines) {
    GString *result = g_string_new(NULL);
    const char *first_end = strchrnul(lines, '\n');
    if (first_end > lines && !strchr(original, '\n')) {
        ub_append_bytes(result, lines, (size_t)(first_end - lines));
        UB_APPEND_ALL(result, "\t", ub_target->text->comment, " was: ", original, first_end);
        return result;
    }
    g_auto(GStrv) old_lines = g_strsplit(original, "\n", -1);
    for (char **line = old_lines; *line; line++)
        g_string_append_printf(result, "\t%s was: %s\n", ub_target->text->comment,
                               g_strstrip(*line));
    return g_string_append(result, lines);
}

/* For statements with nothing between them that has to stay. */
static void replace_run(UbEdits *edits, const UbStatement *first, const UbStatement *last,
                        const char *lines) {
    size_t tail = tail_of(edits, last);
    size_t end = tail;
    while (end > last->end && strchr(" \t\r\n;", edits->text[end - 1]))
        end--;
    g_autofree char *original = g_strndup(edits->text + first->start, end - first->start);
    g_strdelimit(original, "\r", ' '); /* it would end the comment for clang */
    g_autoptr(GString) commented = with_original(original, lines);
    add_beside(edits, last, head_of(edits, first->start), tail, REPLACING, commented->str);
}

void ub_edits_replace(UbEdits *edits, const UbStatement *first, const UbStatement *last,
                      const char *lines) {
    for (const UbStatement *statement = first; statement != last;) {
        const UbStatement *next = ub_source_statement_at(edits->source, statement->range.end);
        g_assert(next);
        if (tail_of(edits, statement) != head_of(edits, next->start)) {
            replace_run(edits, first, statement, ""); /* a label or a directive comes next */
            first = next;
        }
        statement = next;
    }
    replace_run(edits, first, last, lines);
}

void ub_edits_append(UbEdits *edits, const UbStatement *like, const char *lines) {
    size_t end = head_of(edits, ub_source_end(edits->source));
    if (!edits->appended_like || edits->appended_like->syntax != like->syntax)
        add(edits, end, end, APPENDED, ub_target->text->syntax_directives[like->syntax]);
    if (like->architecture &&
        (!edits->appended_like || edits->appended_like->architecture != like->architecture))
        add(edits, end, end, APPENDED, like->architecture);
    edits->appended_like = like;
    g_autofree char *section = g_strconcat("\t", like->section, "\n", NULL);
    add(edits, end, end, APPENDED, section);
    add(edits, end, end, APPENDED, lines);
}

void ub_edits_take(UbEdits *edits, UbEdits *later) {
    g_array_append_vals(edits->edits, later->edits->data, later->edits->len);
    g_ptr_array_add(edits->taken, later);
    edits->added_size += later->added_size;
    edits->appended_like = NULL;
}

static int compare_edits(const void *left, const void *right) {
    const Edit *a = left;
    const Edit *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (int)a->rank - (int)b->rank;
}

static void write_lines(GString *result, const char *lines, const char *line_end) {
    if (result->len > 0 && result->str[result->len - 1] != '\n')
        g_string_append(result, line_end);
    if (line_end[0] == '\n') {
        g_string_append(result, lines);
        return;
    }
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        g_string_append_len(result, lines, end - lines);
        g_string_append(result, line_end);
    }
}

static void copy_text(GString *result, const char *text, size_t start, size_t end) {
    if (start >= end)
        return;
    if (start > 0 && text[start - 1] != '\n')
        g_string_append_c(result, '\t');
    g_string_append_len(result, text + start, (gssize)(end - start));
}

GString *ub_edits_apply(UbEdits *edits) {
    const char *text = ub_source_bytes(edits->source)->str;
    const char *newline = strchr(text, '\n');
    const char *line_end = newline && newline > text && newline[-1] == '\r' ? "\r\n" : "\n";
    size_t length = ub_source_bytes(edits->source)->len;
    GString *result = g_string_sized_new(length + edits->added_size);
    g_array_sort(edits->edits, compare_edits); /* stable */
    size_t copied = 0;
    for (unsigned i = 0; i < edits->edits->len; i++) {
        const Edit *edit = &g_array_index(edits->edits, Edit, i);
        copy_text(result, text, copied, edit->start);
        write_lines(result, edit->lines, line_end);
        copied = MAX(copied, edit->end);
    }
    copy_text(result, text, copied, length);
    return result;
}
