#include "tests/support/toy_sources.h"

#include "tests/support/check.h"

/* Each opens with the comment that toy_edit changes. */
static char arguments_text[] = "// a\n"
                               "#pragma once\n"
                               "struct Arguments { int *output; int code, order; };\n";

static char store_text[] = "// a\n"
                           "#include \"arguments.cuh\"\n"
                           "inline void store(Arguments a, int value) { *a.output = value; }\n";

static char toy_text[] = "// a\n"
                         "#include \"store.cuh\"\n"
                         "extern \"C\" __global__ void\n"
                         "#if FLAW == 3\n"
                         "__launch_bounds__(1024, 2)\n"
                         "#endif\n"
                         "toy(Arguments a) {\n"
                         "#if FLAW == 1\n"
                         "    undeclared_name();\n"
                         "#elif FLAW == 2\n"
                         "    asm volatile(\"setmaxnreg.dec.sync.aligned.u32 40;\");\n"
                         "#elif FLAW == 3\n"
                         "    volatile int *memory = a.output;\n"
                         "    int kept[64];\n"
                         "    _Pragma(\"unroll\") for (int i = 0; i < 64; i++)\n"
                         "        kept[i] = memory[i + threadIdx.x];\n"
                         "    _Pragma(\"unroll\") for (int i = 0; i < 64; i++)\n"
                         "        memory[i + threadIdx.x] = kept[63 - i];\n"
                         "#endif\n"
                         "#ifdef TERM\n"
                         "    a.output +=\n"
                         "#include \"caller/term\"\n"
                         "    ;\n"
                         "#endif\n"
                         "    store(a, CODE);\n"
                         "}\n";

static char fallback_text[] = "// a\n"
                              "#include \"arguments.cuh\"\n"
                              "extern \"C\" __global__ void toy(Arguments a) { *a.output = -1; }\n";

const struct source embedded_sources[] = {
    {"arguments.cuh", arguments_text},
    {"store.cuh", store_text},
    {"toy.cu", toy_text},
    {"fallback.cu", fallback_text},
    {"trial.cu", "extern \"C\" __global__ void judge() {}\n"},
    {"idle.cu", "extern \"C\" __global__ void idle(int) {}\n"},
    {NULL, NULL},
};

struct recipe toy_recipe(const char *arch, int code, enum toy_flaw flaw)
{
    struct target target;
    assert_ok(target_from_arch(arch, &target));
    struct recipe recipe = recipe_for("toy.cu", &target);
    recipe_define(&recipe, "CODE", code);
    recipe_define(&recipe, "FLAW", (int)flaw);
    return recipe;
}

void toy_edit(const char *file)
{
    const struct source *source = source_find(file);
    assert_present(source);
    char *letter = (char *)source->text + strlen("// ");
    *letter = (char)(*letter == 'z' ? 'a' : *letter + 1);
}
