#include "patcher/text/scan.h"

#include <string.h>

#include "ubound/target.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char no_break_space[] = "\xc2\xa0";

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v';
}

static bool is_line_end(char c) {
    return c == '\n' || c == '\0';
}

static bool is_name_character(char c) {
    return g_ascii_isalnum(c) || c == '_' || c == '.' || c == '$' || (unsigned char)c >= 0x80;
}

static bool starts_line_comment(const char *at) {
    return at[0] == '#' || (at[0] == '/' && at[1] == '/');
}

/* Where # marks a number, it starts a comment only in the place of a statement. */
static bool ends_statement(const char *at) {
    return starts_line_comment(at) && (at[0] != '#' || ub_target->text->comment[0] == '#');
}

static bool starts_block_comment(const char *at) {
    return at[0] == '/' && at[1] == '*';
}

/* NULL if the comment is never closed. */
static const char *skip_block_comment(const char *at) {
    for (at += 2; *at; at++)
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    return NULL;
}

static const char *skip_character(const char *at) {
    if (at[0] == '\\' && !is_line_end(at[1]))
        return at + 2;
    return is_line_end(at[0]) ? at : at + 1;
}

static const char *skip_string(const char *at) {
    for (at++; !is_line_end(*at) && *at != '"';)
        at = skip_character(at);
    return at + (*at == '"');
}

/* GNU as does not need the closing quote. */
static const char *skip_character_constant(const char *at) {
    at = skip_character(at + 1);
    return at + (*at == '\'');
}

static const char *skip_token(const char *at) {
    if (*at == '"')
        return skip_string(at);
    return *at == '\'' ? skip_character_constant(at) : at + 1;
}

static const char *skip_name(const char *at) {
    if (*at == '"')
        return skip_string(at);
    while (is_name_character(*at))
        at++;
    return at;
}

const char *ub_skip_blanks(const char *at) {
    while (is_blank(*at))
        at++;
    return at;
}

const char *ub_skip_trailer(const char *at) {
    while (is_blank(*at) || *at == ';')
        at++;
    return starts_line_comment(at) ? strchrnul(at, '\n') : at;
}

/* Moves to where a label or a statement starts. */
static bool skip_to_clause(UbScanner *scanner) {
    for (;;) {
        const char *at = scanner->at = ub_skip_trailer(scanner->at);
        if (*at == '\n') {
            scanner->line++;
            scanner->at++;
        } else if (starts_block_comment(at)) {
            const char *end = skip_block_comment(at);
            if (!end)
                return false;
            for (; scanner->at < end; scanner->at++)
                scanner->line += *scanner->at == '\n';
        } else if (*at == '/') { /* a comment only in this place */
            scanner->at = strchrnul(at, '\n');
        } else {
            return *at != '\0';
        }
    }
}

/* As in GNU as, a line end ends the statement even inside a comment. */
static const char *statement_end(const char *at) {
    const char *end = at;
    for (;;) {
        const char *special = at + strcspn(at, "\n;#/\"'");
        const char *last = special;
        while (last > at && is_blank(last[-1]))
            last--;
        end = last > at ? last : end;
        at = special;
        if (is_line_end(*at) || *at == ';' || ends_statement(at))
            return end;
        if (starts_block_comment(at)) {
            const char *after = skip_block_comment(at);
            if (!after || memchr(at, '\n', (size_t)(after - at)))
                return end;
            at = after;
        } else {
            end = at = skip_token(at);
        }
    }
}

bool ub_scan_next(UbScanner *scanner, UbClause *clause) {
    while (skip_to_clause(scanner)) {
        const char *start = scanner->at;
        const char *word_end = skip_name(start);
        const char *next = ub_skip_blanks(word_end);
        if (word_end > start && *next == ':') {
            scanner->at = next + 1;
            continue;
        }
        scanner->at = statement_end(word_end);
        *clause = (UbClause){start, scanner->at, word_end, scanner->line};
        return true;
    }
    return false;
}

static const char *skip_comment_or_token(const char *at) {
    if (starts_line_comment(at) && !(at[0] == '#' && (g_ascii_isdigit(at[1]) || at[1] == '-')))
        return strchrnul(at, '\n');
    if (!starts_block_comment(at))
        return skip_token(at);
    const char *end = skip_block_comment(at);
    return end ? end : strchr(at, '\0');
}

static void replace_no_break_spaces(GString *text) {
    char *out = text->str;
    for (const char *at = text->str; *at;) {
        if (strncmp(at, no_break_space, strlen(no_break_space)) == 0) {
            *out++ = ' ';
            at += strlen(no_break_space);
            continue;
        }
        for (const char *end = skip_comment_or_token(at); at < end;)
            *out++ = *at++;
    }
    g_string_truncate(text, (size_t)(out - text->str));
}

bool ub_normalize_text(GString *text) {
    size_t length = text->len;
    bool has_only_cr = !strchr(text->str, '\n');
    if (g_str_has_prefix(text->str, byte_order_mark))
        g_string_erase(text, 0, (gssize)strlen(byte_order_mark));
    if (has_only_cr)
        g_strdelimit(text->str, "\r", '\n');
    if (strstr(text->str, no_break_space))
        replace_no_break_spaces(text);
    return has_only_cr || text->len != length;
}
