/* A process in which a stopped thread's future can be run, again and again, without effect.
 *
 * It starts empty, and copies each page from the program when that is first touched, to the same
 * address. System calls are barred. Calls here add steps to a script; ub_sandbox_execute runs it.
 */
#ifndef UBOUND_SANDBOX_H
#define UBOUND_SANDBOX_H

#include "runner/machine/topology.h"
#include "runner/sandbox/process.h"

typedef struct UbSandbox UbSandbox;

/* Fails if the processor lacks what a sandbox needs. */
bool ub_check_processor(GError **error);

/* Fails with a UbReason, as do the others. */
UbSandbox *ub_sandbox_new(int program_memory, GError **error);
void ub_sandbox_free(UbSandbox *sandbox);

/* False once it has had to be killed. */
bool ub_sandbox_is_alive(const UbSandbox *sandbox);

UbGuestMemory *ub_sandbox_memory(const UbSandbox *sandbox);

/* Copies the pages that the stopped thread, with that general state, would touch in its next few
 * tens of microseconds; at most that many that are not there yet. The thread may then go on. From
 * now on only pages that cannot change are copied, so all that runs here sees the memory of this
 * moment. */
bool ub_sandbox_capture(UbSandbox *sandbox, pid_t tid, const UbThreadState *state, int pages,
                        GError **error);

/* Forgets the pages, but for those that later windows are likely to need. It comes between
 * captures, and runs at once. */
void ub_sandbox_clear(UbSandbox *sandbox);

/* The present window needs that page. */
void ub_sandbox_note_use(UbSandbox *sandbox, uint64_t page);

/* The program has other code than before, so the next clearing leaves nothing. */
void ub_sandbox_distrust_code(UbSandbox *sandbox);

/* Copies these pages too, as they are by now, if they are plain memory. Code is read again. */
void ub_sandbox_fetch(UbSandbox *sandbox, const uint64_t *pages, int count);

bool ub_sandbox_has_page(const UbSandbox *sandbox, uint64_t address);

/* After a failed script: whether it only came to the end of what was captured. */
bool ub_sandbox_ran_out(const UbSandbox *sandbox);

void ub_sandbox_move_to_core(UbSandbox *sandbox, int core);

/* Of the core on which it is going to time. Another kind has another cache and cost of a tick. */
void ub_sandbox_set_core_kind(UbSandbox *sandbox, UbCoreKind kind);
UbCoreKind ub_sandbox_core_kind(const UbSandbox *sandbox);

/* Its CPU time; 0 once it has been killed. */
double ub_sandbox_busy_seconds(const UbSandbox *sandbox);

/* The program's, as they were at the capture. Borrowed. */
const GArray *ub_sandbox_mappings(const UbSandbox *sandbox);

/* Whether the script can take that many more steps and bytes of data. */
bool ub_sandbox_has_room(const UbSandbox *sandbox, int steps, size_t bytes);

/* Puts the registers, and the pages that were copied before the script, back as at the capture. */
void ub_sandbox_rewind(UbSandbox *sandbox);

/* Until the next capture, runs write to these lines alone, which makes rewinding cheaper; and below
 * the stack, which reads as zeros where it was not captured. */
void ub_sandbox_limit_writes(UbSandbox *sandbox, const uint64_t *lines, int count);

/* Links the code for free addresses that a jump at `near` can reach, and puts it there. Returns its
 * address, or 0. */
uint64_t ub_sandbox_install(UbSandbox *sandbox, const UbCode *code, uint64_t bias, uint64_t near);
void ub_sandbox_write(UbSandbox *sandbox, uint64_t address, const void *bytes, size_t size);

/* Writes to the program's own code, until the next clearing. */
void ub_sandbox_alter_code(UbSandbox *sandbox, uint64_t address, const void *bytes, size_t size);

void ub_sandbox_set_register(UbSandbox *sandbox, UbRegister reg, uint64_t value);

/* As the last run left it. */
uint64_t ub_sandbox_register(const UbSandbox *sandbox, UbRegister reg);

/* The bytes are there once the script has run, and until the next is begun. */
const void *ub_sandbox_read(UbSandbox *sandbox, uint64_t address, size_t size);

/* Brings the lines into the cache, the last first. */
void ub_sandbox_touch(UbSandbox *sandbox, const uint64_t *addresses, int count);

/* Takes the lines out of every cache. */
void ub_sandbox_flush(UbSandbox *sandbox, const uint64_t *addresses, int count);

/* Reads enough else to push everything out of a cache of that size. */
void ub_sandbox_evict(UbSandbox *sandbox, double cache_bytes);

/* Runs from the address with the registers that the last run left. Another ending than the expected
 * one ends the script. The step has its results until the next script is begun. */
const UbGuestCommand *ub_sandbox_run(UbSandbox *sandbox, uint64_t address, uint64_t budget,
                                     int ending);

/* Has the run that was added last start from a branch history that is always the same. */
void ub_sandbox_fix_branch_history(UbSandbox *sandbox);

/* In microseconds. */
int ub_sandbox_tick_period(const UbSandbox *sandbox, int shortest);

/* Runs for that many ticks of a timer, which are recorded in the guest's memory. */
void ub_sandbox_run_ticks(UbSandbox *sandbox, uint64_t address, int ticks, int microseconds);

/* Fails unless the whole script ran. */
bool ub_sandbox_execute(UbSandbox *sandbox, GError **error);

double ub_sandbox_seconds_per_cycle(const UbSandbox *sandbox);

/* The cycles that one tick takes from the code that it interrupts. May run the script, and rewind.
 */
bool ub_sandbox_tick_cost(UbSandbox *sandbox, double *cycles, GError **error);

/* Whether that would be measured anew, on the core where it is. */
bool ub_sandbox_needs_calibration(const UbSandbox *sandbox);

#endif
