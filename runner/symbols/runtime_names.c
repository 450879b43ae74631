#include "runner/symbols/runtime_names.h"

#include <glib.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool starts_with_any(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

UbCodeKind ub_kind_of_file(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!strstr(name, ".so"))
        return UB_CODE_PROGRAM;
    if (starts_with_any(name, WORDS("libc.", "libc-", "libpthread", "ld-linux")))
        return UB_CODE_SYSTEM;
    if (starts_with_any(name, WORDS("libgomp", "libomp.", "libomp-", "libiomp")))
        return UB_CODE_THREADS;
    if (starts_with_any(name,
                        WORDS("libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal",
                              "libopen-rte", "libpmix", "mca_", "liboshmem", "libsma.", "libucp.",
                              "libuct.", "libucs.", "libfabric.", "libcaf_", "libgasnet")))
        return UB_CODE_MESSAGES;
    return UB_CODE_PROGRAM;
}

/* What follows the prefix of a run time's interface, or NULL. Lower-case mpi_ is also a name for
 * big integers, so that counts only with Fortran's underscore. */
static const char *operation_of(const char *name) {
    static const char *const prefixes[] = {
        "MPI_",    "PMPI_",    "_gfortran_caf_", "shmem_",   "pshmem_", "shmemx_",
        "gasnet_", "gasnete_", "gasnetc_",       "gasneti_", "gex_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return name + strlen(prefixes[i]);
    if (starts_with_any(name, WORDS("mpi_", "pmpi_")) && g_str_has_suffix(name, "_"))
        return strchr(name, '_') + 1;
    return NULL;
}

static bool has_any_word(char **words, const char *const *wanted) {
    for (; *words; words++)
        if (g_strv_contains(wanted, *words))
            return true;
    return false;
}

static bool is_one_sided(const char *operation) {
    static const char *const names[] = {"put",
                                        "get",
                                        "rput",
                                        "rget",
                                        "accumulate",
                                        "raccumulate",
                                        "get_accumulate",
                                        "rget_accumulate",
                                        "fetch_and_op",
                                        "compare_and_swap",
                                        NULL};
    g_autofree char *bare =
        g_strndup(operation, strlen(operation) - g_str_has_suffix(operation, "_"));
    return g_strv_contains(names, bare);
}

static bool accesses_shared_data(char **words) {
    for (char **word = words; *word; word++)
        if (starts_with_any(*word, WORDS("put", "get", "iput", "iget", "send")))
            return true;
    return has_any_word(
        words, WORDS("g", "p", "atomic", "add", "fadd", "inc", "finc", "swap", "cswap", "fetch"));
}

/* A program may have shmem_ functions of its own, for POSIX shared memory. */
static bool synchronises_elements(char **words) {
    return has_any_word(words, WORDS("barrier", "sync", "quiet", "fence", "wait", "test", "lock",
                                     "all", "reduce", "malloc", "calloc", "align")) ||
           (*words && starts_with_any(words[g_strv_length(words) - 1],
                                      WORDS("broadcast", "collect", "fcollect", "alltoall")));
}

static UbCallKind kind_of_operation(const char *name, const char *spelling) {
    g_autofree char *operation = g_ascii_strdown(spelling, -1);
    g_auto(GStrv) words = g_strsplit(operation, "_", -1);
    bool is_mpi = g_ascii_strncasecmp(spelling - strlen("mpi_"), "mpi_", strlen("mpi_")) == 0;
    if (starts_with_any(operation,
                        WORDS("init", "finalize", "stop", "error_stop", "attach", "client_init")))
        return UB_CALL_SETUP;
    if (is_mpi ? is_one_sided(operation) : accesses_shared_data(words))
        return UB_CALL_ACCESS;
    return !strstr(name, "shmem") || synchronises_elements(words) ? UB_CALL_WAIT : UB_CALL_OWN;
}

static bool is_of_threads(const char *name) {
    return starts_with_any(name, WORDS("GOMP_", "gomp_", "__kmp", "omp_set_lock",
                                       "omp_set_nest_lock", "pthread_spin_lock"));
}

UbCallKind ub_kind_of_call(const char *name) {
    const char *operation = name ? operation_of(name) : NULL;
    if (operation)
        return kind_of_operation(name, operation);
    return name && is_of_threads(name) ? UB_CALL_WAIT : UB_CALL_OWN;
}

UbCodeKind ub_kind_of_function(const char *name, const char **witness) {
    *witness = starts_with_any(name, WORDS("MPI_", "PMPI_"))      ? "MPI_Comm_rank"
               : starts_with_any(name, WORDS("shmem", "pshmem_")) ? "shmem_barrier_all"
                                                                  : NULL;
    if (is_of_threads(name))
        return UB_CODE_THREADS;
    /* A Fortran routine of MPI goes on to the C one, whereas the program's own mpi_solve does not.
     */
    bool is_fortran = starts_with_any(name, WORDS("mpi_", "pmpi_"));
    return is_fortran || ub_kind_of_call(name) == UB_CALL_OWN ? UB_CODE_PROGRAM : UB_CODE_MESSAGES;
}

bool ub_is_blocking_call(const char *name) {
    return name &&
           starts_with_any(name, WORDS("pthread_barrier_wait", "pthread_cond_", "pthread_mutex_",
                                       "pthread_rwlock_", "pthread_join", "sem_", "sched_yield"));
}
