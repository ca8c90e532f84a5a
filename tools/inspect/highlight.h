/* Text and code as HTML. */
#ifndef TOOLS_INSPECT_HIGHLIGHT_H
#define TOOLS_INSPECT_HIGHLIGHT_H

#include <stdio.h>

void highlight_plain(FILE *out, const char *text);

/* For inside a <pre>. The classes: c a comment, at a line of source among instructions, k a keyword
 * or opcode, d a directive, r a register, n a number, s a string; and for whole instructions, their
 * kinds as mix_kind names them. */
void highlight_assembly(FILE *out, const char *listing);
void highlight_source(FILE *out, const char *text);

#endif
