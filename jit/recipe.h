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

/* A user's file, then all that it includes but for CUDA's headers. */
struct source_set {
    const struct source *items;
    int count;
    struct digest digest; /* of the texts */
};

enum { RECIPE_DEFINES = 48, RECIPE_OPTIONS = RECIPE_DEFINES + 5, RECIPE_OPTION_SIZE = 48 };

/* How a text of the caller's becomes a header. */
struct text_frame {
    const char *header; /* as #include lines spell it */
    const char *label;  /* the file that the compiler's messages name: label(LINE) */
    const char *opening, *closing;
};

struct recipe {
    const char *file;
    char arch[ARCH_NAME_SIZE];
    int define_count;
    struct {
        const char *name; /* not copied */
        int value;
    } defines[RECIPE_DEFINES];
    const struct text_frame *frame; /* NULL if there is no text */
    const char *text;
    bool line_info; /* the code says which line of source each instruction came from */
    const struct source_set *own; /* if set, `file` is its first; not copied */
};

struct recipe recipe_for(const char *file, const struct target *target);
void recipe_define(struct recipe *recipe, const char *name, int value);
bool recipe_equal(const struct recipe *a, const struct recipe *b);

/* Where the recipe is among `count` known ones; `count` if it is new. */
int recipe_place(const struct recipe *recipe, const struct recipe *known, int count);

/* A recipe has at most one text. Neither it nor its frame is copied. */
void recipe_define_text(struct recipe *recipe, const struct text_frame *frame, const char *text);

/* The text in its frame, for the caller to free; NULL if out of memory. */
char *recipe_framed_text(const struct recipe *recipe);

/* Writes NVRTC's command line and returns its length. */
int recipe_options(const struct recipe *recipe, char options[RECIPE_OPTIONS][RECIPE_OPTION_SIZE]);

/* Covers the options, the text, the file, and the files that it includes: no others. */
struct digest recipe_digest(const struct recipe *recipe);

typedef status source_visitor(const struct source *source, void *user);

/* Visits the recipe's file, then each file that it includes, under the names and with the texts
 * that NVRTC gets. A source lasts only for its visit, and a visit's failure ends the walk. */
status recipe_visit_sources(const struct recipe *recipe, source_visitor *visit, void *user);

/* NULL if there is no such file. */
const struct source *source_find(const char *name);

#endif
