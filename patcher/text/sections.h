/* Follows the directives that choose the current section. */
#ifndef PATCHER_TEXT_SECTIONS_H
#define PATCHER_TEXT_SECTIONS_H

#include "patcher/text/split.h"

typedef struct UbSectionTracker UbSectionTracker;

/* Starts in .text. The directives that it returns are kept in `strings`. */
UbSectionTracker *ub_section_tracker_new(GStringChunk *strings);
void ub_section_tracker_free(UbSectionTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSectionTracker, ub_section_tracker_free)

/* Ignores a piece that does not choose a section. */
void ub_section_tracker_follow(UbSectionTracker *tracker, const char *text, const UbPiece *piece);

/* A directive that selects the current section again. `name` is the section that the assembler
 * was really in, which differs where a macro chose it. */
const char *ub_section_tracker_directive(UbSectionTracker *tracker, const char *name);

#endif
