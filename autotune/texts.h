/* The texts that problems hold. Each is kept once, for as long as the process lives, so that a
 * problem can name it by a number. The number means nothing to another process. */
#ifndef AUTOTUNE_TEXTS_H
#define AUTOTUNE_TEXTS_H

#include <stdint.h>

#include "jit/status.h"

enum { LONGEST_TEXT = 1000 }; /* bytes */
enum { MOST_TEXTS = 65536 };

/* Equal texts get the same id, and the empty one 0. `name` is for the message. This takes no lock,
 * and allocates only for a text that it has not seen. */
status texts_intern(const char *name, const char *text, int64_t *id);

const char *texts_get(int64_t id);

#endif
