/* How every layer reports failure: a code, and a sentence kept for the calling thread. */
#ifndef JIT_STATUS_H
#define JIT_STATUS_H

/* The public jit_status has the same values, but for the last. */
typedef enum {
    STATUS_OK,
    STATUS_INVALID,
    STATUS_UNSUPPORTED,
    STATUS_NO_DEVICE,
    STATUS_NO_COMPILER,
    STATUS_COMPILE,
    STATUS_DRIVER,
    STATUS_NO_MEMORY,
    STATUS_NOT_CACHED,
    STATUS_MISTAKE, /* in the caller's source code, so no other kernel would compile either */
} status;

enum { FAILURE_TEXT_SIZE = 1024 };

/* Sets this thread's sentence. An argument may be failure_text(), to add context to it. */
__attribute__((format(printf, 1, 2))) void failure_set(const char *format, ...);
const char *failure_text(void);

/* A copy of this thread's sentence, to put back after failures that are not the caller's. */
void failure_save(char saved[FAILURE_TEXT_SIZE]);

#define FAIL(code, ...) (failure_set(__VA_ARGS__), (status)(code))
#define FAIL_MEMORY() FAIL(STATUS_NO_MEMORY, "out of host memory")

#define TRY(expression)                                                                            \
    do {                                                                                           \
        status tried_ = (expression);                                                              \
        if (tried_ != STATUS_OK)                                                                   \
            return tried_;                                                                         \
    } while (0)

#endif
