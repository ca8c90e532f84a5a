/* Everything that decides a kernel's code, but for the compiler: text, parameters and target. */
#ifndef JIT_RECIPE_H
#define JIT_RECIPE_H

#include "jit/digest.h"
#include "jit/target.h"

/* A file of kernels_src, embedded at build time. The table ends with a NULL name. */
struct source {
    const char *name; /* relative to kernels_src, as #include lines spell it */
    const char *text;
};
extern const struct source embedded_sources[];

enum { RECIPE_DEFINES = 40, RECIPE_OPTIONS = RECIPE_DEFINES + 4, RECIPE_OPTION_SIZE = 40 };

struct recipe {
    const char *file;
    char arch[ARCH_NAME_SIZE];
    int define_count;
    struct {
        const char *name; /* not copied */
        int value;
    } defines[RECIPE_DEFINES];
};

struct recipe recipe_for(const char *file, const struct target *target);
void recipe_define(struct recipe *recipe, const char *name, int value);
bool recipe_equal(const struct recipe *a, const struct recipe *b);

/* Writes NVRTC's command line and returns its length. */
int recipe_options(const struct recipe *recipe, char options[RECIPE_OPTIONS][RECIPE_OPTION_SIZE]);

/* Covers the options, the file, and the files that it includes: no others. */
struct digest recipe_digest(const struct recipe *recipe);

/* NULL if there is no such file. */
const struct source *source_find(const char *name);

#endif
