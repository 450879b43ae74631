/* A suite file as sections of entries. Each entry keeps its line, which GKeyFile would not give. */
#ifndef UBOUND_SWEEP_SUITE_H
#define UBOUND_SWEEP_SUITE_H

#include "ubound/error.h"

typedef struct {
    char *key; /* in lower case */
    char *value;
    int line;
    bool is_axis;
} UbEntry;

typedef struct {
    char *name;
    int line; /* 0 for a section that the file does not have */
    GPtrArray *entries;
} UbSection;

typedef struct {
    char *path;   /* as the user gave it */
    char *folder; /* absolute */
    char *text;
    UbSection *defaults, *axes;
    GPtrArray *benchmarks; /* UbSection; at least one */
} UbSuite;

/* The keys that stand for the options of `ubound run` with the same names. Ends with NULL. */
extern const char *const ub_measuring_keys[];

/* Checks the syntax and the keys, but not the values. Fails with UB_ERROR_INPUT. */
UbSuite *ub_suite_parse(const char *path, const char *folder, const char *text, size_t size,
                        GError **error);
void ub_suite_free(UbSuite *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSuite, ub_suite_free)

/* The section's entry for a key, or else that of [suite]. NULL if there is none or it is empty. */
const UbEntry *ub_suite_get(const UbSuite *suite, const UbSection *section, const char *key);

/* The entries of the axes that hold in a section, in the file's order. They are borrowed. */
GPtrArray *ub_suite_axes(const UbSuite *suite, const UbSection *section);

/* Whether that key, or with NULL any key that holds in the section, has the placeholder. */
bool ub_suite_uses(const UbSuite *suite, const UbSection *section, const char *key,
                   const char *placeholder);

/* Both return false. The first puts the file and the line before an error that is set. */
bool ub_suite_blame(const UbSuite *suite, int line, GError **error);
bool ub_suite_fail(const UbSuite *suite, int line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

#endif
