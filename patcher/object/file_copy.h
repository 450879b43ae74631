/* A private copy of one version of a file, which may be rewritten or removed at any moment.
 *
 * A small file is read at once. A large one is read block by block as it is needed, for as long as
 * its status shows that it has not been written. */
#ifndef PATCHER_OBJECT_FILE_COPY_H
#define PATCHER_OBJECT_FILE_COPY_H

#include <stdint.h>
#include <sys/stat.h>

#include "ubound/error.h"

typedef struct UbFileCopy UbFileCopy;

/* Takes over the descriptor. Messages call the file `name`. */
UbFileCopy *ub_file_copy_new(int descriptor, const char *name, GError **error);
void ub_file_copy_free(UbFileCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbFileCopy, ub_file_copy_free)

/* Room for the whole file, with zeros where nothing has been read. The caller may write to what
 * has been read. */
uint8_t *ub_file_copy_bytes(const UbFileCopy *copy);

/* Of the file when it was opened. */
const struct stat *ub_file_copy_status(const UbFileCopy *copy);

/* Makes that part present. False if it lies beyond the end, or the file has changed before it
 * could be read. */
bool ub_file_copy_read(UbFileCopy *copy, uint64_t offset, uint64_t size);

/* Reads the whole file without keeping it, so that any other content is told from this one. */
bool ub_file_copy_hash_all(UbFileCopy *copy);

/* Whether a read has failed because the file changed. */
bool ub_file_copy_is_outdated(const UbFileCopy *copy);

/* Whether the file with that status is, unchanged, the one that was last copied from. */
bool ub_file_copy_is_of(const UbFileCopy *copy, const struct stat *status);

/* If the two have the same content, `copy` takes over the other's file for its further reads.
 * They must agree in all that `copy` has read, and if `is_thorough`, in all that it still can. */
bool ub_file_copy_merge(UbFileCopy *copy, UbFileCopy *other, bool is_thorough);

/* The same inode, size and times. */
bool ub_is_same_file_version(const struct stat *one, const struct stat *other);

/* Whether the file was changed so recently that another change could get the same time. */
bool ub_is_file_time_current(const struct stat *status);

#endif
