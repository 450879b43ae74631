/* Usage: reload load|overwrite|rename ROUNDS LIBRARY...
 * Loads each library, runs its hot loop and unloads it. With overwrite or rename, each is first
 * copied to one path: into the file that is there, or into a new one that takes its name. */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { COUNT = 1 << 18, LIBRARY_BYTES = 5 * 4096 };
#define CURRENT "./current.so"

static void copy(const char *from, const char *to) {
    FILE *source = fopen(from, "rb"), *target = fopen(to, "wb");
    if (!source || !target)
        err(1, "copying %s to %s", from, to);
    for (int byte; (byte = getc(source)) != EOF;)
        putc(byte, target);
    if (fclose(source) != 0 || fclose(target) != 0)
        err(1, "writing %s", to);
}

static const char *install(const char *mode, const char *library) {
    if (strcmp(mode, "load") == 0)
        return library;
    if (strcmp(mode, "overwrite") == 0) {
        copy(library, CURRENT);
    } else {
        copy(library, "next.so");
        if (rename("next.so", CURRENT) != 0)
            err(1, "rename");
    }
    return CURRENT;
}

int main(int argc, char **argv) {
    static uint64_t values[COUNT];
    if (argc < 4)
        errx(2, "usage: reload load|overwrite|rename ROUNDS LIBRARY...");
    for (int i = 3; i < argc; i++) {
        void *library = dlopen(install(argv[1], argv[i]), RTLD_NOW);
        uint64_t (*work)(uint64_t *, size_t) = library ? dlsym(library, "work") : NULL;
        if (!work)
            errx(1, "%s", dlerror());
        uint64_t sum = 0;
        for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
            sum += work(values, COUNT);
        printf("%" PRIu64 "\n", sum);
        dlclose(library);
        /* Takes the space that it left, so that some libraries load elsewhere and some do not. */
        if (i % 3 != 0 &&
            mmap(NULL, LIBRARY_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            err(1, "mmap");
    }
    return 0;
}
