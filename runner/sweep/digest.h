/* Hashes that name things and notice changes. They guard against no adversary. */
#ifndef UBOUND_SWEEP_DIGEST_H
#define UBOUND_SWEEP_DIGEST_H

#include "runner/sweep/suite.h"

static inline GChecksum *ub_digest_new(void) {
    return g_checksum_new(G_CHECKSUM_MD5);
}

/* With its end, so that no two lists give the same bytes. NULL counts as empty. */
static inline void ub_digest_text(GChecksum *digest, const char *text) {
    g_checksum_update(digest, (const guchar *)(text ? text : ""),
                      text ? (gssize)strlen(text) + 1 : 1);
}

/* These give the same bytes wherever the suite's folder has been moved to. */
void ub_digest_word(GChecksum *digest, const UbSuite *suite, const char *word);
void ub_digest_words(GChecksum *digest, const UbSuite *suite, char *const words[]);

#endif
