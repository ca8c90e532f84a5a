/* Progress on stderr: a bar on a terminal, and a line for each step anywhere else. */
#ifndef TOOLS_CLI_PROGRESS_H
#define TOOLS_CLI_PROGRESS_H

/* `step` counts from 0. Nothing else may be printed until progress_end. */
void progress_begin(int step, int total, const char *label);
void progress_end(int step, int total, const char *label, double seconds);

/* Takes the bar away, with no line in its place. */
void progress_clear(void);

#endif
