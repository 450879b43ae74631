#ifndef PATCHER_WORDS_H
#define PATCHER_WORDS_H

#include <stdbool.h>
#include <string.h>

/* Every word of the list stands between blanks. */
static inline bool ub_lists_word(const char *list, const char *word) {
    for (const char *at = list; *word && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[strlen(word)] == ' ')
            return true;
    return false;
}

#endif
