#include "runner/html/flame_graph.h"

#include <math.h>

#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/result/names.h"

enum { ROW_HEIGHT = 21, DEEPEST_PATH = 200, MOST_REPEATED_ROWS = 4 };

/* In percent of the width. A narrower box could not be seen, or hold no letter. */
static const double narrowest_box = 0.15, narrowest_label = 2;

typedef struct {
    const char *name, *style; /* a function has no style */
    double seconds;
    const UbLoopResult *loop; /* the largest at or below it */
    double loop_seconds;
    GPtrArray *children;
} Node;

static void free_node(void *node) {
    g_ptr_array_unref(((Node *)node)->children);
    g_free(node);
}

static Node *new_node(const char *name, const char *style) {
    Node *node = g_new(Node, 1);
    *node = (Node){name, style, .children = g_ptr_array_new_with_free_func(free_node)};
    return node;
}

static void add_time(Node *node, const UbLoopResult *loop, double seconds) {
    node->seconds += seconds;
    node->loop = seconds > node->loop_seconds ? loop : node->loop;
    node->loop_seconds = fmax(node->loop_seconds, seconds);
}

static Node *child_of(Node *parent, const char *name, const char *style, const UbLoopResult *loop) {
    for (guint i = 0; i < parent->children->len; i++) {
        Node *child = parent->children->pdata[i];
        if (child->style == style && g_str_equal(child->name, name) &&
            (!style || child->loop == loop))
            return child;
    }
    g_ptr_array_add(parent->children, new_node(name, style));
    return parent->children->pdata[parent->children->len - 1];
}

/* `path` may be NULL. */
static void add_path(Node *root, const GPtrArray *path, const UbLoopResult *loop, const char *style,
                     double seconds) {
    if (!(seconds > 0) || !isfinite(seconds))
        return;
    Node *node = root;
    add_time(node, loop, seconds);
    for (guint i = 0; path && i < MIN(path->len, DEEPEST_PATH); i++) {
        node = child_of(node, ub_text_or(((const UbCallFrame *)path->pdata[i])->function, "?"),
                        NULL, NULL);
        add_time(node, loop, seconds);
    }
    add_time(child_of(node, ub_loop_label(loop), style, loop), loop, seconds);
}

/* A caller without a verdict has its entry's, unless another caller shows that they differ. */
static UbVerdict usual_verdict(const UbLoopResult *loop) {
    for (guint i = 0; i < loop->callers->len; i++) {
        UbVerdict verdict = ((const UbCaller *)loop->callers->pdata[i])->verdict;
        if (verdict != UB_VERDICT_UNKNOWN && verdict != loop->verdict)
            return UB_VERDICT_UNKNOWN;
    }
    return loop->verdict;
}

static void add_loop(Node *root, const UbLoopResult *loop) {
    static const char kernel[] = "kernel";
    UbVerdict usual = usual_verdict(loop);
    double left = loop->seconds;
    for (guint i = 0; i < loop->callers->len; i++) {
        const UbCaller *caller = loop->callers->pdata[i];
        add_path(root, caller->path, loop,
                 ub_verdict_names[caller->verdict ? caller->verdict : usual], caller->seconds);
        left -= caller->seconds;
    }
    add_path(root, NULL, loop, ub_verdict_names[usual], left);
    const UbCaller *largest =
        loop->callers->len > 0 && loop->kind != UB_ENTRY_POOL ? loop->callers->pdata[0] : NULL;
    add_path(root, largest ? largest->path : NULL, loop, kernel, loop->kernel_seconds);
}

typedef struct {
    GString *boxes;
    const GPtrArray *shown;
    double whole;
    int rows;
} Drawing;

static void draw_box(Drawing *drawing, const Node *node, double start, int row) {
    GString *out = drawing->boxes;
    double width = ub_percent_within(node->seconds, drawing->whole);
    g_autofree char *anchor = ub_anchor_of_loop(drawing->shown, node->loop);
    g_string_append_printf(out, "<a class='%s'", ub_text_or(node->style, "frame"));
    if (anchor)
        g_string_append_printf(out, " href='#%s'", anchor);
    g_string_append(out, width < narrowest_label ? " tabindex='-1'>" : ">");
    ub_append_element(out, "title", "%s: %s%s%s", node->name, ub_seconds_figure(node->seconds).text,
                      node->style ? ", " : "", ub_text_or(node->style, ""));
    g_string_append_printf(
        out,
        "<svg x='%.2f%%' y='%d' width='%.2f%%' height='%d'><rect width='100%%' height='100%%'/>",
        ub_percent_within(start, drawing->whole), row * ROW_HEIGHT, width, ROW_HEIGHT);
    if (width >= narrowest_label)
        ub_append_element(out, "text x='4' y='50%'", "%s", node->name);
    g_string_append(out, "</svg></a>\n");
    drawing->rows = MAX(drawing->rows, row + 1);
}

static int widest_first(const void *one, const void *other) {
    return ub_compare_falling((*(Node *const *)one)->seconds, (*(Node *const *)other)->seconds);
}

static bool only_passes_on(const Node *node) {
    return node->children->len == 1 && !((const Node *)node->children->pdata[0])->style;
}

/* A long chain of calls that do nothing else would push the rest out of sight. */
static void draw_children(Drawing *drawing, const Node *parent, double start, int row,
                          int repeats) {
    g_ptr_array_sort(parent->children, widest_first);
    for (guint i = 0; i < parent->children->len; i++) {
        const Node *node = parent->children->pdata[i];
        if (ub_percent_within(node->seconds, drawing->whole) < narrowest_box)
            return;
        bool is_drawn = !only_passes_on(node) || repeats < MOST_REPEATED_ROWS;
        if (is_drawn)
            draw_box(drawing, node, start, row);
        draw_children(drawing, node, start, row + is_drawn, only_passes_on(node) ? repeats + 1 : 0);
        start += node->seconds;
    }
}

void ub_append_flame_section(GString *out, const UbResult *result, const GPtrArray *shown) {
    Node *root = new_node("", NULL);
    guint callers = 0;
    for (guint i = 0; i < result->loops->len; i++) {
        add_loop(root, result->loops->pdata[i]);
        callers += ((const UbLoopResult *)result->loops->pdata[i])->callers->len;
    }
    g_autoptr(GString) boxes = g_string_new(NULL);
    Drawing drawing = {boxes, shown, root->seconds, 0};
    draw_children(&drawing, root, 0, 0, 0);
    free_node(root);
    if (callers == 0 || drawing.rows == 0)
        return;
    ub_begin_section(out, "calls", "Call paths");
    g_string_append_printf(
        out,
        "<figure><div class='scroll'><svg class='flame' height='%d'>\n%s</svg></div>\n"
        "<figcaption>Width is CPU time. Each path ends in a loop, in the colour "
        "of its verdict for that caller, or in the kernel’s time for it. Click "
        "a box for the largest loop under it.</figcaption></figure>\n</section>\n",
        drawing.rows * ROW_HEIGHT, boxes->str);
}
