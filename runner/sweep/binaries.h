/* Tells whether two builds made the same code. */
#ifndef UBOUND_SWEEP_BINARIES_H
#define UBOUND_SWEEP_BINARIES_H

/* A hash of the code and data of the executables and libraries below a folder, or NULL if it has
 * none. Their names, symbols, debug information and build ids do not count. The caller frees it. */
char *ub_hash_binaries(const char *folder);

#endif
