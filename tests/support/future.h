/* A program that is stopped at its first signal, with a recording of what it would do next. */
#ifndef TESTS_FUTURE_H
#define TESTS_FUTURE_H

#include "runner/bound/loop_trace.h"
#include "runner/inject/space.h"
#include "tests/support/support.h"

typedef struct {
    UbTestFolder *folder;
    UbTracer *tracer;
    pid_t tid;
    UbThreadState state;
    UbCodeMap *map;
    UbSpace *space;
    UbSandbox *sandbox;
    UbRecorder *recorder;
    const UbRecording *recording;
} UbTestFuture;

/* The fixture is in tests/fixtures/sandbox, and `mode` is its argument. Nothing is captured yet. */
UbTestFuture ub_test_stop_program(const char *fixture, const char *mode);

/* The same, with a complete recording that knows the fixture's loops. */
UbTestFuture ub_test_record_future(const char *fixture, const char *mode);

/* Lets the program end, and returns its wait status. */
int ub_test_finish_future(UbTestFuture *future);

UbLoopPlace ub_test_first_loop(const UbRecording *recording);

#endif
