/* More than 2^31 elements, nearly all of them zeros that the host never sees. */
#include "tests.h"

#include <math.h>

#include "jit/numbers.h"

enum { COLUMNS = 32776, ROWS = 65544, LAST_ROWS = 8 };

static const size_t large_bytes = (size_t)ROWS * COLUMNS * 2;

/* Skips the test if the GPU has no room. */
static CUdeviceptr allocate_or_skip(size_t bytes)
{
    CUdeviceptr address = 0;
    if (gpu.MemAlloc(&address, bytes) != CUDA_SUCCESS)
        skip();
    return address;
}

static CUdeviceptr address_of(const void *pointer)
{
    return (CUdeviceptr)(uintptr_t)pointer;
}

/* The scene's rows become the last of a large tensor, whose results go back to the scene. A
 * transpose's are transposed again to get there. */
static bool last_rows_are_right(jit_op op, CUdeviceptr x, CUdeviceptr y, CUdeviceptr table)
{
    struct spec spec = spec_usual(op == JIT_OP_TRANSPOSE || op == JIT_OP_EMBED ? JIT_OP_MAP : op,
                                  JIT_BF16, LAST_ROWS, COLUMNS);
    struct scene scene = scene_open(&spec);
    scene_watch(&scene,
                op == spec.op ? "at the end of a large tensor" : "as a large look-up or transpose");
    const size_t x_row = COLUMNS * sizeof(uint16_t);
    const size_t y_row = op_reduces(op) ? sizeof(float) : x_row;
    const size_t skipped = ROWS - LAST_ROWS;
    jit_operator_args args = scene.args;
    GPU(MemsetD8Async, x, 0, large_bytes, NULL);
    GPU(MemsetD8Async, y, POISON_BYTE, large_bytes, NULL);
    GPU(MemcpyDtoDAsync, x + skipped * x_row, address_of(args.x.data), LAST_ROWS * x_row, NULL);
    args.op = op;
    args.rows = ROWS;
    args.x.data = gpu_pointer(x);
    args.y.data = gpu_pointer(y);
    if (op == JIT_OP_EMBED) {
        args.x_rows = args.y_rows = gpu_pointer(table);
        args.x_row_count = args.y_row_count = ROWS;
    } else if (op == JIT_OP_ROPE) {
        GPU(MemcpyDtoDAsync, table + skipped * sizeof(int32_t), address_of(args.positions),
            LAST_ROWS * sizeof(int32_t), NULL);
        args.positions = gpu_pointer(table);
    } else if (op == JIT_OP_TRANSPOSE) {
        args.y.ld = ROWS;
        assert_true(scene_queue(&scene, &args, NULL));
        GPU(MemsetD8Async, x, POISON_BYTE, large_bytes, NULL);
        args.rows = args.y.ld = COLUMNS;
        args.columns = args.x.ld = ROWS;
        args.x.data = gpu_pointer(y);
        args.y.data = gpu_pointer(x);
    }
    bool right = scene_queue(&scene, &args, NULL);
    GPU(MemcpyDtoDAsync, address_of(scene.args.y.data), address_of(args.y.data) + skipped * y_row,
        LAST_ROWS * y_row, NULL);
    right = right && scene_is_right(&scene, NULL);
    scene_close(&scene);
    return right;
}

void takes_a_tensor_beyond_31_bits(void **state)
{
    (void)state;
    static const jit_op ops[] = {JIT_OP_MAP,     JIT_OP_EMBED,      JIT_OP_ROPE,  JIT_OP_TRANSPOSE,
                                 JIT_OP_SOFTMAX, JIT_OP_LAYER_NORM, JIT_OP_ARGMAX};
    static int32_t numbers[ROWS];
    forced_require();
    CUdeviceptr memory = allocate_or_skip(2 * large_bytes + sizeof numbers);
    CUdeviceptr table = memory + 2 * large_bytes;
    for (int i = 0; i < ROWS; i++)
        numbers[i] = i;
    int failures = 0;
    for (int i = 0; i < COUNT_OF(ops); i++) {
        GPU(MemcpyHtoD, table, numbers, sizeof numbers);
        failures += !last_rows_are_right(ops[i], memory, memory + large_bytes, table);
    }
    GPU(MemFree, memory);
    assert_int_equal(failures, 0);
}

/* The row is zeros and then one 64. A result that is a row replaces it. */
void takes_a_row_beyond_31_bits(void **state)
{
    (void)state;
    const int64_t columns = ((int64_t)1 << 31) + 1001;
    const struct {
        jit_op op;
        double last;
    } cases[] = {
        {JIT_OP_MAP, 128},
        {JIT_OP_SOFTMAX, 1},
        {JIT_OP_SUM, 64},
        {JIT_OP_MAX, 64},
        {JIT_OP_LAYER_NORM, 64 / sqrt(4096 / (double)columns + 1e-5)},
    };
    forced_require();
    const size_t bytes = (size_t)columns * sizeof(uint16_t);
    const CUdeviceptr x = allocate_or_skip(bytes + sizeof(uint16_t));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const bool reduces = op_reduces(cases[i].op);
        jit_operator_args args;
        jit_operator_args_init(&args, sizeof args);
        args.op = cases[i].op;
        args.rows = 1;
        args.columns = columns;
        args.scale = args.op == JIT_OP_MAP ? 2 : 1;
        args.x = (jit_input){gpu_pointer(x), columns, 0, JIT_BF16};
        args.y =
            (jit_output){gpu_pointer(reduces ? x + bytes : x), reduces ? 1 : columns, 0, JIT_BF16};
        gpu_watch("op %d on a row beyond 2^31 columns", args.op);
        uint16_t ends[] = {(uint16_t)element_encode(JIT_BF16, 64), UINT16_MAX};
        GPU(MemsetD8Async, x, 0, bytes, NULL);
        GPU(MemcpyHtoD, x + bytes - sizeof ends[0], ends, sizeof ends);
        assert_true(was_launched((status)jit_operator(&args, NULL)));
        GPU(MemcpyDtoH, ends, x + bytes - sizeof ends[0], sizeof ends);
        double seen = element_decode(JIT_BF16, ends[reduces]);
        if (seen != element_round(JIT_BF16, cases[i].last))
            fail_msg("%s ends with %g, not %g", gpu_watched(), seen, cases[i].last);
    }
    GPU(MemFree, x);
}

/* Of one element each, and not aligned. All are zeros but the last. */
void takes_the_most_rows(void **state)
{
    (void)state;
    static const jit_op ops[] = {JIT_OP_MAP, JIT_OP_SUM, JIT_OP_MAX};
    const size_t bytes = (size_t)INT32_MAX * sizeof(uint16_t);
    const uint16_t last = (uint16_t)element_encode(JIT_BF16, 64);
    forced_require();
    const CUdeviceptr x = allocate_or_skip(2 * bytes + sizeof last);
    const CUdeviceptr y = x + bytes;
    GPU(MemsetD8Async, x, 0, bytes, NULL);
    GPU(MemcpyHtoD, y - sizeof last, &last, sizeof last);
    for (int i = 0; i < COUNT_OF(ops); i++) {
        jit_operator_args args;
        jit_operator_args_init(&args, sizeof args);
        args.op = ops[i];
        args.rows = INT32_MAX;
        args.columns = 1;
        args.x = (jit_input){gpu_pointer(x), 1, 0, JIT_BF16};
        args.y = (jit_output){gpu_pointer(y), 1, 0, JIT_BF16};
        gpu_watch("op %d on 2^31 - 1 rows", args.op);
        GPU(MemsetD8Async, y, POISON_BYTE, bytes + sizeof last, NULL);
        assert_true(was_launched((status)jit_operator(&args, NULL)));
        const uint16_t expected[] = {0, last, UINT16_MAX};
        uint16_t seen[COUNT_OF(expected)];
        GPU(MemcpyDtoH, seen, y + bytes - 2 * sizeof last, sizeof seen);
        assert_memory_equal(seen, expected, sizeof seen);
    }
    GPU(MemFree, x);
}
