#include "runner/report/terminal.h"

#include <unistd.h>

static bool is_harmless(gunichar character) {
    GUnicodeType type = g_unichar_type(character);
    /* The format characters include those that reverse the direction of the text. */
    return g_unichar_validate(character) && type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *ub_printable(const char *text) {
    GString *out = g_string_new(NULL);
    while (*text) {
        const char *plain = text;
        while (g_ascii_isprint(*text))
            text++;
        g_string_append_len(out, plain, text - plain);
        if (!*text)
            break;
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (is_harmless(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(out, false);
}

static int character_width(const char *text) {
    if (g_ascii_isprint(*text))
        return 1;
    gunichar character = g_utf8_get_char(text);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

int ub_text_width(const char *printable) {
    int width = 0;
    for (; *printable; printable = g_utf8_next_char(printable))
        width += character_width(printable);
    return width;
}

/* The end of the longest start of the text that fits. */
static const char *skip_columns(const char *text, int columns) {
    for (; *text && character_width(text) <= columns; text = g_utf8_next_char(text))
        columns -= character_width(text);
    return text;
}

char *ub_fit_text(const char *text, int columns) {
    static const char gap[] = "...";
    g_autofree char *whole = ub_printable(text);
    int width = ub_text_width(whole);
    if (width <= columns)
        return g_steal_pointer(&whole);
    int room = MAX(columns - (int)strlen(gap), 0);
    const char *head_end = skip_columns(whole, room / 2);
    const char *tail = skip_columns(whole, width - (room - room / 2));
    if (ub_text_width(tail) > room - room / 2)
        tail = g_utf8_next_char(tail);
    return g_strdup_printf("%.*s%s%s", (int)(head_end - whole), whole, gap, tail);
}

void ub_append_wrapped(GString *out, const char *lead, const char *text) {
    g_autofree char *printable = ub_printable(text);
    int indent = ub_text_width(lead);
    g_assert(indent < UB_TERMINAL_COLUMNS - 1);
    const char *line = printable;
    do {
        const char *end = skip_columns(line, UB_TERMINAL_COLUMNS - indent);
        const char *blank = *end ? memrchr(line, ' ', (size_t)(end - line) + 1) : NULL;
        if (blank)
            end = blank;
        g_string_append_printf(out, "%s%*s%.*s\n", line == printable ? lead : "",
                               line == printable ? 0 : indent, "", (int)(end - line), line);
        line = blank ? end + 1 : end;
    } while (*line);
}

bool ub_wants_colour(FILE *stream) {
    const char *no_colour = g_getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void ub_show_progress(const char *line) {
    g_autofree char *shown = ub_printable(line);
    if (ub_wants_colour(stderr))
        fprintf(stderr, "\r\033[K%s", shown);
}

/* Bytes that a terminal must not see go into $'...' as escapes. */
char *ub_quote_for_shell(const char *word) {
    if (g_regex_match_simple("^[A-Za-z0-9_./:=,+@%-]+\\z", word, G_REGEX_RAW, 0))
        return g_strdup(word);
    g_autofree char *printable = ub_printable(word);
    if (g_str_equal(printable, word))
        return g_shell_quote(word);
    GString *quoted = g_string_new("$'");
    for (; *word; word++)
        if (g_ascii_isprint(*word) && !strchr("\\'", *word))
            g_string_append_c(quoted, *word);
        else
            g_string_append_printf(quoted, "\\%03o", (unsigned char)*word);
    return g_string_free(g_string_append_c(quoted, '\''), false);
}
