/* Work that falls into independent parts, done on several cores. */
#ifndef UBOUND_THREADS_H
#define UBOUND_THREADS_H

enum { UB_MOST_THREADS = 4 };

/* How many threads are worth their start, if each needs that many parts for it. At least 1. */
int ub_threads_for(int parts, int parts_for_thread);

/* Returns when all parts are done. Threads are numbered from 0, which is the caller's, and each
 * starts with the part of its own number. For the main thread alone. */
void ub_share_parts(int parts, int threads, void (*do_part)(void *context, int thread, int part),
                    void *context);

#endif
