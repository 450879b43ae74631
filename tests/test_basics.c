#include "patcher/object/sorted.h"
#include "tests/support/support.h"
#include "ubound/threads.h"

typedef struct {
    uint64_t number, address;
} Element;

enum { BY_ADDRESS = offsetof(Element, address) };

static int compare_elements(const void *left, const void *right) {
    const Element *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void assert_finds(const GArray *sorted, uint64_t address) {
    unsigned count = 0;
    while (count < sorted->len && g_array_index(sorted, Element, count).address <= address)
        count++;
    g_assert_cmpuint(ub_count_up_to(sorted, BY_ADDRESS, address), ==, count);
}

static void test_sorting(void) {
    for (guint length = 0; length < 200; length++) {
        g_autoptr(GArray) ours = g_array_new(false, false, sizeof(Element));
        g_autoptr(GArray) glibs = g_array_new(false, false, sizeof(Element));
        for (guint i = 0; i < length; i++) {
            Element element = {i, (uint64_t)g_test_rand_int_range(0, 8)
                                      << g_test_rand_int_range(0, 62)};
            g_array_append_val(ours, element);
            g_array_append_val(glibs, element);
        }
        ub_sort_by_address(ours, BY_ADDRESS);
        g_array_sort(glibs, compare_elements);
        assert_finds(ours, UINT64_MAX);
        for (guint i = 0; i < length; i++) {
            Element element = g_array_index(glibs, Element, i);
            g_assert_cmpuint(g_array_index(ours, Element, i).number, ==, element.number);
            assert_finds(ours, element.address);
            assert_finds(ours, element.address - 1);
        }
    }
}

typedef struct {
    int times, thread;
} Part;

static void note_part(void *parts, int thread, int part) {
    g_atomic_int_inc(&((Part *)parts)[part].times);
    ((Part *)parts)[part].thread = thread;
}

static void test_sharing(void) {
    enum { MOST_PARTS = 50 };
    for (int threads = 1; threads <= UB_MOST_THREADS; threads++)
        for (int count = 0; count < MOST_PARTS; count++) {
            Part parts[MOST_PARTS] = {0};
            ub_share_parts(count, threads, note_part, parts);
            for (int i = 0; i < MOST_PARTS; i++)
                g_assert_cmpint(parts[i].times, ==, i < count);
            for (int i = 0; i < MIN(count, threads); i++)
                g_assert_cmpint(parts[i].thread, ==, i);
        }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/basics/sorting", test_sorting);
    g_test_add_func("/basics/sharing", test_sharing);
    return g_test_run();
}
