/* Hashes that name things and notice changes. They guard against no adversary. */
#ifndef UBOUND_SWEEP_DIGEST_H
#define UBOUND_SWEEP_DIGEST_H

#include <glib.h>

static inline GChecksum *ub_digest_new(void) {
    return g_checksum_new(G_CHECKSUM_MD5);
}

/* With its end, so that no two lists give the same bytes. NULL counts as empty. */
static inline void ub_digest_text(GChecksum *digest, const char *text) {
    g_checksum_update(digest, (const guchar *)(text ? text : ""),
                      text ? (gssize)strlen(text) + 1 : 1);
}

static inline void ub_digest_words(GChecksum *digest, char *const words[]) {
    for (; *words; words++)
        ub_digest_text(digest, *words);
    ub_digest_text(digest, "\n");
}

#endif
