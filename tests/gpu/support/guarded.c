#include "guarded.h"

#include <stdlib.h>

#include "element.h"

enum { GUARD_BYTES = 255 * 256 };

struct guarded guarded_open(size_t bytes)
{
    size_t size = GUARD_BYTES + bytes + GUARD_BYTES;
    CUdeviceptr allocation = 0;
    GPU(MemAlloc, &allocation, size);
    GPU(MemsetD8Async, allocation, POISON_BYTE, size, NULL);
    GPU(StreamSynchronize, NULL);
    return (struct guarded){allocation + GUARD_BYTES, bytes};
}

static size_t count_written(CUdeviceptr address, size_t bytes)
{
    unsigned char *seen = host_allocate((int64_t)bytes, 1);
    if (bytes > 0)
        GPU(MemcpyDtoH, seen, address, bytes);
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += seen[i] != POISON_BYTE;
    free(seen);
    return count;
}

bool guarded_was_used(const struct guarded *guarded)
{
    return count_written(guarded->address, guarded->bytes) > 0;
}

bool guarded_close(const struct guarded *guarded)
{
    size_t before = count_written(guarded->address - GUARD_BYTES, GUARD_BYTES);
    size_t after = count_written(guarded->address + guarded->bytes, GUARD_BYTES);
    GPU(MemFree, guarded->address - GUARD_BYTES);
    if (before + after > 0)
        print_error("WRITTEN OUTSIDE THE WORKSPACE in %s\n    %zu bytes before its %zu, and %zu "
                    "after\n",
                    gpu_watched(), before, guarded->bytes, after);
    return before + after == 0;
}
