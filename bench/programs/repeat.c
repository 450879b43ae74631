/* Usage: repeat ROUNDS
 * Calls the renamed main function of a csmith program again and again. The program is only known
 * to be well defined from its initial state, so its variables are put back each time. */
#include <stdlib.h>
#include <string.h>

/* The bounds of the program's variables, from the linker. */
extern char data_start[], end[];

int generated_main(int argc, char **argv);

int main(int argc, char **argv) {
    size_t size = (size_t)end - (size_t)data_start;
    char *initial = argc == 2 ? malloc(size) : NULL;
    if (!initial)
        return 2;
    memcpy(initial, data_start, size);
    int status = 0;
    for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
        status |= generated_main(1, argv);
        memcpy(data_start, initial, size);
    }
    free(initial);
    return status;
}
