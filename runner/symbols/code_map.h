/* From a program counter in a traced process to a place in a file. Images and analyses are made on
 * first use and live as long as the map, which may serve many processes and runs.
 * An image stands for a content: a rebuilt file gets a new one, and a copy shares its original's.
 */
#ifndef UBOUND_CODE_MAP_H
#define UBOUND_CODE_MAP_H

#include "runner/symbols/runtime_names.h"
#include "runner/trace/registers.h"
#include "runner/trace/tracer.h"
#include "ubound/function.h"

typedef struct UbCodeMap UbCodeMap;

typedef struct {
    UbImage *image; /* NULL for generated code, the vDSO, or a file that cannot be read */
    uint64_t address;
} UbCodePlace;

typedef struct {
    const UbFunction *function;
    const UbLoop *loop; /* both are NULL for no loop */
} UbLoopPlace;

UbCodeMap *ub_code_map_new(void);
void ub_code_map_free(UbCodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCodeMap, ub_code_map_free)

/* Must see every event, to forget a process's mappings when it calls exec or ends. */
void ub_code_map_follow(UbCodeMap *map, const UbEvent *event);

/* `tid` is a living thread of the process; its leader may have left. */
UbCodePlace ub_code_map_locate(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc);

/* Opens every file whose code the process has mapped now. */
void ub_code_map_open_all(UbCodeMap *map, pid_t pid, pid_t tid);

/* Opens a file ahead of its use. Fails as ub_image_open does. */
UbImage *ub_code_map_open(UbCodeMap *map, const char *path, GError **error);

/* UbImage, in the order in which they were opened. */
const GPtrArray *ub_code_map_images(const UbCodeMap *map);

/* The analysis of the routine that holds the place, or NULL if there is none or it cannot be read.
 */
const UbFunction *ub_code_map_function(UbCodeMap *map, UbCodePlace place);

/* The innermost loop that a stopped thread is in, or that it was called from. */
UbLoopPlace ub_code_map_running_loop(UbCodeMap *map, pid_t pid, pid_t tid);

typedef struct {
    UbLoopPlace place;
    uint64_t bias; /* from its image's addresses to the process's */
    const char
        *called_as; /* if it lies in memcpy or its like: the name that was called; interned */
} UbRunningLoop;

/* Frames further up the stack than this are not looked at. */
enum { UB_MAX_FRAMES = 64 };

/* The program counter, and then an address inside each call in progress. */
typedef struct {
    uint64_t pcs[UB_MAX_FRAMES];
    UbCodePlace places[UB_MAX_FRAMES];
    int count;
} UbStack;

/* Of a stopped thread with that state. */
void ub_code_map_read_stack(UbCodeMap *map, pid_t pid, pid_t tid, const UbThreadState *state,
                            UbStack *stack);

/* The loops that the frames from `first` up to `end` are in, innermost first. A string instruction
 * that repeats a store is one of them. */
int ub_code_map_list_loops(UbCodeMap *map, const UbStack *stack, int first, int end,
                           UbRunningLoop *loops, int capacity);

/* Whose code it is. */
UbCodeKind ub_code_map_kind(UbCodeMap *map, UbCodePlace place);

/* The linkage name of what the call at that place reaches, or NULL. */
const char *ub_code_map_callee(UbCodeMap *map, UbCodePlace place);

#endif
