/* Usage: blocking SEED [NAME [DISTURBANCE]] | blocking --list
 *
 * Makes blocking system calls between stretches of a hot loop, and checks that each result is the
 * native one. The seed picks the calls, their sizes and their disturbances. With NAME, it makes
 * that call under each disturbance that applies. Prints a line for each trial that held. Exits with
 * 1 at the first that does not, and dies of SIGALRM if one hangs. */
#include "blocking.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANDOM_TRIALS = 5, HANG_SECONDS = 20 };
#define COMPUTE_SECONDS 0.02

static const Case *const tables[] = {file_cases,  send_cases, receive_cases,
                                     short_cases, wait_cases, async_cases};

/* NULL past the last. */
static const Case *case_at(size_t index) {
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const Case *kind = tables[i]; kind->name; kind++)
            if (index-- == 0)
                return kind;
    return NULL;
}

static size_t count_disturbances(const Case *kind) {
    return kind->sleeps ? DISTURBANCE_COUNT : HANDLER;
}

static void *allocate(size_t size, int sharing) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    must(memory == MAP_FAILED ? -1 : 0, "mmap");
    return memory;
}

/* What all trials have in common. */
static Trial prepare(uint64_t seed) {
    Trial common = {
        .random = seed,
        .buffer = allocate(DATA_BYTES, MAP_PRIVATE),
        .source = (int)MUST(memfd_create("source", 0)),
        .progress = allocate(sizeof(Progress), MAP_SHARED),
    };
    uint64_t *words = allocate(DATA_BYTES, MAP_PRIVATE);
    for (size_t i = 0; i < DATA_BYTES / sizeof *words; i++)
        words[i] = next_random(&common.random);
    common.data = (const unsigned char *)words;
    must(write(common.source, words, DATA_BYTES) == DATA_BYTES ? 0 : -1, "writing the source file");
    signal(SIGUSR2, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    return common;
}

static void run_trial(Trial *common, const Case *kind, Disturbance disturbance) {
    Trial trial = *common;
    trial.kind = kind;
    trial.disturbance = disturbance;
    trial.random = next_random(&common->random);
    trial.channel = open_channel(kind->channel);
    *trial.progress = (Progress){0};
    /* Or the bytes of an earlier trial would pass for received ones. */
    memset(trial.buffer, 0, MB);
    alarm(HANG_SECONDS);
    compute(COMPUTE_SECONDS);
    kind->run(&trial);
    close_end(&trial.channel.reader);
    close_end(&trial.channel.writer);
    while (wait(NULL) > 0)
        continue;
    printf("%s, %s: %s\n", kind->name, disturbance_names[disturbance],
           trial.is_unavailable ? "unavailable" : "ok");
    fflush(stdout);
}

static void run_random(Trial *common) {
    size_t count = 0;
    while (case_at(count))
        count++;
    for (int i = 0; i < RANDOM_TRIALS; i++) {
        const Case *kind = case_at(pick(common, 0, count - 1));
        run_trial(common, kind, (Disturbance)pick(common, 0, count_disturbances(kind) - 1));
    }
}

/* Returns whether any trial has these names. `disturbance` may be NULL. */
static bool run_named(Trial *common, const char *name, const char *disturbance) {
    bool has_run = false;
    const Case *kind;
    for (size_t i = 0; (kind = case_at(i)); i++) {
        for (size_t j = 0; strcmp(kind->name, name) == 0 && j < count_disturbances(kind); j++) {
            if (disturbance && strcmp(disturbance, disturbance_names[j]) != 0)
                continue;
            run_trial(common, kind, (Disturbance)j);
            has_run = true;
        }
    }
    return has_run;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; case_at(i); i++)
            puts(case_at(i)->name);
        return 0;
    }
    char *end = NULL;
    uint64_t seed = argc > 1 ? strtoull(argv[1], &end, 10) : 0;
    if (argc < 2 || argc > 4 || end == argv[1] || *end) {
        fputs("usage: blocking SEED [NAME [DISTURBANCE]] | blocking --list\n", stderr);
        return 2;
    }
    Trial common = prepare(seed);
    if (argc == 2) {
        run_random(&common);
    } else if (!run_named(&common, argv[2], argv[3])) {
        fputs("blocking: no such call, or no such disturbance for it\n", stderr);
        return 2;
    }
    return 0;
}
