#include "tests/support/attention_calls.h"

#include "tests/support/check.h"

static void *address(int number)
{
    return (void *)((uintptr_t)number << 40);
}

static jit_rows dense(int number, int64_t heads, int64_t rows, int64_t columns)
{
    return (jit_rows){address(number), heads * rows * columns, rows * columns, columns};
}

jit_attention_args dense_attention_call(int64_t batch, int64_t heads, int64_t q_len, int64_t kv_len,
                                        int64_t dim)
{
    jit_attention_args args;
    jit_attention_args_init(&args, sizeof args);
    args.batch = batch;
    args.heads = heads;
    args.kv_heads = heads % 2 ? heads : heads / 2;
    args.q_len = q_len;
    args.kv_len = kv_len;
    args.dim = dim;
    args.dtype = JIT_BF16;
    args.q = dense(1, heads, q_len, dim);
    args.k = dense(2, args.kv_heads, kv_len, dim);
    args.v = dense(3, args.kv_heads, kv_len, dim);
    args.out = (jit_output_rows){address(4), args.q.batch_stride, args.q.head_stride, dim};
    return args;
}

static void draw_masks(struct random *random, jit_attention_args *args)
{
    args->causal = (jit_causal)random_between(random, JIT_CAUSAL_NONE, JIT_CAUSAL_BOTTOM_RIGHT);
    if (args->causal && random_one_in(random, 2))
        args->window = random_between(random, 1, 600);
    if (args->causal && random_one_in(random, 4))
        args->ahead = random_between(random, 1, 600);
    if (random_one_in(random, 4)) {
        args->mask = dense(5, args->heads, args->q_len, args->kv_len);
        args->mask_dtype = random_one_in(random, 2) ? JIT_F32 : args->dtype;
    }
}

static void draw_lengths(struct random *random, jit_attention_args *args)
{
    static const int64_t page_rows[] = {1, 7, 16, 64, 256};
    args->q_lens = random_one_in(random, 4) ? address(7) : NULL;
    args->q_starts = random_one_in(random, 4) ? address(8) : NULL;
    args->kv_lens = random_one_in(random, 3) ? address(9) : NULL;
    args->kv_starts = random_one_in(random, 4) ? address(10) : NULL;
    if (!args->kv_starts && random_one_in(random, 3)) {
        args->pages = address(11);
        args->page_rows = RANDOM_CHOICE(random, page_rows);
        args->pages_stride = ceil_div(args->kv_len, args->page_rows);
    }
}

jit_attention_args random_attention_call(struct random *random)
{
    static const int64_t lengths[] = {1, 1, 2, 5, 63, 64, 129, 197, 1024, 4097};
    static const int64_t dims[] = {8, 40, 64, 128, 128, 256, 320, 1024};
    int64_t batch = random_between(random, 1, 7);
    int64_t heads = random_between(random, 1, 8);
    int64_t q_len = RANDOM_CHOICE(random, lengths);
    int64_t kv_len = random_one_in(random, 20) ? 0 : RANDOM_CHOICE(random, lengths);
    jit_attention_args args =
        dense_attention_call(batch, heads, q_len, kv_len, RANDOM_CHOICE(random, dims));
    args.dtype = random_one_in(random, 2) ? JIT_F16 : JIT_BF16;
    draw_masks(random, &args);
    draw_lengths(random, &args);
    if (random_one_in(random, 4))
        args.lse = (jit_output_rows){address(6), heads * q_len, q_len, 1};
    args.softcap = random_one_in(random, 4) ? 30 : 0;
    args.max_sms = random_one_in(random, 6) ? random_between(random, 1, 200) : 0;
    args.v.row_stride += random_one_in(random, 6);
    return args;
}

struct problem problem_of_attention_call(const jit_attention_args *args,
                                         struct attention_call *call)
{
    struct problem problem;
    struct attention_call unused;
    bool needed = false;
    assert_ok(attention_canonical(args, &problem, call ? call : &unused, &needed));
    assert_true(needed);
    return problem;
}
