/* For the targets whose input stands for problems. */
#ifndef TESTS_FUZZ_PROBLEMS_H
#define TESTS_FUZZ_PROBLEMS_H

#include "host/shapes/reader.h"
#include "tests/fuzz/fuzz.h"

/* A visitor: the problem's text must read back as that problem. `count` is an int, zero at first.
 * It fails after a few problems, since a short input can stand for 100000. */
status fuzz_visit(const struct problem *problem, void *count);

/* Reads the input as a shape file of that format or, with NULL, of whichever it resembles. */
int fuzz_shapes(const struct format *format, const uint8_t *data, size_t size);

#endif
