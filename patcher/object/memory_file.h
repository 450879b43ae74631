/* Files in memory, for libraries and tools that take only a path. Nothing is left of them, however
 * ubound ends. */
#ifndef PATCHER_OBJECT_MEMORY_FILE_H
#define PATCHER_OBJECT_MEMORY_FILE_H

#include "ubound/error.h"

typedef struct {
    int descriptor; /* -1 after a failure, with errno set; then the path opens nothing */
    char path[32];
} UbMemoryFile;

UbMemoryFile ub_memory_file(const void *bytes, size_t size);
void ub_memory_file_close(UbMemoryFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbMemoryFile, ub_memory_file_close)

/* Right after it was made. Fails with UB_ERROR_FAILED. */
bool ub_memory_file_check(const UbMemoryFile *file, GError **error);

/* If ubound was started without one of them, a child's would take the descriptor's place. */
int ub_above_standard_streams(int descriptor);

/* Between fork and exec: lets the next program open it by the same path. */
void ub_memory_file_pass_on(const UbMemoryFile *file);

/* After this nothing can change it. */
void ub_memory_file_seal(const UbMemoryFile *file);
bool ub_is_sealed(int descriptor);

#endif
