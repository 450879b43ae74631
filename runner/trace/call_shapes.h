/* Where the system calls that can be cut short have their arguments. */
#ifndef UBOUND_CALL_SHAPES_H
#define UBOUND_CALL_SHAPES_H

#include "runner/trace/cut_call.h"

typedef enum {
    UB_DATA_NONE,
    UB_DATA_BUFFER,
    UB_DATA_VECTOR,   /* struct iovec */
    UB_DATA_MESSAGE,  /* struct msghdr */
    UB_DATA_MESSAGES, /* struct mmsghdr, which the result counts */
    UB_DATA_FILE,     /* another descriptor, whose position the kernel keeps */
    UB_DATA_EVENTS,   /* struct io_event, likewise */
    UB_DATA_RING      /* the result counts submissions, whether or not the wait was cut */
} UbCallData;

/* Arguments are numbered from 1; 0 is none. */
struct UbCallShape {
    long number;
    UbCallData kind;
    bool reads;
    uint8_t descriptor, data, length, offset, message_flags;
    uint8_t milliseconds, timespec; /* its timeout */
};

/* Any other call has a shape without arguments, whose number is -1. */
const UbCallShape *ub_call_shape(long number);

#endif
