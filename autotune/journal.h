/* JITGEMM_RECORD: the file that lists the problems that a program has met, for `warmup`. */
#ifndef AUTOTUNE_JOURNAL_H
#define AUTOTUNE_JOURNAL_H

#include "autotune/problem.h"

/* Appends the problem's text form, unless this process lately did. A failure is only logged. */
void journal_note(const struct problem *problem);

#endif
