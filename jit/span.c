#include "jit/span.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

/* NVTX 3 is all in its header, and opens a library only when a profiler names one. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;

static void create_domain(void)
{
    domain = nvtxDomainCreateA("jitgemm");
}

static void push_range(const char *step, const char *subject)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char name[256];
    snprintf(name, sizeof name, "%s %s", step, subject);
    const nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_ASCII,
        .message.ascii = name,
    };
    pthread_once(&once, create_domain);
    nvtxDomainRangePushEx(domain, &attributes);
}

#define pop_range() nvtxDomainRangePop(domain)
#else
#define push_range(step, subject) ((void)(step), (void)(subject))
#define pop_range() ((void)0)
#endif

double span_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

struct span span_begin(const char *step, const char *subject)
{
    push_range(step, subject);
    return (struct span){span_now()};
}

double span_seconds(struct span span)
{
    return span_now() - span.start;
}

double span_end(struct span span)
{
    pop_range();
    return span_seconds(span);
}
