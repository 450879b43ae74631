/* The frame of a page, and the only ways by which a user's text gets into it. Whatever is called
 * `text` or `format` here is escaped as a whole, and may hold any bytes. A `tag` is our own markup:
 * an element's name, and perhaps attributes, such as "p class='note'". */
#ifndef UBOUND_HTML_MARKUP_H
#define UBOUND_HTML_MARKUP_H

#include <glib.h>

/* Starts the page and its header, which the caller goes on with and closes. */
GString *ub_begin_page(const char *kind, const char *title);

/* The caller frees the page. */
char *ub_end_page(GString *out);

/* Opens a section, which the caller closes. `id` is our own text. */
void ub_begin_section(GString *out, const char *id, const char *heading);

static inline const char *ub_text_or(const char *text, const char *otherwise) {
    return text ? text : otherwise;
}

static inline const char *ub_plural(guint count) {
    return count == 1 ? "" : "s";
}

void ub_append_text(GString *out, const char *text);
void ub_append_element(GString *out, const char *tag, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A link to a file below the page's folder, whatever its path looks like. Nothing for NULL. */
void ub_append_file_link(GString *out, const char *path, const char *text);

/* One entry of a description list. */
void ub_append_term(GString *out, const char *term, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* `warnings` holds strings. */
void ub_append_warnings(GString *out, const GPtrArray *warnings);

#endif
