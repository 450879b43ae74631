/* Code is known by its content, whatever happens to its file. The process looked at is this one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/symbols/code_map.h"
#include "runner/symbols/loaded_image.h"
#include "tests/support/support.h"
#include "ubound/code.h"

enum { FIRST_STEP = 0x35a7c39d, SECOND_STEP = 0x35a7c49d };

typedef struct {
    const char *name, *padding, *build_id;
} Kind;

static const Kind kinds[] = {
    {"small", "-DPADDING=1", "-Wl,--build-id"},
    {"small-without-id", "-DPADDING=1", "-Wl,--build-id=none"},
    {"large", "-DPADDING=3000000", "-Wl,--build-id"},
    {"large-without-id", "-DPADDING=3000000", "-Wl,--build-id=none"},
};

typedef struct {
    UbTestFolder *folder;
    UbCodeMap *map;
    const char *path;
    void *library;
} Fixture;

static void build(Fixture *fixture, const Kind *kind, int step, const char *name) {
    g_autofree char *definition = g_strdup_printf("-DSTEP=%d", step);
    UB_RUN_OK(fixture->folder, "gcc", "-O1", "-g", "-gno-record-gcc-switches", "-shared", "-fPIC",
              "-fno-toplevel-reorder", kind->padding, kind->build_id, definition,
              ub_test_fixture("trace/versioned.c"), "-o", name);
}

static void set_up(Fixture *fixture, const void *kind) {
    fixture->folder = ub_test_folder_new();
    fixture->map = ub_code_map_new(NULL);
    fixture->path = ub_test_path(fixture->folder, "plugin.so");
    build(fixture, kind, FIRST_STEP, "first.so");
    build(fixture, kind, SECOND_STEP, "second.so");
    UB_RUN_OK(fixture->folder, "touch", "-r", "first.so", "second.so");
    UB_RUN_OK(fixture->folder, "cp", "-p", "first.so", "plugin.so");
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *kind) {
    g_clear_pointer(&fixture->library, dlclose);
    ub_code_map_free(fixture->map);
    ub_test_folder_free(fixture->folder);
}

static void shell(Fixture *fixture, const char *command) {
    UB_RUN_OK(fixture->folder, "sh", "-c", command);
}

static void load_after(Fixture *fixture, const char *command) {
    g_clear_pointer(&fixture->library, dlclose);
    shell(fixture, command);
    fixture->library = dlopen(fixture->path, RTLD_NOW);
    g_assert_nonnull(fixture->library);
}

static UbCodePlace locate(Fixture *fixture, const char *function) {
    return ub_code_map_locate(fixture->map, getpid(), getpid(),
                              (uint64_t)dlsym(fixture->library, function));
}

/* 0 if its code is missing. */
static int step_of(UbImage *image, uint64_t address) {
    const UbRoutine *routine = ub_image_routine_at(image, address);
    if (!routine || !ub_image_has_code(image, routine))
        return 0;
    size_t size = routine->body.end - routine->body.start;
    const uint8_t *bytes = ub_image_bytes(image, routine->body.start, size);
    if (memmem(bytes, size, &(int){FIRST_STEP}, sizeof(int)))
        return FIRST_STEP;
    g_assert_nonnull(memmem(bytes, size, &(int){SECOND_STEP}, sizeof(int)));
    return SECOND_STEP;
}

static UbImage *assert_runs(Fixture *fixture, int step) {
    UbCodePlace place = locate(fixture, "step");
    g_assert_nonnull(place.image);
    g_assert_cmpint(step_of(place.image, place.address), ==, step);
    return place.image;
}

static void test_reloaded(Fixture *fixture, G_GNUC_UNUSED const void *kind) {
    load_after(fixture, "true");
    UbImage *first = assert_runs(fixture, FIRST_STEP);
    load_after(fixture, "cp -p second.so plugin.so");
    UbImage *second = assert_runs(fixture, SECOND_STEP);
    load_after(fixture, "cp first.so plugin.so");
    g_assert_true(assert_runs(fixture, FIRST_STEP) == first);
    load_after(fixture, "cp second.so new.so && mv new.so plugin.so");
    g_assert_true(assert_runs(fixture, SECOND_STEP) == second);
    fixture->path = ub_test_path(fixture->folder, "first.so");
    load_after(fixture, "true");
    g_assert_true(assert_runs(fixture, FIRST_STEP) == first);
    g_assert_cmpuint(ub_code_map_images(fixture->map)->len, ==, 2);
}

static void test_replaced_while_loaded(Fixture *fixture, G_GNUC_UNUSED const void *kind) {
    load_after(fixture, "true");
    UbImage *image = locate(fixture, "early").image;
    shell(fixture, "mv second.so plugin.so");
    g_assert_true(assert_runs(fixture, FIRST_STEP) == image);
    g_assert_nonnull(ub_image_line(image, locate(fixture, "step").address).file);
}

static void test_copy_is_overwritten(Fixture *fixture, G_GNUC_UNUSED const void *kind) {
    load_after(fixture, "true");
    UbImage *image = locate(fixture, "early").image;
    g_assert_true(ub_code_map_open(fixture->map, ub_test_path(fixture->folder, "first.so"), NULL) ==
                  image);
    shell(fixture, "cp second.so first.so");
    g_assert_cmpint(step_of(image, locate(fixture, "step").address), !=, SECOND_STEP);
    g_assert_true(assert_runs(fixture, FIRST_STEP) == image);
}

/* Without privileges the file is out of reach. */
static void test_replaced_before_first_use(Fixture *fixture, G_GNUC_UNUSED const void *kind) {
    load_after(fixture, "true");
    shell(fixture, "mv second.so plugin.so");
    if (locate(fixture, "step").image)
        assert_runs(fixture, FIRST_STEP);
    else
        g_assert_cmpint(geteuid(), !=, 0);
}

static void test_changed_after_opening(Fixture *fixture, const void *data) {
    static const char *const changes[] = {": > plugin.so", "cp -p second.so plugin.so",
                                          "cp -p second.so plugin.so && rm plugin.so"};
    load_after(fixture, "true");
    uint64_t address = locate(fixture, "step").address;
    g_clear_pointer(&fixture->library, dlclose);
    bool is_small = g_str_has_prefix(((const Kind *)data)->name, "small");
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        shell(fixture, "cp -p first.so plugin.so");
        g_autoptr(UbImage) image = ub_image_open(fixture->path, NULL);
        shell(fixture, changes[i]);
        g_assert_cmpint(step_of(image, address), ==, is_small ? FIRST_STEP : 0);
        g_assert_cmpint(ub_image_is_outdated(image), ==, !is_small);
        g_assert_true(!is_small || ub_image_place(image, address).function);

        g_autoptr(UbImage) copy = ub_image_open(ub_test_path(fixture->folder, "first.so"), NULL);
        g_assert_true(ub_image_merge(image, copy));
        g_assert_cmpint(step_of(image, address), ==, FIRST_STEP);
    }
}

static void test_hooks_are_no_difference(Fixture *fixture, G_GNUC_UNUSED const void *kind) {
    load_after(fixture, "true");
    UbCodePlace place = locate(fixture, "step");
    uint64_t pc = (uint64_t)dlsym(fixture->library, "step");
    void *probe = mmap(NULL, UB_PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_autoptr(GArray) mappings = ub_read_mappings(getpid());
    UbLoadedImage loaded = {place.image, pc - place.address, getpid(), mappings};
    UbRange body = ub_image_routine_at(place.image, place.address)->body;
    int memory = open("/proc/self/mem", O_RDWR);
    const uint64_t targets[] = {(uint64_t)probe, (uint64_t)dlsym(fixture->library, "early")};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        uint8_t jump[sizeof(uint64_t)];
        ub_encode_hook(pc, targets[i], jump);
        g_assert_cmpint(pwrite(memory, jump, UB_HOOK_SIZE, (off_t)pc), ==, UB_HOOK_SIZE);
        g_assert_cmpint(ub_has_loaded_bytes(&loaded, body), ==, i == 0);
    }
    close(memory);
    munmap(probe, UB_PAGE);
}

static void test_nothing_is_mapped(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O1", "-g", "-gsplit-dwarf", ub_test_fixture("input/kernels.c"), "-o",
              "built");
    g_autoptr(UbImage) image = ub_image_open(ub_test_path(folder, "built"), NULL);
    const GArray *routines = ub_image_routines(image);
    int named = 0;
    for (guint i = 0; i < routines->len; i++)
        named += !!ub_image_place(image, g_array_index(routines, UbRoutine, i).body.start).function;
    g_assert_cmpint(named, >, 0);
    g_autofree char *mapped = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &mapped, NULL, NULL));
    ub_assert_lacks(mapped, ub_test_path(folder, "built"));
    ub_assert_lacks(mapped, ".dwo");
}

static void assert_lookups_match_table(const char *path) {
    g_autoptr(UbImage) whole = ub_image_open(path, NULL);
    g_autoptr(UbImage) single = ub_image_open(path, NULL);
    const GArray *routines = ub_image_routines(whole);
    g_assert_cmpuint(routines->len, >, 0);
    for (guint i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        const uint64_t addresses[] = {routine->cold.start, routine->body.end,
                                      routine->body.end - 1};
        for (size_t a = 0; a < G_N_ELEMENTS(addresses); a++) {
            const UbRoutine *expected = ub_image_routine_at(whole, addresses[a]);
            const UbRoutine *found = ub_image_routine_at(single, addresses[a]);
            g_assert_cmpstr(found ? found->name : NULL, ==, expected ? expected->name : NULL);
            if (!found || !expected)
                continue;
            g_assert_cmpmem(&found->body, sizeof(UbRange), &expected->body, sizeof(UbRange));
            g_assert_cmpmem(&found->cold, sizeof(UbRange), &expected->cold, sizeof(UbRange));
            g_assert_cmpint(found->is_fragment, ==, expected->is_fragment);
            g_assert_true(found == ub_image_routine_at(single, found->body.start));
        }
    }
}

static void test_single_lookups(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-static", "-Wl,--no-eh-frame-hdr",
              ub_test_fixture("input/kernels.c"), "-o", "static");
    UB_RUN_OK(folder, "strip", ub_test_ubound(), "-o", "stripped");
    assert_lookups_match_table(ub_test_path(folder, "static"));
    assert_lookups_match_table(ub_test_path(folder, "stripped"));
    assert_lookups_match_table(ub_test_ubound());
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(Fixture *, const void *);
    } tests[] = {{"reloaded", test_reloaded},
                 {"replaced-while-loaded", test_replaced_while_loaded},
                 {"replaced-before-first-use", test_replaced_before_first_use},
                 {"copy-is-overwritten", test_copy_is_overwritten},
                 {"changed-after-opening", test_changed_after_opening}};
    g_test_init(&argc, &argv, NULL);
    for (size_t t = 0; t < G_N_ELEMENTS(tests); t++) {
        for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
            g_autofree char *name = g_strdup_printf("/content/%s/%s", tests[t].name, kinds[k].name);
            g_test_add(name, Fixture, &kinds[k], set_up, tests[t].run, tear_down);
        }
    }
    g_test_add("/content/hooks", Fixture, kinds, set_up, test_hooks_are_no_difference, tear_down);
    g_test_add_func("/content/nothing-is-mapped", test_nothing_is_mapped);
    g_test_add_func("/content/single-lookups", test_single_lookups);
    return g_test_run();
}
