/* How long a read or a write on one of the program's descriptors waits, when nothing disturbs it.
 */
#ifndef UBOUND_DESCRIPTOR_H
#define UBOUND_DESCRIPTOR_H

#include "runner/trace/stub.h"

typedef struct {
    int number;
    bool reads;
    int flags; /* MSG_* */
} UbTransfer;

typedef struct {
    uint64_t least_bytes; /* that it waits for; UINT64_MAX for all that were asked for */
    int64_t timeout;      /* in microseconds; 0 for none */
    bool times_first_byte, is_pipe, is_socket;
} UbPatience;

/* The thread, which is stopped with that state, may have to ask for the settings itself. False if a
 * signal overtook it then; see UB_CALL_OVERTAKEN. */
bool ub_find_patience(pid_t tid, const UbThreadState *state, UbTransfer transfer,
                      UbPatience *patience);

/* As stat has it; 0 if it is not open. */
mode_t ub_descriptor_mode(pid_t tid, int number);

#endif
