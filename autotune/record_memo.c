#include "autotune/record_memo.h"

#include <pthread.h>
#include <string.h>

enum { KEPT = 32 };

static struct {
    struct digest bytes;
    json_t *document;
} memos[KEPT];
static unsigned oldest;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

json_t *record_memo_find(const struct digest *bytes)
{
    json_t *copy = NULL;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < KEPT && !copy; i++)
        if (memos[i].document && strcmp(memos[i].bytes.hex, bytes->hex) == 0)
            copy = json_deep_copy(memos[i].document);
    pthread_mutex_unlock(&lock);
    return copy;
}

void record_memo_keep(const struct digest *bytes, const json_t *document)
{
    pthread_mutex_lock(&lock);
    json_decref(memos[oldest].document);
    memos[oldest].bytes = *bytes;
    memos[oldest].document = json_deep_copy(document);
    oldest = (oldest + 1) % KEPT;
    pthread_mutex_unlock(&lock);
}

void record_memo_release(void)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < KEPT; i++) {
        json_decref(memos[i].document);
        memos[i].document = NULL;
    }
    pthread_mutex_unlock(&lock);
}
