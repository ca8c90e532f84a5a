/* A slow step, timed, and shown to a profiler as an NVTX range in the domain "jitgemm". */
#ifndef JIT_SPAN_H
#define JIT_SPAN_H

struct span {
    double start;
};

/* A monotonic clock, in seconds. */
double span_now(void);

/* A thread's spans nest. The range is named "step subject". */
struct span span_begin(const char *step, const char *subject);

double span_seconds(struct span span);

/* Returns the seconds that it took. */
double span_end(struct span span);

#endif
