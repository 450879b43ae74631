#include "runner/trace/unwind.h"

#include <elfutils/libdwfl.h>
#include <glib.h>

/* A thread's outermost frames are the C library's, such as _start and __libc_start_main. Their
 * calls never return, which makes the code after them look like a loop around the whole program. */
enum { STARTUP_FRAMES = 2 };

struct UbUnwinder {
    Dwfl *session;
};

typedef struct {
    uint64_t *calls;
    int capacity;
    int frames; /* seen so far; the first is no call */
} Walk;

/* libdw's own search may go to the network, while the program stands still. */
static int find_no_debug_file(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                              G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                              G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                              G_GNUC_UNUSED GElf_Word checksum, G_GNUC_UNUSED char **found) {
    return -1;
}

UbUnwinder *ub_unwinder_new(pid_t tid) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = find_no_debug_file};
    UbUnwinder *unwinder = g_new(UbUnwinder, 1);
    unwinder->session = dwfl_begin(&callbacks);
    /* If one of these fails, the session gives no frames. */
    dwfl_linux_proc_report(unwinder->session, tid);
    dwfl_report_end(unwinder->session, NULL, NULL);
    dwfl_linux_proc_attach(unwinder->session, tid, true);
    return unwinder;
}

void ub_unwinder_free(UbUnwinder *unwinder) {
    if (!unwinder)
        return;
    dwfl_end(unwinder->session);
    g_free(unwinder);
}

static int note_frame(Dwfl_Frame *frame, void *context) {
    Walk *walk = context;
    Dwarf_Addr pc;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &pc, &was_interrupted))
        return DWARF_CB_ABORT;
    /* A return address may lie just past the loop that made the call. */
    if (walk->frames > 0)
        walk->calls[walk->frames - 1] = was_interrupted ? pc : pc - 1;
    return walk->frames++ < walk->capacity ? DWARF_CB_OK : DWARF_CB_ABORT;
}

int ub_unwinder_list_calls(UbUnwinder *unwinder, pid_t tid, uint64_t *calls, int capacity) {
    Walk walk = {.calls = calls, .capacity = capacity};
    bool is_complete = dwfl_getthread_frames(unwinder->session, tid, note_frame, &walk) == 0;
    return MAX(walk.frames - 1 - (is_complete ? STARTUP_FRAMES : 0), 0);
}
