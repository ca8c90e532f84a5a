/* Tells the program of slow steps and of trouble that fails no call. */
#ifndef JIT_LOG_H
#define JIT_LOG_H

#include <stdbool.h>

/* The public jit_event has the same values. */
enum log_event {
    EVENT_MISS = 1, /* a problem has no tuning record */
    EVENT_COMPILE,
    EVENT_TUNE,
    EVENT_FALLBACK, /* something slower runs in place of what was wanted */
    EVENT_CACHE,    /* a file is damaged, or cannot be read or written */
};

/* `function` is of a type that only `hear` knows. */
struct log_listener {
    void (*hear)(const struct log_listener *self, enum log_event event, const char *message);
    void (*function)(void);
    void *user;
};

/* One sentence. Any thread may call, under any lock: the listener hears of it in log_deliver. With
 * JITGEMM_LOG set it also goes to stderr at once. Leaves errno and the failure text alone. */
__attribute__((format(printf, 2, 3))) void log_event(enum log_event event, const char *format, ...);

/* Whether anybody would hear: for a message whose arguments are costly to make. */
bool log_is_wanted(void);

/* Hands the waiting messages to the listener. The thread must hold none of the library's locks. */
void log_deliver(void);

/* There is none if `hear` is NULL. */
void log_set_listener(struct log_listener listener);

#endif
