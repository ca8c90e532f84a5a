/* test_shapes FILE.csv [PATTERN]: each row of a shape file through jit_gemm, on random normal data,
 * with the cache and the tuning mode that the environment gives. All of C must be finite, and a
 * grid of its elements, corners and edges among them, must match fp64. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/product.h"
#include "support/settings.h"
#include "tests/support/random.h"

enum {
    MOST_ROWS = 4096,
    LINE_SIZE = 256,
    POOL_PERIOD = 1048573, /* a prime, so that rows do not repeat */
    B_START = 4096,        /* in the pool, where A starts at 0 */
    SAMPLED_LINES = 48,
    GUARD_BYTES = 4096,
    FAULTS_SHOWN = 6,
};

/* One period of random numbers, repeated on the GPU as far as the operands reach. */
struct pool {
    double *values;
    CUdeviceptr address;
    int64_t count;
};

static const struct pool *pool_for(jit_dtype dtype, int64_t count)
{
    static struct pool pools[DTYPE_TF32X3 + 1];
    struct pool *pool = &pools[dtype];
    if (pool->count >= count)
        return pool;
    int64_t bytes = element_bytes(dtype);
    CUdeviceptr address = 0;
    count = count > POOL_PERIOD ? count : POOL_PERIOD;
    GPU(MemAlloc, &address, (size_t)(count * bytes));
    if (pool->values) {
        GPU(MemcpyDtoDAsync, address, pool->address, (size_t)(POOL_PERIOD * bytes), NULL);
        GPU(StreamSynchronize, NULL);
        GPU(MemFree, pool->address);
    } else {
        struct random random = {settings_seed()};
        unsigned char *image = host_allocate(POOL_PERIOD, (size_t)bytes);
        pool->values = host_allocate(POOL_PERIOD, sizeof(double));
        for (int64_t i = 0; i < POOL_PERIOD; i++) {
            pool->values[i] = element_round(dtype, random_normal(&random));
            element_store(dtype, pool->values[i], image + i * bytes);
        }
        GPU(MemcpyHtoD, address, image, (size_t)(POOL_PERIOD * bytes));
        free(image);
    }
    for (int64_t done = POOL_PERIOD; done < count; done *= 2) {
        int64_t more = done < count - done ? done : count - done;
        GPU(MemcpyDtoDAsync, address + done * bytes, address, (size_t)(more * bytes), NULL);
    }
    pool->address = address;
    pool->count = count;
    return pool;
}

/* Some rows of op(A) or columns of op(B), each as k consecutive values. */
struct sample {
    int64_t indices[SAMPLED_LINES];
    struct motif values;
};

/* Takes the first two of the `size` lines, the last two and others at random; or all of them. */
static struct sample sample_take(const struct pool *pool, int64_t start, int64_t size, int64_t k,
                                 bool k_is_contiguous)
{
    struct random random = {settings_seed() + (uint64_t)start};
    struct sample sample = {.values = motif_make(size < SAMPLED_LINES ? size : SAMPLED_LINES, k)};
    for (int64_t i = 0; i < sample.values.rows; i++) {
        int64_t index = i;
        if (size > SAMPLED_LINES && i >= 2)
            index = i < 4 ? size + 1 - i : random_between(&random, 0, size - 1);
        sample.indices[i] = index;
        for (int64_t l = 0; l < k; l++) {
            int64_t place = k_is_contiguous ? index * k + l : l * size + index;
            *motif_at(&sample.values, i, l) = pool->values[(start + place) % POOL_PERIOD];
        }
    }
    return sample;
}

static int count_wrong_samples(const struct call *call, const struct pool *pool,
                               const unsigned char *c)
{
    struct sample a = sample_take(pool, 0, call->m, call->k, !call->trans_a);
    struct sample b = sample_take(pool, B_START, call->n, call->k, call->trans_b);
    int bytes = element_bytes(call->dtype);
    int wrong = 0;
    for (int64_t i = 0; i < a.values.rows; i++) {
        for (int64_t j = 0; j < b.values.rows; j++) {
            struct dot dot = motif_dot(&a.values, i, &b.values, j);
            int64_t place = a.indices[i] * call->n + b.indices[j];
            double got = element_decode(call->dtype, element_load(c + place * bytes, bytes));
            double limit = element_tolerance(
                call->dtype, dot.sum, element_sum_error(call->dtype, call->k) * dot.magnitude);
            if (!(fabs(got - dot.sum) <= limit) && ++wrong <= FAULTS_SHOWN)
                print_error("    [%" PRId64 "][%" PRId64 "] is %.9g, expected %.9g within %.3g\n",
                            a.indices[i], b.indices[j], got, dot.sum, limit);
        }
    }
    free(a.values.values);
    free(b.values.values);
    return wrong;
}

static int64_t count_not_finite(const struct call *call, const unsigned char *c)
{
    uint64_t exponent = element_encode(call->dtype, INFINITY);
    int bytes = element_bytes(call->dtype);
    int64_t count = 0;
    for (int64_t i = 0; i < call->m * call->n; i++) {
        uint64_t bits = element_load(c + i * bytes, bytes);
        if ((bits & exponent) == exponent && ++count <= FAULTS_SHOWN)
            print_error("    [%" PRId64 "][%" PRId64 "] is %#" PRIx64 "\n", i / call->n,
                        i % call->n, bits);
    }
    return count;
}

/* Returns C and the guard after it, for the caller to free. */
static unsigned char *compute(const struct call *call, const struct pool *pool, int64_t c_bytes)
{
    size_t size = (size_t)c_bytes + GUARD_BYTES;
    CUdeviceptr c = 0;
    GPU(MemAlloc, &c, size);
    GPU(MemsetD8Async, c, POISON_BYTE, size, NULL);
    GPU(StreamSynchronize, NULL);
    CUdeviceptr b = pool->address + (size_t)B_START * element_bytes(call->dtype);
    void *addresses[ROLES] = {[ROLE_A] = gpu_pointer(pool->address),
                              [ROLE_B] = gpu_pointer(b),
                              [ROLE_D] = gpu_pointer(c)};
    assert_true(call_queue(call, addresses, NULL));
    GPU(StreamSynchronize, NULL);
    unsigned char *result = host_allocate((int64_t)size, 1);
    GPU(MemcpyDtoH, result, c, size);
    GPU(MemFree, c);
    return result;
}

static void row_matches_the_reference(void **state)
{
    const struct call *call = *state;
    gpu_require();
    gpu_watch("%s", call_format(call).text);
    int64_t longer = call->m > call->n ? call->m : call->n;
    const struct pool *pool = pool_for(call->dtype, B_START + longer * call->k);
    int64_t c_bytes = call->m * call->n * element_bytes(call->dtype);
    unsigned char *c = compute(call, pool, c_bytes);

    int64_t not_finite = count_not_finite(call, c);
    int wrong = count_wrong_samples(call, pool, c);
    int overrun = 0;
    for (int i = 0; i < GUARD_BYTES; i++)
        overrun += c[c_bytes + i] != POISON_BYTE;
    free(c);
    if (not_finite > 0 || wrong > 0 || overrun > 0)
        fail_msg("%" PRId64 " elements are not finite, %d samples are wrong and %d bytes after C "
                 "were written, in %s",
                 not_finite, wrong, overrun, gpu_watched());
}

struct row {
    char name[LINE_SIZE];
    struct call call;
};

/* Sets what the named column says. Other columns, such as `group`, say nothing. */
static void read_cell(const char *column, const char *cell, struct call *call)
{
    if (strcmp(column, "m") == 0)
        call->m = strtoll(cell, NULL, 10);
    if (strcmp(column, "n") == 0)
        call->n = strtoll(cell, NULL, 10);
    if (strcmp(column, "k") == 0)
        call->k = strtoll(cell, NULL, 10);
    if (strcmp(column, "trans") == 0) {
        call->trans_a = cell[0] == 't';
        call->trans_b = cell[0] && cell[1] == 't';
    }
    for (jit_dtype dtype = JIT_F32; dtype <= DTYPE_TF32X3; dtype++)
        if (strcmp(column, "dtype") == 0 && strcmp(cell, element_name(dtype)) == 0)
            call->dtype = dtype;
}

static bool read_row(const char *header, char *line, struct row *row)
{
    char names[LINE_SIZE];
    snprintf(names, sizeof names, "%s", header);
    snprintf(row->name, sizeof row->name, "%.*s", (int)strcspn(line, "\r\n"), line);
    row->call = (struct call){.alpha = 1, .data = DATA_NORMAL};
    for (char *columns = names; columns && line;)
        read_cell(strsep(&columns, ",\r\n"), strsep(&line, ",\r\n"), &row->call);
    return row->call.m > 0 && row->call.n > 0 && row->call.k > 0 && row->call.dtype != 0;
}

/* Returns how many, or 0 after saying what is wrong. */
static int read_rows(const char *path, struct row *rows)
{
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        return 0;
    }
    char header[LINE_SIZE];
    char line[LINE_SIZE];
    int count = 0;
    bool sound = fgets(header, sizeof header, file) != NULL;
    while (sound && fgets(line, sizeof line, file))
        sound = count < MOST_ROWS && read_row(header, line, &rows[count++]);
    fclose(file);
    if (sound && count > 0)
        return count;
    fprintf(stderr, "%s:%d: expected one of at most %d rows with m, n, k, dtype and trans\n", path,
            count + 1, MOST_ROWS);
    return 0;
}

int main(int argc, char **argv)
{
    static struct row rows[MOST_ROWS];
    static struct CMUnitTest tests[MOST_ROWS];
    if (argc < 2) {
        fprintf(stderr, "usage: %s FILE.csv [PATTERN]\n", argv[0]);
        return EXIT_FAILURE;
    }
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    int count = read_rows(argv[1], rows);
    for (int i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){.name = rows[i].name,
                                       .test_func = row_matches_the_reference,
                                       .initial_state = &rows[i].call};
    return count == 0 || _cmocka_run_group_tests("shapes", tests, (size_t)count, NULL, NULL) != 0;
}
