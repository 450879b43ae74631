/* Stands in for what came after GLib 2.56 and glibc 2.28, the oldest that ubound builds with. */
#ifndef UBOUND_BACKPORTS_H
#define UBOUND_BACKPORTS_H

#include <glib.h>
#include <stdbool.h>
#include <sys/syscall.h>

#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* NULL for no bytes. */
void *ub_memdup(const void *bytes, size_t size);

/* Replaces at most `limit` occurrences, or all if that is 0. Returns how many. */
unsigned ub_string_replace(GString *text, const char *old, const char *replacement, unsigned limit);

/* Without "." and "..", whatever is on the disk. A relative path starts in `folder`, which is
 * absolute, or NULL for the working directory. */
char *ub_absolute_path(const char *path, const char *folder);

/* Collects copies of strings. Ending it gives them to the caller, and leaves it empty. */
typedef GPtrArray UbStrvBuilder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbStrvBuilder, g_ptr_array_unref)
UbStrvBuilder *ub_strv_builder_new(void);
void ub_strv_builder_add(UbStrvBuilder *builder, const char *word);
void ub_strv_builder_addv(UbStrvBuilder *builder, const char *const *words);
GStrv ub_strv_builder_end(UbStrvBuilder *builder);

/* Up to a NULL. */
#define ub_strv_builder_add_many(builder, ...)                                                     \
    ub_strv_builder_addv(builder, (const char *const[]){__VA_ARGS__})

bool ub_strv_equal(const char *const *one, const char *const *other);

void ub_ptr_array_extend(GPtrArray *array, const GPtrArray *more);

/* Empties it without freeing the items, which have passed to another owner. */
void ub_ptr_array_give_up(GPtrArray *array);

/* Both of those. */
void ub_ptr_array_move(GPtrArray *to, GPtrArray *from);

/* Such as "INT"; NULL for a real-time signal. */
const char *ub_signal_name(int number);

/* Safe between fork and exec. */
void ub_close_from(int first);

#endif
