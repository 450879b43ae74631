#include "patcher/text/linker.h"

#include <string.h>

#include "patcher/object/marks.h"
#include "patcher/object/memory_file.h"
#include "patcher/text/binutils.h"
#include "ubound/backports.h"

static void pass_on_files(void *data) {
    const GPtrArray *files = data;
    for (guint i = 0; i < files->len; i++)
        ub_memory_file_pass_on(files->pdata[i]);
}

/* The first file is the output. */
static bool run_linker(GPtrArray *files, GError **error) {
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    g_autofree char *linker = ub_gnu_tool("ld");
    ub_strv_builder_add_many(words, linker, "-r", "--discard-none", "--allow-multiple-definition",
                             "--unique=.text*", "--unique=.rodata*", "--unique=.data*",
                             "--unique=.bss*", "-o", NULL);
    for (guint i = 0; i < files->len; i++)
        ub_strv_builder_add(words, ((const UbMemoryFile *)files->pdata[i])->path);
    g_auto(GStrv) command = ub_strv_builder_end(words);
    g_autofree char *messages = NULL;
    int status = 0;
    return g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                        pass_on_files, files, NULL, &messages, &status, error) &&
           (status == 0 ||
            ub_fail(error, UB_ERROR_INPUT, "%.*s", (int)strcspn(messages, "\n"), messages));
}

UbImage *ub_link_objects(const GPtrArray *objects, guint first, const char *name, GArray *marks,
                         GError **error) {
    g_auto(UbMemoryFile) joined = ub_memory_file(NULL, 0);
    if (!ub_memory_file_check(&joined, error))
        return NULL;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, &joined);
    for (guint i = 0; i < objects->len; i++)
        g_ptr_array_add(files, objects->pdata[(first + i) % objects->len]);
    g_autoptr(GError) cause = NULL;
    if (run_linker(files, &cause)) {
        ub_memory_file_seal(&joined);
        return ub_image_open_marked(joined.path, name, marks, error);
    }
    ub_fail(error, cause->domain == UB_ERROR ? UB_ERROR_INPUT : UB_ERROR_FAILED,
            "cannot join the files with `ld`: %s", cause->message);
    return NULL;
}
