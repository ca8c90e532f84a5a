#include "jit/held.h"

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Name -> bytes. */
static json_t *held;
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;

bool held_put(const char *name, const void *data, size_t size)
{
    pthread_mutex_lock(&held_lock);
    if (!held)
        held = json_object();
    bool kept = json_object_set_new(held, name, json_stringn_nocheck(data, size)) == 0;
    pthread_mutex_unlock(&held_lock);
    return kept;
}

char *held_get(const char *name, size_t *size)
{
    pthread_mutex_lock(&held_lock);
    const json_t *bytes = json_object_get(held, name);
    char *copy = bytes ? malloc(json_string_length(bytes) + 1) : NULL;
    if (copy) {
        *size = json_string_length(bytes);
        memcpy(copy, json_string_value(bytes), *size + 1);
    }
    pthread_mutex_unlock(&held_lock);
    return copy;
}

void held_list(const char *prefix, void (*visit)(const char *rest, void *user), void *user)
{
    json_t *found = json_array();
    const char *name = NULL;
    json_t *bytes = NULL;
    pthread_mutex_lock(&held_lock);
    json_object_foreach (held, name, bytes) {
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            json_array_append_new(found, json_string(name + strlen(prefix)));
    }
    pthread_mutex_unlock(&held_lock);
    for (size_t i = 0; i < json_array_size(found); i++)
        visit(json_string_value(json_array_get(found, i)), user);
    json_decref(found);
}

bool held_is_empty(void)
{
    pthread_mutex_lock(&held_lock);
    bool empty = json_object_size(held) == 0;
    pthread_mutex_unlock(&held_lock);
    return empty;
}

void held_drop(const char *prefix)
{
    const char *name = NULL;
    json_t *bytes = NULL;
    void *next = NULL;
    pthread_mutex_lock(&held_lock);
    json_object_foreach_safe(held, next, name, bytes)
    {
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            json_object_del(held, name);
    }
    if (json_object_size(held) == 0) {
        json_decref(held);
        held = NULL;
    }
    pthread_mutex_unlock(&held_lock);
}
