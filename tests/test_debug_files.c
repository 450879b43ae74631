/* Debug information gives the same places however it is stored. */
#include "tests/support/support.h"
#include "ubound/image.h"

typedef struct {
    const char *name, *compiler, *flags;
    const char *steps; /* after ./built has been linked from the objects */
    const char *tool;  /* that they need; or NULL */
    const char *missing;
} Case;

#define SEPARATE                                                                                   \
    "objcopy --only-keep-debug built b.debug; objcopy -S --add-gnu-debuglink=b.debug built;"
#define SHARE "cp built second; dwz -m common.debug -M common.debug built second;"

static const Case cases[] = {
    {"link", "gcc", "", SEPARATE, NULL, NULL},
    {"link-into-folder", "gcc", "", SEPARATE "mkdir .debug; mv b.debug .debug", NULL, NULL},
    {"link-past-stale-file", "gcc", "",
     SEPARATE "mkdir .debug; mv b.debug .debug; cp \"$(command -v gcc)\" b.debug", NULL, NULL},
    {"link-by-checksum", "gcc", "-Wl,--build-id=none", SEPARATE, NULL, NULL},
    {"link-to-other-build", "gcc", "", SEPARATE "cp \"$(command -v gcc)\" b.debug", NULL,
     "b.debug"},
    {"link-with-wrong-checksum", "gcc", "-Wl,--build-id=none", SEPARATE "echo >>b.debug", NULL,
     "b.debug"},
    {"zlib", "gcc", "", "objcopy --compress-debug-sections=zlib built", NULL, NULL},
    {"zstd", "gcc", "", "objcopy --compress-debug-sections=zstd built || exit 77", NULL, NULL},
    {"zstd-behind-link", "gcc", "",
     "objcopy --compress-debug-sections=zstd built || exit 77;" SEPARATE, NULL, NULL},
    {"shared", "gcc", "-gdwarf-4", SHARE, "dwz", NULL},
    {"shared-behind-link", "gcc", "-gdwarf-4", SHARE SEPARATE, "dwz", NULL},
    {"shared-is-missing", "gcc", "-gdwarf-4", SHARE "rm common.debug", "dwz", "common.debug"},
    {"dwo-4", "gcc", "-gdwarf-4 -gsplit-dwarf", "", NULL, NULL},
    {"dwo-5", "gcc", "-gdwarf-5 -gsplit-dwarf", "", NULL, NULL},
    {"dwo-with-type-units", "gcc", "-gdwarf-5 -gsplit-dwarf -fdebug-types-section", "", NULL, NULL},
    {"dwo-clang", "clang", "-gdwarf-5 -gsplit-dwarf", "", NULL, NULL},
    {"dwo-moved-with-program", "gcc", "-gsplit-dwarf -fdebug-prefix-map=$PWD=/nowhere", "", NULL,
     NULL},
    {"dwo-is-missing", "gcc", "-gsplit-dwarf", "rm regular.dwo", NULL, "regular.dwo"},
    {"dwp-4", "gcc", "-gdwarf-4 -gsplit-dwarf",
     "dwp -e built; rm *.dwo; mkdir real; mv built* real; ln -s real/built", "dwp", NULL},
    {"dwp-5", "clang", "-gdwarf-5 -gsplit-dwarf",
     "\"$(clang -print-prog-name=llvm-dwp)\" *.dwo -o built.dwp || exit 77; rm *.dwo", NULL, NULL},
};

static int build(UbTestFolder *folder, const char *compiler, const char *flags, const char *steps) {
    g_autofree char *script =
        g_strdup_printf("cp \"$0\"/*.[ch] .; %s -O2 -g %s -c main.c regular.c irregular.c;"
                        "%s %s main.o regular.o irregular.o -lm -o built; %s",
                        compiler, flags, compiler, flags, steps);
    const UbTestRun *run =
        ub_test_run(folder, UB_WORDS("bash", "-ec", script, ub_test_fixture("../../bench/sized")));
    if (run->status != 0 && run->status != 77)
        g_error("%s: %s", script, run->err);
    return run->status;
}

static char *describe_places(UbImage *image, int *inlined) {
    GString *text = g_string_new(NULL);
    const GArray *routines = ub_image_routines(image);
    for (guint i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        for (uint64_t address = routine->body.start; address < routine->body.end; address++) {
            UbSourcePlace place = ub_image_place(image, address);
            g_autofree char *file = g_path_get_basename(place.file ? place.file : "");
            g_string_append_printf(text, "%s %s %s:%d\n", routine->name, place.function, file,
                                   place.line);
            *inlined += place.function && !g_str_has_prefix(routine->name, place.function);
        }
    }
    return g_string_free(text, false);
}

static void test_case(const void *data) {
    const Case *tested = data;
    if (!ub_test_needs_program(tested->compiler) ||
        (tested->tool && !ub_test_needs_program(tested->tool)))
        return;
    g_autoptr(UbTestFolder) plain = ub_test_folder_new();
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    if (build(folder, tested->compiler, tested->flags, tested->steps) != 0) {
        g_test_skip("the tools cannot write this form");
        return;
    }
    build(plain, tested->compiler, "", "");
    g_autoptr(UbImage) reference = ub_image_open(ub_test_path(plain, "built"), NULL);
    g_autoptr(UbImage) image = ub_image_open(ub_test_path(folder, "built"), NULL);
    int inlined = 0;
    g_autofree char *expected = describe_places(reference, &inlined);
    g_assert_cmpint(inlined, >, 0);
    g_autofree char *found = describe_places(image, &inlined);
    g_assert_cmpstr(ub_image_missing_debug_file(image), ==, tested->missing);
    g_assert_cmpint(g_str_equal(found, expected), ==, !tested->missing);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/debug-files/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
