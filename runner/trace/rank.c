#include "runner/trace/rank.h"

#include <glib.h>

typedef struct {
    const char *number, *count;
} Variables;

/* A launcher may run under another, so the innermost come first. */
static const Variables launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PALS_RANKID", "PMI_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static bool read_number(char **environment, const char *name, int *number) {
    const char *text = g_environ_getenv(environment, name);
    guint64 value = 0;
    bool is_read = text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &value, NULL);
    *number = (int)value;
    return is_read;
}

bool ub_find_rank(char **environment, UbRank *rank) {
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (read_number(environment, launchers[i].number, &rank->number)) {
            read_number(environment, launchers[i].count, &rank->count);
            return true;
        }
    *rank = (UbRank){0};
    return false;
}
