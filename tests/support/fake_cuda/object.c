/* The life of handles. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

static struct object *ever;
static struct object *alive[FAKE_KINDS];

void *resize(void *memory, size_t bytes)
{
    memory = realloc(memory, bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

void *object_create(enum fake_kind kind, size_t size, CUcontext context, void (*dispose)(void *))
{
    struct object *object = memset(resize(NULL, size), 0, size);
    *object = (struct object){kind, true, context, dispose, ever, alive[kind]};
    ever = alive[kind] = object;
    return object;
}

CUresult object_check(const void *handle, enum fake_kind kind)
{
    const struct object *object = handle;
    CUresult error = kind == FAKE_CONTEXT ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
    if (!object || object->kind != kind)
        return misuse(error, "the handle is null or of another kind");
    return object->alive ? CUDA_SUCCESS : misuse(error, "the handle was destroyed");
}

CUresult object_destroy(void *handle, enum fake_kind kind)
{
    CHECK(object_check(handle, kind));
    struct object *object = handle;
    struct object **link = &alive[kind];
    while (*link != object)
        link = &(*link)->next_alive;
    *link = object->next_alive;
    object->alive = false;
    if (object->dispose)
        object->dispose(object);
    return CUDA_SUCCESS;
}

void *object_next(enum fake_kind kind, const void *previous)
{
    return previous ? ((const struct object *)previous)->next_alive : alive[kind];
}

void objects_destroy_all(CUcontext context)
{
    for (enum fake_kind kind = 0; kind < FAKE_KINDS; kind++)
        for (struct object *object = alive[kind]; object; object = object->next_alive)
            if (object->alive && (!context || object->context == context))
                object_destroy(object, kind);
}

int fake_live(enum fake_kind kind)
{
    LOCK();
    int count = 0;
    for (struct object *object = alive[kind]; object; object = object->next_alive)
        count += kind != FAKE_STREAM || !stream_is_default((CUstream)object);
    return count;
}
