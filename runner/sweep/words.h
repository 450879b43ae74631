/* The values of a suite file as words. Blanks part words, and single or double quotes join them.
 * Nothing else of a shell's syntax applies. Every failure is UB_ERROR_INPUT. */
#ifndef UBOUND_SWEEP_WORDS_H
#define UBOUND_SWEEP_WORDS_H

#include "ubound/error.h"

/* Maps each placeholder's name, in lower case, to its words. Both are copied. */
GHashTable *ub_placeholders_new(void);
void ub_placeholders_set(GHashTable *values, const char *name, const char *const words[]);
void ub_placeholders_set_word(GHashTable *values, const char *name, const char *word);

/* The parts between unquoted semicolons, trimmed and with their quotes; `are_steps` splits at &&
 * too, and refuses pipes and redirection. A comment and an empty last part are dropped. */
GStrv ub_split_parts(const char *text, bool are_steps, GError **error);

/* A placeholder of several words gives several, unless it is in quotes or `keeps_values_whole`.
 * With NULL for `values`, braces are plain text. */
GStrv ub_expand_words(const char *text, GHashTable *values, bool keeps_values_whole,
                      GError **error);

/* The words of all parts, for a list that may have blanks or semicolons between its items. */
GStrv ub_expand_list(const char *text, GHashTable *values, GError **error);

/* One word, in which the blanks need no quotes. */
char *ub_expand_word(const char *text, GHashTable *values, GError **error);

/* A regular expression, in which each value stands for itself. */
char *ub_expand_pattern(const char *text, GHashTable *values, GError **error);

/* Whether it starts with a quote and ends with the same. */
bool ub_is_quoted(const char *text);

/* A copy with the stand-in for each * and ? outside quotes. The caller frees it. */
char *ub_mark_wildcards(const char *text, char stand_in);

bool ub_is_placeholder_name(const char *text);
bool ub_has_placeholder(const char *text, const char *name);

/* The words as one would type them. */
char *ub_quote_words(const char *const words[]);

/* The name that `typed` is a likely slip for, or NULL. */
const char *ub_closest_name(const char *typed, const char *const names[]);

#endif
