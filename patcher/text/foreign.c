#include "patcher/text/foreign.h"

#include <string.h>

#include "patcher/object/input.h"
#include "patcher/text/split.h"

enum { SAMPLE_BYTES = 256 << 10 };

/* The first that matches wins. A pattern is matched from the first non-blank of each line, so
 * that source code quoted in comments cannot match. */
static const struct {
    const char *pattern, *unless, *complaint;
} forms[] = {
    {"; ModuleID = |target (triple|datalayout) = |define .*@.*\\(", NULL,
     "is LLVM IR, not assembly; compile without -emit-llvm and -flto"},
    {"Disassembly of section |[0-9a-f]+:\\t[0-9a-f]{2} |[0-9a-f]{8,} <.*>:", NULL,
     "is an objdump listing, not assembly; give the object file itself"},
    {"Dump of assembler code |0x[0-9a-f]+ <\\+\\d+>:", NULL,
     "is a debugger's listing, not assembly; give the program itself"},
    {"(0x[0-9a-f]+ \\d+ \\(.*\\)\\s+)?TEXT\\s.*\\(SB\\)", NULL,
     "is Go assembly, which only Go can assemble; give the built binary instead"},
    {"\\.syntax\\s+unified|\\.eabi_attribute\\s|\\.arch\\s+armv[4-7]|bx\\s+lr\\b", NULL,
     "is 32-bit Arm assembly" UB_ONLY_THESE_TARGETS},
    {"\\.attribute\\s.*\"rv(32|64)|\\.option\\s+(no)?pic|addiw?\\s+(sp|[ast]\\d+),", NULL,
     "is RISC-V assembly" UB_ONLY_THESE_TARGETS},
    {"\\.abiversion\\s|\\.machine\\s+\"?(power|ppc)|(mflr|mtctr)\\s|blr\\s*$", NULL,
     "is PowerPC assembly" UB_ONLY_THESE_TARGETS},
    {"\\.set\\s+noreorder|jr\\s+\\$(ra|31)", NULL, "is MIPS assembly" UB_ONLY_THESE_TARGETS},
    {"\\.machinemode\\s|br\\s+%r14", NULL, "is IBM Z assembly" UB_ONLY_THESE_TARGETS},
    {"\\.target\\s+sm_\\d+", NULL, "is NVIDIA PTX" UB_ONLY_THESE_TARGETS},
    {"\\.section\\s+__TEXT,|\\.subsections_via_symbols", NULL,
     "is assembly for macOS; only ELF targets such as Linux are supported"},
    {"\\.seh_proc\\s|\\.def\\s.*;", NULL,
     "is assembly for Windows; only ELF targets such as Linux are supported"},
    {"(?i)(section|segment)\\s+\\.\\w|global\\s+\\w+\\s*(:|;|$)|\\[?bits\\s+(32|64)|default\\s+rel|"
     "%(define|macro|include)\\s",
     NULL, "is in NASM's syntax, not that of GNU as; assemble it and give the object file"},
    {"(?i)\\S+\\s+(proc|endp)\\b\\s*(;|$)", NULL,
     "is in MASM's syntax, not that of GNU as; compile with gcc -S or clang -S"},
    {"((static|extern|inline|const|unsigned|template\\s*<.*>)\\s+)*"
     "(void|int|long|char|float|double|bool|auto|\\w+_t)[\\s*&]+\\w+\\s*\\(",
     "\\.(text|globl|section)\\b",
     "is C or C++ source, not assembly; compile it with gcc -O2 -g -S first"},
    {"(?i)end\\s+(program|subroutine|module)\\b", NULL,
     "is Fortran source, not assembly; compile it with gfortran -O2 -g -S first"},
    {"#\\s*(include\\s*[<\"]|define\\s+\\w+|ifn?def\\s+\\w+\\s*$)", NULL,
     "needs the C preprocessor; run it through gcc -E first"},
    {"[\\w:~][^#\"\\n]*\\(.*\\)[^#\\n]*:\\s*(#.*)?$|"
     "\\w+\\s[^#\\n]*(\\b(PTR|ptr) \\[|\\b[re]([abcd]x|[sd]i|[sb]p),)(?<!%...,)",
     "\\.(intel_syntax|att_syntax|globl|global|text|section)\\b",
     "has no directives, like a Compiler Explorer pane; there, turn off \"Demangle identifiers\" "
     "and the filters \"Directives\" and \"Unused labels\", or compile with -S"},
    {"[\\w:~][^#\"\\n]*\\(.*\\)[^#\\n]*:\\s*(#.*)?$", NULL,
     "has demangled labels; in Compiler Explorer, turn off \"Demangle identifiers\""},
    {"(pushl|popl)\\s+%e|(push|pop)\\s+e[a-d]x|(push|pop)\\s+e(bp|si|di)|call\\s+__x86\\.get_pc",
     "[^#\\n]*\\br([abcd]x|[sd]i|[sb]p)\\b",
     "is 32-bit x86 code" UB_ONLY_THESE_TARGETS ": drop -m32"},
};

static bool is_utf16(const char *bytes, size_t size) {
    if (size < 4)
        return false;
    bool has_mark = memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0;
    return has_mark || (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]);
}

/* The offset of the first NUL that no comment precedes on its line, or the size. */
static size_t find_stray_nul(const GString *bytes) {
    const char *end = bytes->str + bytes->len;
    for (const char *at = bytes->str; (at = strchr(at, '\0')) < end;) {
        const char *line = memrchr(bytes->str, '\n', (size_t)(at - bytes->str));
        line = line ? line : bytes->str;
        if (!strchr(line, '#') && !strstr(line, "//"))
            return (size_t)(at - bytes->str);
        at = memchr(at, '\n', (size_t)(end - at));
        if (!at)
            break;
    }
    return bytes->len;
}

bool ub_check_is_text(const char *path, const GString *bytes, GError **error) {
    const char *complaint = ub_input_foreign_format(bytes->str, bytes->len);
    if (complaint)
        return ub_fail(error, UB_ERROR_INPUT, "%s %s", path, complaint);
    if (ub_input_is_elf(bytes->str, bytes->len))
        return ub_fail(error, UB_ERROR_INPUT,
                       "%s is an ELF file, not assembly; give the .s file that gcc -S writes",
                       path);
    if (is_utf16(bytes->str, bytes->len))
        return ub_fail(error, UB_ERROR_INPUT, "%s is UTF-16 text; save it as UTF-8", path);
    size_t nul = find_stray_nul(bytes);
    if (nul < bytes->len)
        return ub_fail(error, UB_ERROR_INPUT, "%s is not assembly text: byte %zu is NUL", path,
                       nul);
    if (strspn(bytes->str, " \t\r\n") == bytes->len)
        return ub_fail(error, UB_ERROR_INPUT, "%s is empty", path);
    return true;
}

static bool has_line_like(const char *text, const char *pattern) {
    g_autofree char *anchored = g_strdup_printf("^[ \\t]*+(?:%s)", pattern);
    return g_regex_match_simple(anchored, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* The start of the text, with lines cut short so that no pattern can backtrack for long. */
static char *sample_of(const char *text) {
    enum { LONGEST_LINE = 300 };
    GString *sample = g_string_new(NULL);
    for (size_t column = 0; *text && sample->len < SAMPLE_BYTES; text++) {
        column = *text == '\n' ? 0 : column + 1;
        if (column <= LONGEST_LINE)
            g_string_append_c(sample, *text);
    }
    return g_string_free(sample, false);
}

const char *ub_foreign_text_complaint(const char *text) {
    g_autofree char *sample = sample_of(text);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (has_line_like(sample, forms[i].pattern) &&
            !(forms[i].unless && has_line_like(sample, forms[i].unless)))
            return forms[i].complaint;
    return NULL;
}

const UbTarget *ub_target_of_text(const GString *text) {
    g_autoptr(GString) pattern = g_string_new("^[ \\t]*+(?:[\\w.$]++:[ \\t]*+)?(?:");
    for (const UbTarget *const *target = ub_targets; *target; target++)
        g_string_append_printf(pattern, "(%s)%c", (*target)->text->typical_line,
                               target[1] ? '|' : ')');
    g_autoptr(GRegex) lines = g_regex_new(pattern->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match_full(lines, text->str, (gssize)text->len, 0, 0, &match, NULL)
               ? ub_targets[g_match_info_get_match_count(match) - 2]
               : NULL;
}

bool ub_lacks_intel_directive(const char *text) {
    g_autofree char *sample = sample_of(text);
    return ub_target == &ub_x86_64 && !strstr(text, "_syntax") &&
           has_line_like(sample,
                         "(?i)\\w+\\s[^#%\\n]*(\\bptr "
                         "\\[|\\[r\\w+|\\b([re]([abcd]x|[sd]i|[sb]p)|[xyz]mm\\d+|r\\d+d?),)");
}

static bool uses_32_bit_stack(const char *text, const UbPiece *piece) {
    const char *start = text + piece->start;
    size_t length = piece->end - piece->start;
    return memmem(start, length, "(%esp)", strlen("(%esp)")) ||
           memmem(start, length, "[esp+", strlen("[esp+")) ||
           memmem(start, length, "[esp + ", strlen("[esp + "));
}

bool ub_check_is_64_bit(const char *path, const char *text, const GArray *pieces, GError **error) {
    bool mentions_stack = strstr(text, "(%esp)") || strstr(text, "[esp");
    for (unsigned i = 0; i < pieces->len; i++) {
        const UbPiece *piece = &g_array_index(pieces, UbPiece, i);
        if (piece->kind == UB_PIECE_NARROW_CODE)
            return ub_fail(error, UB_ERROR_INPUT,
                           "%s:%d: 16-bit or 32-bit x86 code" UB_ONLY_THESE_TARGETS, path,
                           piece->line);
        if (mentions_stack && piece->kind == UB_PIECE_INSTRUCTION && uses_32_bit_stack(text, piece))
            return ub_fail(error, UB_ERROR_INPUT,
                           "%s:%d: 32-bit x86 code" UB_ONLY_THESE_TARGETS ": drop -m32", path,
                           piece->line);
    }
    return true;
}
