/* The Python frames of a thread in CPython 3.11, from the interpreter's own records. */
#ifndef UBOUND_PYTHON_H
#define UBOUND_PYTHON_H

#include "runner/symbols/code_map.h"

typedef struct UbPython UbPython;

/* Whether the place is in the function that runs Python code. */
bool ub_runs_python_code(UbCodePlace place);

/* For one process, which has that image of the interpreter at that bias. */
UbPython *ub_python_new(UbImage *image, uint64_t bias);
void ub_python_free(UbPython *python);

const UbImage *ub_python_image(const UbPython *python);

/* NULL if its frames can be read; else a line that says why not. The caller frees it. */
char *ub_python_obstacle(const UbPython *python);

typedef struct {
    struct {
        uint64_t code, instruction;
    } frames[UB_MAX_FRAMES]; /* innermost first */
    int count;
} UbPythonStack;

/* This is quick, since the thread has to stand still for it. */
void ub_python_read_stack(UbPython *python, pid_t tid, const UbThreadState *state,
                          UbPythonStack *stack);

/* Its strings are interned. Without a function if it cannot be read. The thread may be running. */
UbSourcePlace ub_python_place(UbPython *python, pid_t tid, const UbPythonStack *stack, int frame);

#endif
