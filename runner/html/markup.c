#include "runner/html/markup.h"

#include "runner/report/terminal.h"

enum { SHA256_BYTES = 32, TITLE_COLUMNS = 160 };

extern const char ub_html_style[], ub_html_script[];

void ub_append_text(GString *out, const char *text) {
    g_autofree char *printable = ub_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_string_append(out, escaped);
}

static G_GNUC_PRINTF(3, 0) void append_element(GString *out, const char *tag, const char *format,
                                               va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_string_append_printf(out, "<%s>", tag);
    ub_append_text(out, text);
    g_string_append_printf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void ub_append_element(GString *out, const char *tag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_element(out, tag, format, arguments);
    va_end(arguments);
}

void ub_append_term(GString *out, const char *term, const char *format, ...) {
    g_string_append(out, "<div>");
    ub_append_element(out, "dt", "%s", term);
    va_list arguments;
    va_start(arguments, format);
    append_element(out, "dd", format, arguments);
    va_end(arguments);
    g_string_append(out, "</div>\n");
}

void ub_append_file_link(GString *out, const char *path, const char *text) {
    if (!path)
        return;
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    g_autofree char *tag = g_strdup_printf("a href='./%s'", escaped);
    ub_append_element(out, tag, "%s", text);
}

void ub_append_warnings(GString *out, const GPtrArray *warnings) {
    for (guint i = 0; i < warnings->len; i++)
        ub_append_element(out, "p class='warning'", "Warning: %s",
                          ub_text_or(warnings->pdata[i], "?"));
}

static char *hash_for_policy(const char *text) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_BYTES];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The browser then loads nothing, and obeys no style or script but these two. That rules out style
 * attributes too, so whatever has a computed size is SVG. */
static void append_policy(GString *out) {
    g_autofree char *style = hash_for_policy(ub_html_style);
    g_autofree char *script = hash_for_policy(ub_html_script);
    g_string_append_printf(out,
                           "<meta http-equiv='Content-Security-Policy' content=\"default-src "
                           "'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; base-uri "
                           "'none'; form-action 'none'\">\n",
                           style, script);
}

GString *ub_begin_page(const char *kind, const char *title) {
    g_autofree char *fitted = ub_fit_text(title, TITLE_COLUMNS);
    GString *out = g_string_new("<!DOCTYPE html>\n<html lang='en'>\n<head>\n"
                                "<meta charset='utf-8'>\n");
    append_policy(out);
    g_string_append(out, "<meta name='viewport' content='width=device-width, initial-scale=1'>\n");
    ub_append_element(out, "title", "%s – ubound", fitted);
    g_string_append_printf(out, "\n<style>%s</style>\n</head>\n<body>\n<main>\n<header>\n",
                           ub_html_style);
    g_string_append_printf(out, "<p class='subject'><b>ubound</b> %s ", kind);
    ub_append_element(out, "code", "%s", fitted);
    g_string_append(out, "</p>\n");
    return out;
}

char *ub_end_page(GString *out) {
    g_string_append_printf(out,
                           "<footer>Headroom is a loop’s time over its bound: the time of the same "
                           "instructions if no access missed the cache. A change that removes or "
                           "vectorises instructions can beat the bound. Made by ubound " UB_VERSION
                           ".</footer>\n</main>\n<script>%s</script>\n</body>\n</html>\n",
                           ub_html_script);
    return g_string_free(out, false);
}

void ub_begin_section(GString *out, const char *id, const char *heading) {
    g_string_append_printf(out, "<section id='%s'>\n", id);
    ub_append_element(out, "h2", "%s", heading);
}
