#include "jit/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "jit/status.h"

enum { MOST_WAITING = 4096 };

struct message {
    STAILQ_ENTRY(message) link;
    enum log_event event;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, message) waiting = STAILQ_HEAD_INITIALIZER(waiting);
static atomic_int waiting_count;
static struct log_listener current;
static atomic_bool has_listener;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static bool prints(void)
{
    const char *setting = getenv("JITGEMM_LOG");
    return setting && setting[0] && strcmp(setting, "0") != 0;
}

bool log_is_wanted(void)
{
    return has_listener || prints();
}

static void enqueue(enum log_event event, const char *text)
{
    size_t size = strlen(text) + 1;
    struct message *message = malloc(sizeof *message + size);
    if (!message)
        return;
    message->event = event;
    memcpy(message->text, text, size);
    take_lock();
    STAILQ_INSERT_TAIL(&waiting, message, link);
    waiting_count++;
    drop_lock();
}

void log_event(enum log_event event, const char *format, ...)
{
    if (!log_is_wanted())
        return;
    int saved_errno = errno;
    char text[2 * FAILURE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (prints())
        fprintf(stderr, "jitgemm: %s\n", text);
    if (has_listener && waiting_count < MOST_WAITING)
        enqueue(event, text);
    errno = saved_errno;
}

static bool deliver_one(void)
{
    take_lock();
    struct log_listener listener = current;
    struct message *message = STAILQ_FIRST(&waiting);
    if (message) {
        STAILQ_REMOVE_HEAD(&waiting, link);
        waiting_count--;
    }
    drop_lock();
    if (!message)
        return false;
    if (listener.hear)
        listener.hear(&listener, message->event, message->text);
    free(message);
    return true;
}

void log_deliver(void)
{
    /* The listener may call the library. What that call logs is left to the loop below. */
    static _Thread_local bool delivering;
    if (waiting_count == 0 || delivering)
        return;
    char failure[FAILURE_TEXT_SIZE];
    failure_save(failure);
    delivering = true;
    while (deliver_one())
        continue;
    delivering = false;
    failure_set("%s", failure);
}

void log_set_listener(struct log_listener listener)
{
    take_lock();
    current = listener;
    has_listener = listener.hear != NULL;
    drop_lock();
}
