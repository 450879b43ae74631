#include "runner/sweep/digest.h"

static void replace_folder(GString *text, const char *folder, const char *stand_in) {
    size_t length = strlen(folder);
    for (const char *found = strstr(text->str, folder); found;) {
        gssize at = found - text->str;
        if (strchr("/:,; \"'", found[length]))
            g_string_insert(g_string_erase(text, at, (gssize)length), at, stand_in);
        found = strstr(text->str + at + 1, folder);
    }
}

/* A folder above the suite's comes from ../ and moves along, unless the suite spells it out. */
void ub_digest_word(GChecksum *digest, const UbSuite *suite, const char *word) {
    g_autoptr(GString) text = g_string_new(word);
    g_autoptr(GString) stand_in = g_string_new("\2");
    g_autofree char *folder = g_strdup(suite->folder);
    while (strlen(folder) > 1) {
        if (strstr(text->str, folder) && (stand_in->len == 1 || !strstr(suite->text, folder)))
            replace_folder(text, folder, stand_in->str);
        *strrchr(folder, '/') = '\0';
        g_string_append(stand_in, "/..");
    }
    ub_digest_text(digest, text->str);
}

void ub_digest_words(GChecksum *digest, const UbSuite *suite, char *const words[]) {
    for (; *words; words++)
        ub_digest_word(digest, suite, *words);
    ub_digest_text(digest, "\n");
}
