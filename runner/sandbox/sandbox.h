/* A process in which a stopped thread's future can be run, again and again, without effect.
 *
 * It starts empty, and copies each page from the program when that is first touched, to the same
 * address. System calls are barred. Calls here add steps to a script; ub_sandbox_execute runs it.
 */
#ifndef UBOUND_SANDBOX_H
#define UBOUND_SANDBOX_H

#include "runner/inject/placement.h"
#include "runner/sandbox/process.h"

typedef struct UbSandbox UbSandbox;

/* Fails with UB_ERROR_REFUSED, as do the others. */
UbSandbox *ub_sandbox_new(int program_memory, GError **error);
void ub_sandbox_free(UbSandbox *sandbox);

/* False once it has had to be killed. */
bool ub_sandbox_is_alive(const UbSandbox *sandbox);

UbGuestMemory *ub_sandbox_memory(const UbSandbox *sandbox);

/* Forgets all pages, takes the thread's registers with this general state, and moves to its core.
 * The thread must stay stopped for as long as the sandbox works for it. */
bool ub_sandbox_load(UbSandbox *sandbox, pid_t tid, const UbThreadState *state, GError **error);

/* The program's, as they were at the load. Borrowed. */
const GArray *ub_sandbox_mappings(const UbSandbox *sandbox);

/* Whether the script can take that many more steps and bytes of data. */
bool ub_sandbox_has_room(const UbSandbox *sandbox, int steps, size_t bytes);

/* Puts the registers, and the pages that were copied before the script, back as at the load. */
void ub_sandbox_rewind(UbSandbox *sandbox);

void ub_sandbox_install(UbSandbox *sandbox, const UbPlacedCode *code);
void ub_sandbox_write(UbSandbox *sandbox, uint64_t address, const void *bytes, size_t size);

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

/* Runs for that many ticks of a timer, which are recorded in the guest's memory. */
void ub_sandbox_run_ticks(UbSandbox *sandbox, uint64_t address, int ticks, int microseconds);

/* Fails unless the whole script ran. */
bool ub_sandbox_execute(UbSandbox *sandbox, GError **error);

double ub_sandbox_seconds_per_cycle(const UbSandbox *sandbox);

/* The cycles that one tick takes from the code that it interrupts. May run the script, and rewind.
 */
bool ub_sandbox_tick_cost(UbSandbox *sandbox, double *cycles, GError **error);

#endif
