/* XXH3-128 in hexadecimal: the keys and checksums of the cache. */
#ifndef JIT_DIGEST_H
#define JIT_DIGEST_H

#include <stddef.h>

enum { DIGEST_LENGTH = 32 };

struct digest {
    char hex[DIGEST_LENGTH + 1];
};

struct digest digest_of(const void *data, size_t size);

#endif
