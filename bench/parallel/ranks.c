/* MPI ranks, of which the first has RATIO times the work of each other one.
 * Usage: ranks STEPS RATIO [DYING_RANK]
 * Prints a checksum, and on standard error the share of the time that each rank's own timers give
 * to waiting. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORK = 1 << 19 };

static __attribute__((noinline)) double iterate(double level, long count) {
    for (long i = 0; i < count; i++)
        level = (level + 3) / (level + 1.5);
    return level;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc < 3)
        return 2;
    long steps = strtol(argv[1], NULL, 10), ratio = strtol(argv[2], NULL, 10);
    double level = 1, highest = 0, waited = 0, start = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        level = iterate(level + (double)step, rank == 0 ? ratio * WORK : WORK);
        double before = MPI_Wtime();
        MPI_Allreduce(&level, &highest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        waited += MPI_Wtime() - before;
        if (argc > 3 && rank == strtol(argv[3], NULL, 10) && step == steps / 2)
            raise(SIGKILL);
    }
    fprintf(stderr, "rank %d waited %.3f\n", rank, waited / (MPI_Wtime() - start));
    if (rank == 0)
        printf("%a\n", highest);
    return MPI_Finalize();
}
