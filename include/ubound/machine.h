/* What a machine can do, as measured on one core. What was not measured is NAN. */
#ifndef UBOUND_MACHINE_H
#define UBOUND_MACHINE_H

typedef enum { UB_LEVEL_L1, UB_LEVEL_L2, UB_LEVEL_L3, UB_LEVEL_MEMORY, UB_LEVEL_COUNT } UbLevel;

typedef struct {
    double bytes; /* NAN for memory, and for a level that the machine lacks */
    int ways;     /* 0 if unknown */
    double latency_seconds;
    double bytes_per_second; /* read in order */
} UbMachineLevel;

enum { UB_VECTOR_WIDTHS = 4 }; /* 8, 16, 32 and 64 bytes */

typedef struct {
    double hertz;
    int line_bytes;
    UbMachineLevel levels[UB_LEVEL_COUNT];
    /* On doubles, with a fused multiply-add as one operation. */
    double operations_per_second[UB_VECTOR_WIDTHS];
    double balance; /* doubles from memory for each operation at the peak rate */
} UbMachine;

/* The bytes of the vectors that an index into operations_per_second stands for. */
static inline int ub_vector_bytes(int width) {
    return (int)sizeof(double) << width;
}

#endif
