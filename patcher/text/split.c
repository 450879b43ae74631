#include "patcher/text/split.h"

#include <string.h>

#include "patcher/text/scan.h"
#include "ubound/backports.h"

/* What a statement can be besides a piece. */
enum {
    SILENT = UB_PIECE_END + 1,
    IF,
    ELSE,
    END_IF,
    MACRO,
    END_MACRO,
    REPEAT,
    END_REPEAT,
    INCLUDE,
};

enum { LONGEST_DIRECTIVE = 31, USUAL_LINE = 20, CLAUSES_TO_TELL = 4096 };

typedef struct {
    const char *name;
    int kind;
    UbModes modes;
} Directive;

/* Any other directive is taken to emit data, which is harmless if it does not. */
static const Directive directives[] = {
    {".addrsig", SILENT, {0}},
    {".addrsig_sym", SILENT, {0}},
    {".align", UB_PIECE_PADDING, {0}},
    {".arch", UB_PIECE_ARCHITECTURE, {0}},
    {".arch_extension", UB_PIECE_EXTENSION, {0}},
    {".att_syntax", UB_PIECE_MODE, {.dialect = UB_DIALECT_ATT}},
    {".balign", UB_PIECE_PADDING, {0}},
    {".balignl", UB_PIECE_PADDING, {0}},
    {".balignw", UB_PIECE_PADDING, {0}},
    {".bss", UB_PIECE_NAMED_SECTION, {0}},
    {".cfi_label", SILENT, {0}},
    {".cfi_endproc", UB_PIECE_MODE, {.unwind = UB_UNWIND_OFF}},
    {".cfi_remember_state", SILENT, {0}}, /* a macro may restore it */
    {".cfi_startproc", UB_PIECE_MODE, {.unwind = UB_UNWIND_ON}},
    {".code16", UB_PIECE_NARROW_CODE, {0}},
    {".code16gcc", UB_PIECE_NARROW_CODE, {0}},
    {".code32", UB_PIECE_NARROW_CODE, {0}},
    {".comm", SILENT, {0}},
    {".cpu", UB_PIECE_ARCHITECTURE, {0}},
    {".data", UB_PIECE_NAMED_SECTION, {0}},
    {".else", ELSE, {0}},
    {".elsec", ELSE, {0}},
    {".elseif", ELSE, {0}},
    {".end", UB_PIECE_END, {0}},
    {".endc", END_IF, {0}},
    {".endif", END_IF, {0}},
    {".endm", END_MACRO, {0}},
    {".endmacro", END_MACRO, {0}},
    {".endr", END_REPEAT, {0}},
    {".equ", SILENT, {0}},
    {".file", SILENT, {0}},
    {".global", SILENT, {0}},
    {".globl", SILENT, {0}},
    {".hidden", SILENT, {0}},
    {".ident", SILENT, {0}},
    {".include", INCLUDE, {0}},
    {".intel_syntax", UB_PIECE_MODE, {.dialect = UB_DIALECT_INTEL}},
    {".irep", REPEAT, {0}},
    {".irepc", REPEAT, {0}},
    {".irp", REPEAT, {0}},
    {".irpc", REPEAT, {0}},
    {".lcomm", SILENT, {0}},
    {".loc", SILENT, {0}},
    {".local", SILENT, {0}},
    {".macro", MACRO, {0}},
    {".nops", UB_PIECE_PADDING, {0}},
    {".org", UB_PIECE_PADDING, {0}},
    {".p2align", UB_PIECE_PADDING, {0}},
    {".p2alignl", UB_PIECE_PADDING, {0}},
    {".p2alignw", UB_PIECE_PADDING, {0}},
    {".popsection", UB_PIECE_POP_SECTION, {0}},
    {".previous", UB_PIECE_PREVIOUS_SECTION, {0}},
    {".pushsection", UB_PIECE_PUSH_SECTION, {0}},
    {".rep", REPEAT, {0}},
    {".rept", REPEAT, {0}},
    {".rodata", UB_PIECE_NAMED_SECTION, {0}},
    {".section", UB_PIECE_SECTION, {0}},
    {".set", SILENT, {0}},
    {".size", SILENT, {0}},
    {".subsection", UB_PIECE_SUBSECTION, {0}},
    {".text", UB_PIECE_NAMED_SECTION, {0}},
    {".type", SILENT, {0}},
    {".weak", SILENT, {0}},
};

typedef struct {
    const char *text;
    UbScanner scanner;
    GHashTable *expansions;
    GArray *pieces;
    int open_conditions;
    bool in_debug_section;                                   /* for certain */
    enum { OUTSIDE_FUNCTION, BEFORE_CODE, AMID_CODE } place; /* by its unwind information */
    int row; /* pieces in a row whose size will be known, with nothing between them that could
                emit or skip */
} Splitter;

GHashTable *ub_expansions_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void ub_modes_update(UbModes *modes, UbModes change) {
    if (change.dialect)
        modes->dialect = change.dialect;
    if (change.unwind)
        modes->unwind = change.unwind;
}

static const char *operands_of(const UbClause *clause) {
    return MIN(ub_skip_blanks(clause->word_end), clause->end);
}

static bool operands_start_with(const UbClause *clause, const char *prefix) {
    return strncmp(operands_of(clause), prefix, strlen(prefix)) == 0;
}

static GHashTable *directives_by_name(void) {
    static GHashTable *by_name;
    if (g_once_init_enter(&by_name)) {
        GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < G_N_ELEMENTS(directives); i++)
            g_hash_table_insert(table, (char *)directives[i].name, (Directive *)&directives[i]);
        g_once_init_leave(&by_name, table);
    }
    return by_name;
}

static Directive find_directive(const UbClause *clause) {
    char name[LONGEST_DIRECTIVE + 1] = "";
    for (int i = 0; i < LONGEST_DIRECTIVE && i < clause->word_end - clause->start; i++)
        name[i] = (char)(clause->start[i] | (g_ascii_isupper(clause->start[i]) ? 'a' - 'A' : 0));
    const Directive *found = g_hash_table_lookup(directives_by_name(), name);
    if (found)
        return *found;
    if (g_str_has_prefix(name, ".cfi_"))
        return (Directive){.kind = UB_PIECE_FRAME_NOTE};
    return (Directive){.kind = g_str_has_prefix(name, ".if") ? IF : UB_PIECE_DATA};
}

static const UbModes *find_macro(const Splitter *splitter, const UbClause *clause) {
    if (g_hash_table_size(splitter->expansions) == 0)
        return NULL;
    g_autofree char *name = g_ascii_strdown(clause->start, clause->word_end - clause->start);
    return g_hash_table_lookup(splitter->expansions, name);
}

static Directive classify_include(const Splitter *splitter, const UbClause *clause) {
    const char *operands = operands_of(clause);
    g_autofree char *file = g_strndup(operands, (size_t)(clause->end - operands));
    const UbModes *modes = g_hash_table_lookup(splitter->expansions, file);
    return (Directive){.kind = UB_PIECE_EXPANSION, .modes = modes ? *modes : (UbModes){0}};
}

static Directive classify(const Splitter *splitter, const UbClause *clause) {
    if (clause->word_end > clause->start && *operands_of(clause) == '=') {
        bool moves_location = clause->start[0] == '.' && clause->word_end == clause->start + 1;
        return (Directive){.kind = moves_location ? UB_PIECE_PADDING : SILENT};
    }
    Directive found = {.kind = UB_PIECE_INSTRUCTION};
    if (clause->start[0] == '.')
        found = find_directive(clause);
    if (found.kind == INCLUDE)
        return classify_include(splitter, clause);
    if (found.modes.dialect == UB_DIALECT_INTEL && !operands_start_with(clause, "noprefix"))
        found.modes.dialect = UB_DIALECT_INTEL_PREFIXED;
    bool may_be_macro = found.kind == UB_PIECE_INSTRUCTION || found.kind == UB_PIECE_DATA ||
                        found.kind == UB_PIECE_FRAME_NOTE;
    const UbModes *macro = may_be_macro ? find_macro(splitter, clause) : NULL;
    return macro ? (Directive){.kind = UB_PIECE_EXPANSION, .modes = *macro} : found;
}

/* Extends the clause to the directive that closes it, and returns the modes that its body sets. */
static UbModes swallow_block(Splitter *splitter, UbClause *block, int opener, int closer) {
    UbModes modes = {0};
    UbClause clause;
    for (int depth = 1; depth > 0 && ub_scan_next(&splitter->scanner, &clause);) {
        Directive found = classify(splitter, &clause);
        depth += (found.kind == opener) - (found.kind == closer);
        ub_modes_update(&modes, found.modes);
        block->end = clause.end;
    }
    return modes;
}

static void define_macro(Splitter *splitter, UbClause *clause) {
    const char *name = operands_of(clause);
    char *key = g_ascii_strdown(name, (gssize)strcspn(name, " \t\r\n,;#/"));
    UbModes modes = swallow_block(splitter, clause, MACRO, END_MACRO);
    g_hash_table_replace(splitter->expansions, key, ub_memdup(&modes, sizeof modes));
}

static bool starts_with(const UbClause *clause, const char *word) {
    return g_ascii_strncasecmp(clause->start, word, strlen(word)) == 0;
}

/* A word that stands alone may be a prefix, and a nop could not be told from padding. */
static bool is_one_instruction(const UbClause *clause) {
    int first = clause->start[0] | ('a' - 'A');
    return operands_of(clause) < clause->end ? first != 'n' || !starts_with(clause, "nop")
                                             : starts_with(clause, "ret");
}

/* Only the forms that compilers write into code. */
static bool read_alignment(const UbClause *clause, UbPiece *piece) {
    enum { MOST_BITS = 6 };
    const char *at = operands_of(clause);
    if (at != clause->start + strlen(".p2align ") || !starts_with(clause, ".p2align") ||
        *at < '0' || *at > '0' + MOST_BITS)
        return false;
    piece->alignment = piece->most_padding = (uint8_t)(1 << (*at++ - '0'));
    if (strncmp(at, ", 0x90", strlen(", 0x90")) == 0)
        return at + strlen(", 0x90") == clause->end;
    if (at[0] != ',' || at[1] != ',' || at[2] < '1' || at[2] > '9')
        return at == clause->end;
    char *end;
    guint64 most = g_ascii_strtoull(at + 2, &end, 10);
    piece->most_padding = (uint8_t)MIN(most, piece->alignment);
    return end == clause->end;
}

static bool has_known_size(const Splitter *splitter, const UbClause *clause, UbPiece *piece) {
    if (piece->kind == UB_PIECE_INSTRUCTION)
        return is_one_instruction(clause);
    if (piece->kind == UB_PIECE_PADDING)
        return splitter->row > 0 && read_alignment(clause, piece);
    return piece->kind == UB_PIECE_MODE || piece->kind == UB_PIECE_FRAME_NOTE;
}

static UbPiece *last_piece(const Splitter *splitter) {
    return &g_array_index(splitter->pieces, UbPiece, splitter->pieces->len - 1);
}

static void add_piece(Splitter *splitter, const UbClause *clause, int kind, UbModes modes) {
    if (splitter->row >= 2)
        last_piece(splitter)->follows_on = splitter->pieces->len % UB_LONGEST_ROW != 0;
    UbPiece piece = {(UbPieceKind)kind, clause->line, (size_t)(clause->start - splitter->text),
                     (size_t)(clause->end - splitter->text), modes};
    splitter->row = has_known_size(splitter, clause, &piece) ? splitter->row + 1 : 0;
    g_array_append_val(splitter->pieces, piece);
}

/* Returns false once the assembler is sure to have stopped reading. */
static bool take_clause(Splitter *splitter, UbClause *clause) {
    Directive found = classify(splitter, clause);
    if (found.kind == SILENT || (found.kind == UB_PIECE_FRAME_NOTE && splitter->place != AMID_CODE))
        return true;
    if (found.kind == UB_PIECE_DATA && splitter->in_debug_section)
        return true;
    if (found.kind > UB_PIECE_END)
        splitter->row = 0;
    if (found.modes.unwind)
        splitter->place = found.modes.unwind == UB_UNWIND_ON ? BEFORE_CODE : OUTSIDE_FUNCTION;
    else if (found.kind == UB_PIECE_INSTRUCTION && splitter->place == BEFORE_CODE)
        splitter->place = AMID_CODE;
    splitter->in_debug_section =
        found.kind == UB_PIECE_SECTION && operands_start_with(clause, ".debug_");
    splitter->open_conditions += (found.kind == IF) - (found.kind == END_IF);
    if (found.kind == MACRO) {
        define_macro(splitter, clause);
    } else if (found.kind == REPEAT) {
        UbModes modes = swallow_block(splitter, clause, REPEAT, END_REPEAT);
        add_piece(splitter, clause, UB_PIECE_EXPANSION, modes);
    } else if (found.kind <= UB_PIECE_END) {
        add_piece(splitter, clause, found.kind, found.modes);
    }
    return found.kind != UB_PIECE_END || splitter->open_conditions > 0;
}

static void tell(const Splitter *splitter, const UbSplitListener *listener) {
    listener->hear(listener->context, splitter->pieces,
                   splitter->row >= 2 ? last_piece(splitter)->start
                                      : (size_t)(splitter->scanner.at - splitter->text));
}

GArray *ub_split(const char *text, GHashTable *expansions, const UbSplitListener *listener) {
    Splitter splitter = {.text = text,
                         .scanner = {text, 1},
                         .expansions = expansions,
                         .pieces = g_array_sized_new(false, false, sizeof(UbPiece),
                                                     (guint)(strlen(text) / USUAL_LINE))};
    UbClause clause;
    for (unsigned count = 1; ub_scan_next(&splitter.scanner, &clause); count++) {
        if (!take_clause(&splitter, &clause))
            return splitter.pieces;
        if (listener && count % CLAUSES_TO_TELL == 0)
            tell(&splitter, listener);
    }
    const char *end = splitter.scanner.at;
    clause = (UbClause){end, end, end, splitter.scanner.line};
    add_piece(&splitter, &clause, UB_PIECE_END, (UbModes){0});
    return splitter.pieces;
}
