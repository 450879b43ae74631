#include "patcher/text/sections.h"

#include <string.h>

#include "patcher/text/scan.h"

typedef struct {
    const char *name;
    const char *section;   /* the directive without the subsection */
    const char *directive; /* with it */
} Choice;

typedef struct {
    Choice current, previous;
} State;

struct UbSectionTracker {
    GStringChunk *strings;
    State state;
    GArray *pushed; /* State */
};

UbSectionTracker *ub_section_tracker_new(GStringChunk *strings) {
    UbSectionTracker *tracker = g_new(UbSectionTracker, 1);
    Choice text = {".text", ".text", ".text"};
    *tracker = (UbSectionTracker){strings, {text, text}, g_array_new(false, false, sizeof(State))};
    return tracker;
}

void ub_section_tracker_free(UbSectionTracker *tracker) {
    g_array_unref(tracker->pushed);
    g_free(tracker);
}

static const char *keep(UbSectionTracker *tracker, char *string) {
    const char *kept = g_string_chunk_insert_const(tracker->strings, string);
    g_free(string);
    return kept;
}

static void choose(UbSectionTracker *tracker, const char *name, const char *directive) {
    tracker->state.previous = tracker->state.current;
    tracker->state.current = (Choice){name, directive, directive};
}

static void enter_subsection(UbSectionTracker *tracker, const char *number) {
    Choice *current = &tracker->state.current;
    if (*number)
        current->directive =
            keep(tracker, g_strconcat(current->section, "; .subsection ", number, NULL));
}

/* The operands are: name [, subsection] [, "flags" ...]; only .pushsection has the subsection. */
static void choose_by_operands(UbSectionTracker *tracker, const char *operands) {
    bool quoted = operands[0] == '"';
    size_t length = strcspn(operands + quoted, quoted ? "\"" : ", \t");
    const char *name = keep(tracker, g_strndup(operands + quoted, length));
    const char *rest = strchrnul(operands + quoted + length, ',');
    const char *second = *rest ? ub_skip_blanks(rest + 1) : rest;
    const char *flags = g_ascii_isdigit(*second) ? strchrnul(second, ',') : rest;
    char *directive = g_strdup_printf(".section %.*s%s", (int)(rest - operands), operands, flags);
    choose(tracker, name, keep(tracker, directive));
    if (flags != rest) {
        g_autofree char *number = g_strndup(second, (size_t)(flags - second));
        enter_subsection(tracker, number);
    }
}

static void pop(UbSectionTracker *tracker) {
    GArray *pushed = tracker->pushed;
    if (pushed->len == 0)
        return;
    tracker->state = g_array_index(pushed, State, pushed->len - 1);
    g_array_set_size(pushed, pushed->len - 1);
}

void ub_section_tracker_follow(UbSectionTracker *tracker, const char *text, const UbPiece *piece) {
    if (piece->kind < UB_PIECE_SECTION)
        return;
    g_autofree char *statement = g_strndup(text + piece->start, piece->end - piece->start);
    size_t word_length = strcspn(statement, " \t\"");
    const char *operands = ub_skip_blanks(statement + word_length);
    State *state = &tracker->state;
    switch (piece->kind) {
    case UB_PIECE_PUSH_SECTION:
        g_array_append_val(tracker->pushed, *state);
        choose_by_operands(tracker, operands);
        break;
    case UB_PIECE_SECTION:
        choose_by_operands(tracker, operands);
        break;
    case UB_PIECE_NAMED_SECTION: {
        const char *name = keep(tracker, g_ascii_strdown(statement, (gssize)word_length));
        choose(tracker, name, name);
        enter_subsection(tracker, operands);
        break;
    }
    case UB_PIECE_SUBSECTION:
        choose(tracker, state->current.name, state->current.section);
        enter_subsection(tracker, operands);
        break;
    case UB_PIECE_POP_SECTION:
        pop(tracker);
        break;
    case UB_PIECE_PREVIOUS_SECTION:
        *state = (State){state->previous, state->current};
        break;
    default:
        break;
    }
}

const char *ub_section_tracker_directive(UbSectionTracker *tracker, const char *name) {
    if (name != tracker->state.current.name && strcmp(name, tracker->state.current.name) != 0)
        choose(tracker, name, keep(tracker, g_strdup_printf(".section \"%s\"", name)));
    tracker->state.current.name = name;
    return tracker->state.current.directive;
}
