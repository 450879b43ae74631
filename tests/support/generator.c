/* Kernels are drawn from a grammar. In a production, $NAME$ stands for a production of that rule,
 * and these for the state of the generator:
 *
 *   @(  @)  open and close a loop      @i  the innermost loop's variable
 *   @k      the kernel's number        @j  the variable of any open loop
 *
 * Integers are unsigned and reals never become integers, so that nothing is undefined. */
#include "tests/support/generator.h"

#include <string.h>

#include "tests/support/support.h"

enum { DEEPEST_RECURSION = 2 };

typedef struct {
    const char *name;
    const char *const *simple; /* these end the recursion */
    const char *const *nested;
} Rule;

/* A production that is repeated is likelier. */
static const Rule rules[] = {
    {"kernel",
     UB_WORDS(
         "typedef $real-type$ X@k; typedef $real-type$ Y@k;\n"
         "__attribute__((noinline)) double kernel@k(long n, long m,\n"
         "X@k *$restrict$ x, Y@k *$restrict$ y, $integer-type$ *$restrict$ u,\n"
         "$integer-type$ *$restrict$ v, const int *index, const int *starts,\n"
         "const Node *list, long *total) {\n"
         "double r0 = 0, r1 = 1; X@k r2 = 0.5f; unsigned long s0 = 0, s1 = n; unsigned s2 = 7;\n"
         "$local-reals$$local-integers$$local-order$$nests$"
         "return r0 + r1 + r2 + (double)((s0 ^ s1 ^ s2) % 65521) + t[n] + w[m];\n}\n"
         "static double call@k(Data *d) {\n"
         "return kernel@k(d->n, d->m, REALS(d, X@k, 0), REALS(d, Y@k, 1),\n"
         "(void *)d->integers[0], (void *)d->integers[1], d->index, d->starts, d->nodes,\n"
         "&d->total);\n}\n\n"),
     NULL},
    {"real-type", UB_WORDS("double", "double", "double", "float", "float", "float", "long double"),
     NULL},
    {"integer-type",
     UB_WORDS("uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t"), NULL},
    {"restrict", UB_WORDS("restrict", "restrict", ""), NULL},
    {"local-reals",
     UB_WORDS("double *t = shared_reals;\n", "double *t = shared_reals;\n",
              "static float t[LENGTH];\n",
              "double t[LENGTH];\nfor (int i = 0; i < LENGTH; i++) t[i] = y[i];\n",
              "_Alignas(64) float t[LENGTH];\nfor (int i = 0; i < LENGTH; i++) t[i] = i;\n",
              "double t[LENGTH + n];\nfor (long i = 0; i < LENGTH + n; i++) t[i] = x[i & MASK];\n"),
     NULL},
    {"local-integers",
     UB_WORDS("uint32_t *w = shared_integers;\n", "uint32_t *w = shared_integers;\n",
              "uint16_t w[LENGTH] = {3, 1, 4};\n",
              "uint64_t w[LENGTH + m];\nfor (long i = 0; i < LENGTH + m; i++) w[i] = i * 37;\n"),
     NULL},
    {"local-order",
     UB_WORDS("const int *order = index;\n", "const int *order = index;\n",
              "int order[MAX_TRIPS];\n"
              "for (int i = 0; i < MAX_TRIPS; i++) order[i] = MASK - index[i];\n"),
     NULL},
    {"nests", UB_WORDS("$loop$", "$loop$", "$loop$$loop$", "$crowded-loop$"), NULL},
    {"loop",
     UB_WORDS("@(for (long @i = 0; @i < $trips$; @i++) {\n$body$}\n@)",
              "@(for (long @i = 0; @i < $trips$; @i++) {\n$body$}\n@)",
              "@(for (int @i = 0; @i < $trips$; @i++) {\n$body$}\n@)",
              "@(for (unsigned @i = 0; @i < $trips$; @i += $small$) {\n$body$}\n@)",
              "@(for (long @i = $trips$ - 1; @i >= 0; @i--) {\n$body$}\n@)",
              "@(for (long @i = 1; @i < $trips$; @i *= 2) {\n$body$}\n@)",
              "@(for (long @i = 0; index[@i] != 0; @i++) {\n$body$}\n@)",
              "@({ long @i = 0; do {\n$body$} while (++@i < $trips$); }\n@)",
              ("@(for (const Node *p = list; p; p = p->next) {\n"
               "long @i = p->key % MAX_TRIPS; r0 += p->weight;\n$body$}\n@)")),
     NULL},
    {"trips", UB_WORDS("n", "n", "n", "m", "m", "40"), NULL},
    {"inner-loop",
     UB_WORDS("$loop$", "$loop$", "$loop$",
              "{ long last = @i; @(for (long @i = 0; @i <= last; @i++) {\n$body$}@) }\n",
              ("{ const int *row = starts + @i;\n"
               "@(for (int @i = row[0]; @i < row[1]; @i++) {\n$body$}@) }\n")),
     NULL},
    /* More live values than there are registers. */
    {"crowded-loop",
     UB_WORDS("{ SIXTEEN(DECLARE_INTEGER)\n@(for (long @i = 0; @i < n; @i++) {\n"
              "SIXTEEN(STEP_INTEGER, u + @i)\n$body$}@)\nSIXTEEN(USE_INTEGER) }\n",
              "{ SIXTEEN(DECLARE_REAL)\n@(for (long @i = 0; @i < n; @i++) {\n"
              "SIXTEEN(STEP_REAL, x + @i)\n$body$}@)\nSIXTEEN(USE_REAL) }\n"),
     NULL},
    {"body",
     UB_WORDS("$plain$", "$plain$", "$plain$$plain$", "$plain$$statement$", "$helper$",
              "$plain$$helper$"),
     UB_WORDS("$inner-loop$", "$plain$$inner-loop$", "$inner-loop$$statement$")},
    {"statement", UB_WORDS("$plain$", "$plain$", "$exit$", "$call$", "$helper$"),
     UB_WORDS("if ($condition$) {\n$statement$}\n",
              "if ($condition$) {\n$plain$} else {\n$statement$}\n",
              "switch ($integer$ % 7) {\ncase 0: $plain$break;\ncase 1: $plain$"
              "case 2: $plain$break;\ncase 3: $plain$break;\ncase 4: $plain$break;\n"
              "case 6: $statement$}\n")},
    {"exit",
     UB_WORDS("if ($condition$) break;\n", "if ($condition$) continue;\n",
              "if (index[@i] == 0) return r0;\n", "if (index[@i] < 0) abort();\n"),
     NULL},
    {"call",
     UB_WORDS("s0 += observe($integer$);\n", "r0 += __builtin_sqrt($real$);\n",
              "s0 += recursive($integer$);\n"),
     NULL},
    {"helper",
     UB_WORDS("$reals$[@i] = blend($real$, $real$);\n", "r0 += blend_twice($real$, r1);\n",
              "r0 += root_of_square(@i + 0.5);\n", "r0 += sum_of_row(shared_reals + @i, m);\n",
              "r0 += through_buffer($real$, $integer$);\n",
              "r0 += of_record((Record){$real$, @i, {s2, $integer$, 3}});\n",
              "s0 += of_eight(s0, s1, @i, n, m, 2, $integer$, $integer$);\n",
              "$integers$[@i] = choose($integer$);\n", "s1 ^= choose(@j);\n",
              "s0 += counted($integer$);\n", "r0 += $reals$[checked(index, @i)];\n",
              "{ unsigned long at, by; split($integer$, &at, &by); $reals$[at] += by; }\n",
              "memset($integers$ + @i, 0, (size_t)m);\n",
              "clear(v + @j, 8000 * (@i == 3) / 8 * sizeof *v);\n",
              "memmove(u + @i, u + @j, m * sizeof *u);\n",
              ("{ int some[MAX_TRIPS]; memcpy(some, index + @i, (m + 1) * sizeof *some);\n"
               "s0 += $integers$[some[0]] / (1U + some[m]); }\n"),
              ("{ const Node *at[2]; memcpy(at, &list, (m >= 0) * sizeof list);\n"
               "s0 += at[0]->key + u[@i]; }\n")),
     NULL},
    {"plain",
     UB_WORDS("$reals$[$subscript$] = $real$;\n", "$reals$[@i] = $real$;\n",
              "$reals$[$subscript$] += $real$;\n", "$integers$[$subscript$] = $integer$;\n",
              "$integers$[$subscript$] ^= $integer$;\n", "$integers$[$subscript$] |= 4;\n",
              "{ __typeof__(*x) *q = x + 20; q[@i] = q[(long)@i - $distance$] * 0.5f + $real$; }\n",
              "{ __typeof__(*u) *q = u + 20; q[@i] = q[(long)@i - $distance$] + $integer$; }\n",
              "r0 += $real$;\n", "r2 = r2 * 0.5f + $real$;\n",
              "{ double e = $real$; r1 = e > r1 ? e : r1; }\n", "s0 += $integer$;\n",
              "s1 = s1 * 31 + $integer$;\n", "s2 ^= $integer$;\n", "*total ^= $integer$;\n",
              "$counter$ += $integer$;\n"),
     NULL},
    {"counter", UB_WORDS("shared_count", "thread_count"), NULL},
    {"condition",
     UB_WORDS("$real$ > 1.5f", "$real$ < $real$", "$integer$ % 4 == 0", "(@j & 3) == 1", "@i > m"),
     NULL},
    {"real",
     UB_WORDS("$reals$[$subscript$]", "$reals$[$subscript$]", "$reals$[@i]", "$reals$[@i]", "r2",
              "0.75f", "(float)@j", "(float)$integers$[@i]"),
     UB_WORDS("($real$ + $real$)", "($real$ * $real$)", "($real$ - $real$)",
              "($real$ / $reals$[@j])", "($real$ * $real$ + $real$)",
              "($reals$[@i] > 1 ? $real$ : $real$)")},
    {"integer",
     UB_WORDS("(0U + $integers$[$subscript$])", "(0UL + $integers$[$subscript$])",
              "(0U + $integers$[@i])", "(0U + $integers$[@i])", "s2", "(0UL + @j)", "5U"),
     UB_WORDS("($integer$ + $integer$)", "($integer$ * $integer$)", "($integer$ ^ $integer$)",
              "($integer$ >> ($integer$ & 7))", "$quotient$")},
    {"quotient",
     UB_WORDS("($integer$ / ($integer$ | 1))", "($integer$ % (m + 1UL))",
              "(0UL + (long)$integer$ / index[2 * @i])", "(index[@i] ? $integer$ / index[@i] : 0)"),
     NULL},
    {"subscript",
     UB_WORDS("@i", "@i", "@j", "@i + $distance$", "$small$ * @i", "@j * m + @i", "@i * m + @j",
              "@i * 24 + @j", "MAX_TRIPS - @i", "n", "index[@i]", "order[@i]", "(@i * @j) & MASK"),
     UB_WORDS("$integer$ & MASK")},
    {"reals", UB_WORDS("x", "x", "y", "y", "t"), NULL},
    {"integers", UB_WORDS("u", "u", "v", "v", "w"), NULL},
    {"small", UB_WORDS("2", "3", "4"), NULL},
    {"distance", UB_WORDS("1", "1", "2", "3", "5", "8", "19"), NULL},
};

static const char preamble[] =
    "#include \"helpers.h\"\n"
    "#define FOUR(f, n, ...) f(n##0, __VA_ARGS__) f(n##1, __VA_ARGS__) \\\n"
    "    f(n##2, __VA_ARGS__) f(n##3, __VA_ARGS__)\n"
    "#define SIXTEEN(f, ...) FOUR(f, 1, __VA_ARGS__) FOUR(f, 2, __VA_ARGS__) \\\n"
    "    FOUR(f, 3, __VA_ARGS__) FOUR(f, 4, __VA_ARGS__)\n"
    "#define DECLARE_INTEGER(k, ...) unsigned long live##k = n + k;\n"
    "#define STEP_INTEGER(k, at) live##k = live##k * k + (at)[k];\n"
    "#define USE_INTEGER(k, ...) s0 = s0 * 3 + live##k;\n"
    "#define DECLARE_REAL(k, ...) double live##k = n + k;\n"
    "#define STEP_REAL(k, at) live##k = live##k / k + (at)[k];\n"
    "#define USE_REAL(k, ...) r0 = r0 / 2 + live##k;\n\n";

typedef struct {
    GRand *random;
    GString *text;
    int kernel, open_loops;
    int recursion[G_N_ELEMENTS(rules)];
} Generator;

static void expand(Generator *generator, const char *production);

static int count_words(const char *const *words) {
    return words ? (int)g_strv_length((char **)words) : 0;
}

static void expand_rule(Generator *generator, const char *name, size_t length) {
    size_t r = 0;
    while (strlen(rules[r].name) != length || strncmp(rules[r].name, name, length) != 0) {
        r++;
        g_assert_cmpuint(r, <, G_N_ELEMENTS(rules));
    }
    const Rule *rule = &rules[r];
    bool may_nest = generator->recursion[r] < DEEPEST_RECURSION;
    int simple = count_words(rule->simple);
    int choice =
        g_rand_int_range(generator->random, 0, simple + (may_nest ? count_words(rule->nested) : 0));
    generator->recursion[r]++;
    expand(generator, choice < simple ? rule->simple[choice] : rule->nested[choice - simple]);
    generator->recursion[r]--;
}

static void expand_state(Generator *generator, char code) {
    if (code == '(' || code == ')')
        generator->open_loops += code == '(' ? 1 : -1;
    else if (code == 'k')
        g_string_append_printf(generator->text, "%d", generator->kernel);
    else if (code == 'i')
        g_string_append_printf(generator->text, "i%d", generator->open_loops);
    else
        g_string_append_printf(generator->text, "i%d",
                               g_rand_int_range(generator->random, 1, generator->open_loops + 1));
}

static void expand(Generator *generator, const char *production) {
    for (const char *at = production; *at; at++) {
        if (*at == '$') {
            size_t length = strcspn(at + 1, "$");
            expand_rule(generator, at + 1, length);
            at += length + 1;
        } else if (*at == '@') {
            expand_state(generator, *++at);
        } else {
            g_string_append_c(generator->text, *at);
        }
    }
}

char *ub_generate_kernels(GRand *random, int count) {
    Generator generator = {.random = random, .text = g_string_new(preamble)};
    for (; generator.kernel < count; generator.kernel++)
        expand(&generator, "$kernel$");
    g_string_append(generator.text, "double (*const kernels[])(Data *) = {");
    for (int k = 0; k < count; k++)
        g_string_append_printf(generator.text, "call%d, ", k);
    g_string_append(generator.text, "NULL};\n");
    return g_string_free(generator.text, false);
}
