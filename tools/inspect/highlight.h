/* Text and code as HTML. */
#ifndef TOOLS_INSPECT_HIGHLIGHT_H
#define TOOLS_INSPECT_HIGHLIGHT_H

#include <stdio.h>

void highlight_plain(FILE *out, const char *text);

/* Both are for inside a <pre>. The classes: c a comment, at a line of source among instructions, k
 * a keyword or opcode, d a directive, r a register, n a number, s a string. */
void highlight_source(FILE *out, const char *text);

/* Each instruction also has its mix_kind as a class, and the first of a kind the id NAME-KIND. For
 * the caller to free; NULL if out of memory. */
char *highlight_assembly(const char *listing, const char *name);

#endif
