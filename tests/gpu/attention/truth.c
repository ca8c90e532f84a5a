#include "truth.h"

#include <math.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/element.h"
#include "support/gpu.h"
#include "tests/support/random.h"

enum { LANES = 8, WIDEST = 1024, WORK_PER_PAIR = 48 };

static const double few_roundings = 0x1p-21; /* in fp32, or one ex2.approx */
static const double tanh_error = 0x1p-11;    /* of tanh.approx, relative */
static const double negligible = 0x1p-40;    /* a weight that may be dropped, if the largest is 1 */
/* A mask below this swallows its score in fp32 just as in fp64. */
static const double swallowing = -0x1p80;

/* One head's keys and values, and a row's worth of scratch. */
struct head {
    const jit_attention_args *args;
    int64_t queries, keys;
    float *k, *v;
    double *k_norms, *v_norms;
    double *scores, *doubts; /* a doubt bounds a kernel's error in a score */
};

static float decode(jit_dtype dtype, const unsigned char *row, int64_t column)
{
    static float tables[2][1 << 16]; /* filled as values are met */
    if (dtype == JIT_F32)
        return ((const float *)row)[column];
    float *table = tables[dtype == JIT_F16];
    uint16_t bits = ((const uint16_t *)row)[column];
    if (table[bits] == 0)
        table[bits] = (float)element_decode(dtype, bits);
    return table[bits];
}

static double dot(const float *a, const float *b, int64_t count)
{
    double sums[LANES] = {0};
    for (int64_t i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += (double)a[i + lane] * b[i + lane];
    for (int lane = 1; lane < LANES; lane++)
        sums[0] += sums[lane];
    return sums[0];
}

/* Returns the row's norm. */
static double load(const jit_attention_args *args, enum operand operand, struct position at,
                   float *values)
{
    const unsigned char *row = row_at(args, operand, at);
    for (int64_t column = 0; column < args->dim; column++)
        values[column] = decode(args->dtype, row, column);
    return sqrt(dot(values, values, args->dim));
}

static void load_head(struct head *head, int64_t batch, int64_t kv_head)
{
    const jit_attention_args *args = head->args;
    head->queries = query_count(args, batch);
    head->keys = key_count(args, batch);
    for (int64_t key = 0; key < head->keys; key++) {
        struct position at = {batch, kv_head, key};
        head->k_norms[key] = load(args, OPERAND_K, at, head->k + key * args->dim);
        head->v_norms[key] = load(args, OPERAND_V, at, head->v + key * args->dim);
    }
}

static bool sees(const struct head *head, int64_t query, int64_t key)
{
    const jit_attention_args *args = head->args;
    if (args->causal == JIT_CAUSAL_NONE)
        return true;
    int64_t behind = args->causal == JIT_CAUSAL_TOP_LEFT
                         ? query - key
                         : (head->keys - key) - (head->queries - query);
    return behind >= -args->ahead && (args->window == 0 || behind < args->window);
}

/* Returns the highest. */
static double compute_scores(const struct head *head, struct position at)
{
    const jit_attention_args *args = head->args;
    float q[WIDEST] = {0};
    double scale = isnan(args->scale) ? 1 / sqrt((double)args->dim) : args->scale;
    double sum_doubt =
        scale * load(args, OPERAND_Q, at, q) * element_sum_error(args->dtype, args->dim);
    const unsigned char *mask = args->mask.data ? row_at(args, OPERAND_MASK, at) : NULL;
    double highest = -INFINITY;
    for (int64_t key = 0; key < head->keys; key++) {
        double added = mask ? decode(args->mask_dtype, mask, key) : 0;
        head->scores[key] = -INFINITY;
        if (!sees(head, at.row, key) || added == -INFINITY)
            continue;
        double score = scale * dot(q, head->k + key * args->dim, args->dim);
        double doubt = sum_doubt * head->k_norms[key];
        if (args->softcap != 0) {
            score = args->softcap * tanh(score / args->softcap);
            doubt += tanh_error * fabs(score) + few_roundings * args->softcap;
        }
        doubt += few_roundings * (fabs(score) + fabs(added));
        head->scores[key] = score + added;
        head->doubts[key] = added < swallowing ? 0 : doubt;
        highest = fmax(highest, score + added);
    }
    return highest;
}

static void accumulate(const float *restrict v, int64_t dim, double weight, double slack,
                       double *restrict sums, double *restrict errors)
{
    for (int64_t column = 0; column < dim; column++) {
        sums[column] += weight * v[column];
        errors[column] += slack * fabsf(v[column]);
    }
}

/* If key j's weight is off by e(j), then the output o is off by the sum of e(j) (v(j) - o), over
 * the sum of the weights. An element's limit takes each e(j) at its worst. The norm's takes them to
 * be independent, and so is much the tighter on a long row. */
static void compute_row(const struct head *head, struct true_row *row)
{
    const int64_t dim = head->args->dim;
    const jit_dtype dtype = head->args->dtype;
    const double rounding = element_tolerance(dtype, 1, 0);
    const double underflow = fmax(element_tolerance(dtype, 0, 0), negligible);
    const double summing = 0x1p-23 * (16 + (double)head->keys / 4);
    double *limits = row->values + dim;
    double highest = compute_scores(head, row->at);
    row->lse = highest;
    if (highest == -INFINITY)
        return;

    double total = 0;
    double slacks = 0;
    double variance = 0;
    for (int64_t key = 0; key < head->keys; key++) {
        if (head->scores[key] == -INFINITY)
            continue;
        double weight = exp(head->scores[key] - highest);
        double doubt = head->doubts[key];
        double slack = weight * (doubt * (1 + doubt) + rounding + summing) + underflow;
        accumulate(head->v + key * dim, dim, weight, slack, row->values, limits);
        total += weight;
        slacks += slack;
        variance += slack * slack * head->v_norms[key] * head->v_norms[key];
    }
    double squares = 0;
    for (int64_t column = 0; column < dim; column++) {
        double value = row->values[column] /= total;
        limits[column] =
            element_tolerance(dtype, value, (limits[column] + slacks * fabs(value)) / total);
        squares += value * value;
    }
    row->norm_limit = 2 * sqrt(variance) / total + (slacks / total + rounding) * sqrt(squares) +
                      underflow * sqrt((double)dim);
    row->lse = highest + log(total);
    row->lse_limit = slacks / total + few_roundings * fabs(row->lse);
}

double truth_work(const struct spec *spec)
{
    int64_t keys = spec->window ? min64(spec->kv_len, spec->window + spec->ahead) : spec->kv_len;
    return (double)(spec->batch * spec->heads * spec->q_len) *
           (double)(keys * (spec->dim + WORK_PER_PAIR) + 2 * spec->kv_len);
}

static void add_rows(const struct image *image, const struct head *head, struct position at,
                     struct random *random, struct truth *truth)
{
    int one_in = (int)ceil(fmax(1, truth_work(&image->spec) / TRUTH_BUDGET));
    for (at.row = 0; at.row < head->queries; at.row++) {
        struct true_row *row = &truth->rows[truth->count++];
        row->at = at;
        if (!image_is_spoiled(image, at.batch) && random_one_in(random, one_in)) {
            row->values = host_allocate(2 * image->spec.dim, sizeof(double));
            compute_row(head, row);
        }
    }
}

struct truth truth_of(const struct image *image)
{
    const struct spec *spec = &image->spec;
    const int64_t keys = spec->kv_len;
    float *elements = host_allocate(2 * keys * spec->dim, sizeof *elements);
    double *scratch = host_allocate(4 * keys, sizeof *scratch);
    struct head head = {
        .args = &image->arena.args,
        .k = elements,
        .v = elements + keys * spec->dim,
        .k_norms = scratch,
        .v_norms = scratch + keys,
        .scores = scratch + 2 * keys,
        .doubts = scratch + 3 * keys,
    };
    struct truth truth = {
        host_allocate(spec->batch * spec->heads * spec->q_len, sizeof(struct true_row))};
    struct random random = {spec->seed};
    int64_t group = spec->heads / spec->kv_heads;
    for (int64_t i = 0; i < spec->batch * spec->heads; i++) {
        struct position at = {i / spec->heads, i % spec->heads};
        if (at.head % group == 0)
            load_head(&head, at.batch, at.head / group);
        add_rows(image, &head, at, &random, &truth);
    }
    free(elements);
    free(scratch);
    return truth;
}

void truth_free(const struct truth *truth)
{
    for (int64_t i = 0; i < truth->count; i++)
        free(truth->rows[i].values);
    free(truth->rows);
}
