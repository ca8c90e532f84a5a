/* startup: the time and the resident memory from dlopen of the library to its first result, in a
 * fresh process with a live context and a warm cache. Then again with 10,000 more entries in it. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <jitgemm.h>

#include "support/gpu.h"
#include "support/process.h"
#include "support/settings.h"

enum { EXIT_SKIPPED = 77, RUNS = 5, OTHER_ENTRIES = 10000, FILL = 0x3c };
static const double most_ms = 10;
static const double most_mib = 15;
/* Each is a child's argument. The winners of the last three often take a workspace: to share a last
 * wave, to divide k, and to repack A and B, which also loads a spare. */
static const char *const shapes[] = {"2048x2048x2048", "4096x4096x4096", "64x64x65536",
                                     "2047x2047x2047"};
enum { SHAPES = sizeof shapes / sizeof shapes[0] };

/* A child leaves it in a file beside the cache's folder. */
struct figures {
    double ms, load_ms, mib;
    jit_counters counters;
};

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double resident_mib(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "re");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtod(strchrnul(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

static FILE *open_figures(const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.figures", getenv("JITGEMM_CACHE_DIR"));
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    return file;
}

static void find(void *library, const char *name, void *function)
{
    void *address = library ? dlsym(library, name) : NULL;
    if (!address) {
        fprintf(stderr, "startup: %s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    memcpy(function, (const void *)&address, sizeof address);
}

static bool make_first_call(char *shape)
{
    const int64_t m = strtoll(shape, &shape, 10);
    const int64_t n = strtoll(shape + 1, &shape, 10);
    const int64_t k = strtoll(shape + 1, NULL, 10);
    const size_t input_bytes = 2 * (size_t)((m > n ? m : n) * k);
    const size_t bytes = 2 * (size_t)(m * n);
    CUdeviceptr input = 0;
    CUdeviceptr output = 0;
    GPU(MemAlloc, &input, input_bytes);
    GPU(MemAlloc, &output, bytes);
    GPU(MemsetD8Async, input, FILL, input_bytes, NULL);
    GPU(MemsetD8Async, output, 0, bytes, NULL);
    GPU(StreamSynchronize, NULL);

    __typeof__(jit_gemm) *gemm = NULL;
    __typeof__(jit_read_counters) *read_counters = NULL;
    double mib = resident_mib();
    double start = now_ms();
    void *library = dlopen("libjitgemm.so.0", RTLD_NOW);
    find(library, "jit_gemm", (void *)&gemm);
    struct figures figures = {.load_ms = now_ms() - start, .counters.size = sizeof(jit_counters)};
    jit_status result = gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_TRANS, m, n, k, 1, gpu_pointer(input),
                             k, gpu_pointer(input), k, 0, gpu_pointer(output), n, JIT_BF16, NULL);
    GPU(StreamSynchronize, NULL);
    figures.ms = now_ms() - start;
    figures.mib = resident_mib() - mib;

    find(library, "jit_read_counters", (void *)&read_counters);
    read_counters(&figures.counters);
    FILE *file = open_figures("we");
    assert_int_equal(fwrite(&figures, sizeof figures, 1, file), 1);
    uint16_t last = 0;
    GPU(MemcpyDtoH, &last, output + bytes - sizeof last, sizeof last);
    if (result != JIT_OK || last == 0)
        fprintf(stderr, "startup: the call gave status %d, and C ends in %#x\n", (int)result, last);
    return fclose(file) == 0 && result == JIT_OK && last != 0;
}

static struct figures run_child(const char *shape)
{
    struct figures figures;
    if (!process_run_again(shape))
        exit(EXIT_FAILURE);
    FILE *file = open_figures("re");
    assert_int_equal(fread(&figures, sizeof figures, 1, file), 1);
    fclose(file);
    return figures;
}

static int by_time(const void *left, const void *right)
{
    const struct figures *a = left;
    const struct figures *b = right;
    return (a->ms > b->ms) - (a->ms < b->ms);
}

static bool measure_shape(const char *shape, const char *label)
{
    struct figures runs[RUNS];
    uint64_t cold_steps = 0;
    for (int i = 0; i < RUNS; i++) {
        runs[i] = run_child(shape);
        cold_steps += runs[i].counters.compiles + runs[i].counters.misses;
    }
    qsort(runs, RUNS, sizeof runs[0], by_time);
    const struct figures *median = &runs[RUNS / 2];
    printf("%s, %s: %.2f ms (%.2f to %.2f; dlopen %.2f), %.1f MiB%s\n", shape, label, median->ms,
           runs[0].ms, runs[RUNS - 1].ms, median->load_ms, median->mib,
           cold_steps ? ", but the cache was not warm" : "");
    return median->ms <= most_ms && median->mib <= most_mib && cold_steps == 0;
}

static bool measure(const char *label)
{
    bool met = true;
    for (int i = 0; i < SHAPES; i++)
        met &= measure_shape(shapes[i], label);
    return met;
}

static void add_entry(const char *parent, int number, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%032x", parent, (unsigned)number);
    assert_int_equal(mkdir(path, 0755), 0);
    snprintf(path + length, sizeof path - (size_t)length, "/%s", name);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fclose(file), 0);
}

/* Half are cubins, and half are records of this GPU. A call has no reason to open any. */
static void crowd_the_cache(void)
{
    char path[PATH_MAX];
    glob_t cards;
    snprintf(path, sizeof path, "%s/records/*", getenv("JITGEMM_CACHE_DIR"));
    assert_int_equal(glob(path, 0, NULL, &cards), 0);
    snprintf(path, sizeof path, "%s/cubins", getenv("JITGEMM_CACHE_DIR"));
    for (int i = 0; i < OTHER_ENTRIES / 2; i++) {
        add_entry(path, i, "12.0.0.cubin");
        add_entry(cards.gl_pathv[0], i, "1x1x1.json");
    }
    globfree(&cards);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!gpu_open()) {
        printf("skipped: there is no GPU\n");
        return EXIT_SKIPPED;
    }
    if (argc > 1)
        return make_first_call(argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;

    settings_use_empty_cache("measure");
    for (int i = 0; i < SHAPES; i++)
        run_child(shapes[i]); /* it tunes */
    bool met = measure("a warm cache");
    crowd_the_cache();
    met &= measure("with 10,000 more entries");
    printf("the targets of %g ms and %g MiB are %s\n", most_ms, most_mib, met ? "met" : "MISSED");
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
