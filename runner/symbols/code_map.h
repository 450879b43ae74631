/* From a program counter in a traced process to a place in a file. Images and analyses are made on
 * first use and live as long as the map, which may serve many processes and runs.
 * An image stands for a content: a rebuilt file gets a new one, and a copy shares its original's.
 */
#ifndef UBOUND_CODE_MAP_H
#define UBOUND_CODE_MAP_H

#include "runner/symbols/runtime_names.h"
#include "runner/symbols/unwind.h"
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

/* The source map is that of UbSurroundings, and must outlive the result. */
UbCodeMap *ub_code_map_new(const char *const *source_map);
void ub_code_map_free(UbCodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCodeMap, ub_code_map_free)

/* Must see every event, to forget a process's mappings when it calls exec or ends. */
void ub_code_map_follow(UbCodeMap *map, const UbEvent *event);

/* `tid` is a living thread of the process; its leader may have left. */
UbCodePlace ub_code_map_locate(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc);

/* Opens every file whose code the process has mapped now. Returns their UbModule, by address; the
 * caller owns the array. */
GArray *ub_code_map_open_all(UbCodeMap *map, pid_t pid, pid_t tid);

/* Opens a file ahead of its use. Fails as ub_image_open does. */
UbImage *ub_code_map_open(UbCodeMap *map, const char *path, GError **error);

/* UbImage, in the order in which they were opened. */
const GPtrArray *ub_code_map_images(const UbCodeMap *map);

/* The analysis of the routine that holds the place, or NULL if there is none or it cannot be read.
 */
const UbFunction *ub_code_map_function(UbCodeMap *map, UbCodePlace place);

/* The same analysis, but only if it has been made already. */
const UbFunction *ub_code_map_known_function(const UbCodeMap *map, const UbRoutine *routine);

/* The innermost loop there, or NULL. A string instruction that repeats a store is one. */
const UbLoop *ub_code_map_loop(UbCodeMap *map, const UbFunction *function, uint64_t address);

/* Frames further up the stack than this are not looked at. */
enum { UB_MAX_FRAMES = 64 };

/* The program counter, and then an address inside each call in progress. */
typedef struct {
    uint64_t pcs[UB_MAX_FRAMES];
    UbCodePlace places[UB_MAX_FRAMES];
    int count;
} UbStack;

/* Of a thread that had that state and stack. It may be running again. */
void ub_code_map_read_stack(UbCodeMap *map, pid_t pid, const UbThreadState *state,
                            UbStackCopy *copy, UbStack *stack);

/* Whose code it is. */
UbCodeKind ub_code_map_kind(UbCodeMap *map, UbCodePlace place);

/* The linkage name of what the call that ends with that byte reaches, or NULL. */
const char *ub_callee_at(UbCodePlace place);

#endif
