/* A case makes one kind of system call and checks its result. A trial is one run of a case under
 * one disturbance. Build with: gcc -O2 -D_GNU_SOURCE -pthread, and every C file of this folder. */
#ifndef BLOCKING_H
#define BLOCKING_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { KB = 1024, MB = 1024 * KB, DATA_BYTES = 8 * MB };

typedef enum {
    /* Natively, no call notices these. */
    UNDISTURBED,
    IGNORED_SIGNALS,
    EXITING_CHILDREN,
    BUSY_THREAD,
    /* These come only while the call sleeps, so that the native result is known. */
    HANDLER,
    RESTARTING_HANDLER,
    STOP_AND_CONTINUE,
    DISTURBANCE_COUNT
} Disturbance;

typedef enum { NO_CHANNEL, PIPE, UNIX_STREAM, UNIX_PACKETS, TCP, PTY } ChannelKind;

typedef struct {
    int reader, writer;
} Channel;

/* In memory that the trial shares with the processes that it starts. */
typedef struct {
    atomic_bool has_begun, has_ended;
    atomic_long drained_bytes;
} Progress;

typedef struct Trial Trial;

/* Returns the call's result, or minus its errno. */
typedef long Call(Trial *trial, int fd, size_t size);

typedef struct {
    const char *name; /* NULL ends a table */
    void (*run)(Trial *trial);
    Call *call;
    ChannelKind channel;
    bool sleeps;        /* until something ends the call, so any disturbance applies */
    bool survives_stop; /* of a timed wait: the kernel resumes it after SIGCONT */
    long on_timeout;    /* of a timed wait: its result */
} Case;

struct Trial {
    const Case *kind;
    Disturbance disturbance;
    uint64_t random;
    const unsigned char *data; /* DATA_BYTES to send */
    unsigned char *buffer;     /* DATA_BYTES to receive into */
    Channel channel;
    int source;            /* a file that holds the data */
    double began, seconds; /* of the call */
    Progress *progress;
    pid_t disturber;
    pthread_t busy_thread;
    bool is_unavailable; /* the kernel lacks or forbids the call */
};

extern const Case file_cases[], send_cases[], receive_cases[], short_cases[], wait_cases[],
    async_cases[];

/* check.c: a failed check ends the process with status 1, and a failed preparation with 2. */
void expect(const Trial *trial, bool holds, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void expect_result(const Trial *trial, long result, long expected);
void expect_data(const Trial *trial, size_t offset, size_t size);
long must(long result, const char *what);
#define MUST(call) must(call, #call)
long or_errno(long result);

/* work.c */
uint64_t next_random(uint64_t *state);
size_t pick(Trial *trial, size_t low, size_t high);
double now(void);
void sleep_ms(long milliseconds);
void compute(double seconds);

/* channel.c */
Channel open_channel(ChannelKind kind);
int listen_on_loopback(void);
void close_end(int *fd);
void put(const Trial *trial, size_t offset, size_t size);
void preload(const Trial *trial, size_t size);
void fill_channel(const Trial *trial);

/* disturb.c */
extern const char *const disturbance_names[DISTURBANCE_COUNT];
bool is_interrupting(Disturbance disturbance);
pid_t start_process(void);
void finish_process(const Trial *trial, pid_t process);
void begin_call(Trial *trial);
void end_call(Trial *trial);
long disturbed_call(Trial *trial, int fd, size_t size);

/* Calls and checks that several tables use. */
Call call_read, call_readv, call_recv, call_write;
void run_wait(Trial *trial);

/* Well over any wait's timeout and any delay that load causes. Signals keep coming for longer, so
 * a wait whose timeout each of them restarts does get this late. */
#define LATE_SECONDS 3.0

#endif
