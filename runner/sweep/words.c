#include "runner/sweep/words.h"

#include "ubound/backports.h"

enum { MOST_BYTES = 1 << 20, LONGEST_NAME = 64 };

GHashTable *ub_placeholders_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
}

void ub_placeholders_set(GHashTable *values, const char *name, const char *const words[]) {
    g_hash_table_replace(values, g_strdup(name), g_strdupv((char **)words));
}

void ub_placeholders_set_word(GHashTable *values, const char *name, const char *word) {
    ub_placeholders_set(values, name, (const char *const[]){word, NULL});
}

static bool is_quote(char character) {
    return character == '"' || character == '\'';
}

bool ub_is_quoted(const char *text) {
    return is_quote(*text) && text[1] && text[strlen(text) - 1] == *text;
}

char *ub_mark_wildcards(const char *text, char stand_in) {
    char *marked = g_strdup(text), quote = '\0';
    for (char *at = marked; *at; at++)
        if (quote ? *at == quote : is_quote(*at))
            quote = (char)(quote ? '\0' : *at);
        else if (!quote && (*at == '*' || *at == '?'))
            *at = stand_in;
    return marked;
}

static bool fail_unclosed(GError **error) {
    return ub_fail(error, UB_ERROR_INPUT, "a quote is not closed");
}

static void add_part(UbStrvBuilder *parts, const char *start, const char *end, bool is_last) {
    g_autofree char *part = g_strstrip(g_strndup(start, (size_t)(end - start)));
    if (*part || !is_last)
        ub_strv_builder_add(parts, part);
}

GStrv ub_split_parts(const char *text, bool are_steps, GError **error) {
    g_autoptr(UbStrvBuilder) parts = ub_strv_builder_new();
    const char *start = text, *at = text;
    for (; *at && !(*at == '#' && (at == text || g_ascii_isspace(at[-1]))); at++) {
        if (is_quote(*at) && !(at = strchr(at + 1, *at))) {
            fail_unclosed(error);
            return NULL;
        }
        bool is_and = are_steps && at[0] == '&' && at[1] == '&';
        if (*at == ';' || is_and) {
            add_part(parts, start, at, false);
            at += is_and;
            start = at + 1;
        } else if (*at == '$' && (g_ascii_isalpha(at[1]) || (at[1] && strchr("_{(", at[1])))) {
            ub_fail(error, UB_ERROR_INPUT,
                    "'%.*s' needs a shell, and there is none; write its value, or put it in quotes "
                    "to pass it as it is",
                    (int)strcspn(at, " \t;"), at);
            return NULL;
        } else if (are_steps && strchr("|<>", *at)) {
            ub_fail(error, UB_ERROR_INPUT,
                    "'%c' needs a shell, and there is none; use the keys stdin and expect, or put "
                    "it in quotes",
                    *at);
            return NULL;
        }
    }
    add_part(parts, start, at, true);
    return ub_strv_builder_end(parts);
}

/* Letters beyond ASCII count, so that such a name is refused and not taken for text. */
static size_t name_length(const char *text) {
    size_t length = 0;
    while (length < LONGEST_NAME &&
           (g_ascii_isalpha(text[length]) || text[length] == '_' ||
            (guchar)text[length] > SCHAR_MAX ||
            (length > 0 && (g_ascii_isdigit(text[length]) || text[length] == '-'))))
        length++;
    return length;
}

bool ub_is_placeholder_name(const char *text) {
    return *text && !text[name_length(text)];
}

/* Of a "{name}" at the start of the text, or 0. */
static size_t placeholder_length(const char *text) {
    size_t length = *text == '{' ? name_length(text + 1) : 0;
    return length > 0 && text[length + 1] == '}' ? length + 2 : 0;
}

/* Of a "{{name}}", which stands for the text "{name}". */
static size_t escape_length(const char *text) {
    size_t length = *text == '{' ? placeholder_length(text + 1) : 0;
    return length > 0 && text[length + 1] == '}' ? length + 2 : 0;
}

bool ub_has_placeholder(const char *text, const char *name) {
    size_t length = strlen(name);
    for (; *text; text += MAX(escape_length(text), 1))
        if (placeholder_length(text) == length + 2 && !g_ascii_strncasecmp(text + 1, name, length))
            return true;
    return false;
}

static int compare_names(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static char **look_up(const char *placeholder, GHashTable *values, GError **error) {
    g_autofree char *name =
        g_ascii_strdown(placeholder + 1, (gssize)placeholder_length(placeholder) - 2);
    char **words = g_hash_table_lookup(values, name);
    if (words)
        return words;
    guint count = 0;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(values, &count);
    qsort(names, count, sizeof *names, compare_names);
    const char *closest = ub_closest_name(name, (const char *const *)names);
    g_autofree char *known = g_strjoinv("} {", names);
    if (closest)
        ub_fail(error, UB_ERROR_INPUT, "unknown placeholder {%s}; did you mean {%s}?", name,
                closest);
    else
        ub_fail(error, UB_ERROR_INPUT, "unknown placeholder {%s}; here there are {%s}", name,
                known);
    return NULL;
}

/* Only known names are refused, since awk has its own { print }. */
static bool check_padding(const char *text, GHashTable *values, GError **error) {
    if (!values || *text != '{')
        return true;
    const char *start = text + 1 + strspn(text + 1, " \t"), *end = start + name_length(start);
    g_autofree char *name = g_ascii_strdown(start, end - start);
    return end[strspn(end, " \t")] != '}' || !g_hash_table_contains(values, name) ||
           ub_fail(error, UB_ERROR_INPUT, "a placeholder has no blanks; write {%s}", name);
}

typedef struct {
    UbStrvBuilder *words;
    GString *word;
    bool has_word; /* quotes start one, even if it stays empty */
    size_t bytes;  /* of the words that have ended */
} Splitter;

static void append(Splitter *splitter, const char *text, size_t length) {
    g_string_append_len(splitter->word, text, (gssize)length);
    splitter->has_word = true;
}

static void end_word(Splitter *splitter) {
    if (!splitter->has_word)
        return;
    ub_strv_builder_add(splitter->words, splitter->word->str);
    splitter->bytes += splitter->word->len + 1;
    g_string_truncate(splitter->word, 0);
    splitter->has_word = false;
}

static void append_value(Splitter *splitter, char **words, bool is_whole) {
    for (char **word = words; *word; word++) {
        if (word != words)
            is_whole ? append(splitter, " ", 1) : end_word(splitter);
        append(splitter, *word, strlen(*word));
    }
}

static bool check_size(size_t bytes, GError **error) {
    return bytes <= MOST_BYTES ||
           ub_fail(error, UB_ERROR_INPUT, "the value expands to more than the limit of 1 MiB");
}

GStrv ub_expand_words(const char *text, GHashTable *values, bool keeps_values_whole,
                      GError **error) {
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    Splitter splitter = {words, word, false, 0};
    char quote = '\0';
    for (size_t length = 0; *text; text += MAX(length, 1)) {
        if (values && (length = escape_length(text))) {
            append(&splitter, text + 1, length - 2);
        } else if (values && (length = placeholder_length(text))) {
            char **value = look_up(text, values, error);
            if (!value || !check_size(splitter.bytes + word->len, error))
                return NULL;
            append_value(&splitter, value, quote || keeps_values_whole);
        } else if (!check_padding(text, values, error)) {
            return NULL;
        } else if (quote ? *text == quote : is_quote(*text)) {
            quote = (char)(quote ? '\0' : *text);
            splitter.has_word = true;
        } else if (!quote && g_ascii_isspace(*text)) {
            end_word(&splitter);
        } else {
            append(&splitter, text, 1);
        }
    }
    end_word(&splitter);
    return !quote || fail_unclosed(error) ? ub_strv_builder_end(words) : NULL;
}

GStrv ub_expand_list(const char *text, GHashTable *values, GError **error) {
    g_auto(GStrv) parts = ub_split_parts(text, false, error);
    if (!parts)
        return NULL;
    g_autofree char *joined = g_strjoinv(" ", parts);
    return ub_expand_words(joined, values, true, error);
}

char *ub_expand_word(const char *text, GHashTable *values, GError **error) {
    g_auto(GStrv) words = ub_expand_list(text, values, error);
    return words ? g_strjoinv(" ", words) : NULL;
}

/* Of an escape whose braces are its own, such as \p{L}, or of an escaped backslash; else 0. */
static size_t regex_escape_length(const char *text) {
    if (text[0] != '\\' || !text[1])
        return 0;
    size_t braces = strchr("pPxgkN", text[1]) ? placeholder_length(text + 2) : 0;
    return braces > 0 || text[1] == '\\' ? braces + 2 : 0;
}

char *ub_expand_pattern(const char *text, GHashTable *values, GError **error) {
    size_t size = strlen(text);
    bool is_quoted = size > 1 && is_quote(*text) && strchr(text + 1, *text) == text + size - 1;
    const char *end = text + size - is_quoted;
    g_autoptr(GString) pattern = g_string_new(NULL);
    text += is_quoted;
    for (size_t length = 0; text < end; text += MAX(length, 1)) {
        if ((length = regex_escape_length(text))) {
            g_string_append_len(pattern, text, (gssize)length);
        } else if ((length = escape_length(text))) {
            g_string_append_len(pattern, text + 1, (gssize)length - 2);
        } else if ((length = placeholder_length(text))) {
            char **value = look_up(text, values, error);
            if (!value || !check_size(pattern->len, error))
                return NULL;
            g_autofree char *joined = g_strjoinv(" ", value);
            /* g_regex_escape_string takes only valid UTF-8. */
            for (const char *byte = joined; *byte; byte++)
                g_string_append_printf(pattern, "%s%c", g_ascii_ispunct(*byte) ? "\\" : "", *byte);
        } else if (!check_padding(text, values, error)) {
            return NULL;
        } else {
            g_string_append_c(pattern, *text);
        }
    }
    return g_strdup(pattern->str);
}

char *ub_quote_words(const char *const words[]) {
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_";
    GString *line = g_string_new(NULL);
    for (int i = 0; words[i]; i++) {
        bool is_plain = *words[i] && !words[i][strspn(words[i], plain)];
        g_autofree char *word = is_plain ? g_strdup(words[i]) : g_shell_quote(words[i]);
        g_string_append_printf(line, "%s%s", i > 0 ? " " : "", word);
    }
    return g_string_free(line, false);
}

/* Whether at most so many letters added, dropped, changed or swapped make one text the other. */
static bool is_within(const char *one, const char *other, int edits) {
    for (; *one && *one == *other; one++)
        other++;
    if (!*one || !*other)
        return strlen(one) + strlen(other) <= (size_t)edits;
    bool is_swap = one[0] == other[1] && one[1] == other[0];
    return edits-- > 0 &&
           (is_within(one + 1, other + 1, edits) || is_within(one + 1, other, edits) ||
            is_within(one, other + 1, edits) || (is_swap && is_within(one + 2, other + 2, edits)));
}

const char *ub_closest_name(const char *typed, const char *const names[]) {
    int most_edits = MIN((int)strlen(typed) / 2, 2);
    for (int edits = 1; edits <= most_edits; edits++)
        for (int i = 0; names[i]; i++)
            if (is_within(typed, names[i], edits))
                return names[i];
    return NULL;
}
