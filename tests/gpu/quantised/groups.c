/* What only a grouped product has: counts in device memory, and many matrices to reach. */
#include "tests.h"

#include <stdlib.h>

#include "jit/numbers.h"
#include "support/kernels.h"

static struct spec experts(jit_dtype a, jit_dtype b, int64_t m, int64_t groups)
{
    struct spec spec = spec_grouped(spec_of(a, b, JIT_F32, m, 136, 192), groups);
    spec.bias = (struct addend){JIT_F32, JIT_PER_COLUMN};
    return spec;
}

static void run_experts(void **state, int64_t m, int64_t groups, task_check *is_right)
{
    struct spec specs[] = {experts(JIT_BF16, JIT_BF16, m, groups),
                           experts(JIT_E4M3, JIT_E4M3, m, groups),
                           experts(JIT_F16, JIT_INT4, m, groups)};
    specs[1].scales[0] = BY_1X128;
    specs[1].scales[1] = BY_128X128;
    run_specs(state, specs, COUNT_OF(specs), agenda_add_favourite, is_right);
}

static bool graph_follows(struct scene *scene)
{
    CUgraph graph = scene_capture(scene);
    CUgraphExec instance = NULL;
    GPU(GraphInstantiateWithFlags, &instance, graph, 0);
    bool right = true;
    for (int turn = 1; turn <= DIVISIONS && right; turn++) {
        scene_refill(scene, turn, (enum division)(turn % DIVISIONS));
        scene_watch(scene, "replayed");
        GPU(GraphLaunch, instance, scene->stream);
        right = scene_is_right(scene);
    }
    GPU(GraphExecDestroy, instance);
    GPU(GraphDestroy, graph);
    return right;
}

/* Until the kernel before ends, the counts are those of another division. */
static bool waits_for_its_counts(struct scene *scene)
{
    size_t start = scene->image.arena.regions[PART_COUNTS].start;
    size_t bytes = round_up(scene->image.spec.batch, 2) * sizeof(int32_t);
    CUdeviceptr source = 0;
    GPU(MemAlloc, &source, bytes);
    GPU(MemcpyHtoD, source, scene->image.memory + start, bytes);
    GPU(MemsetD8Async, scene->memory + start, 1, bytes, NULL);
    scene_reset(scene);
    scene_watch(scene, "just after its counts are written");
    kernels_copy_late(scene->stream, scene->memory + start, source, bytes);
    bool right = scene_queue(scene) && scene_is_right(scene);
    GPU(MemFree, source);
    return right;
}

static bool follows_its_counts(const struct task *task, void *context)
{
    struct scene scene = scene_open(task->call);
    bool right = scene_force(&scene, context, &task->variants[0]) && graph_follows(&scene) &&
                 waits_for_its_counts(&scene);
    scene_close(&scene);
    return right;
}

void groups_follow_counts_from_a_graph_and_from_the_kernel_before(void **state)
{
    run_experts(state, 900, 300, follows_its_counts);
}

/* Skips the test if the GPU has no room. */
static CUdeviceptr allocate_much(size_t bytes)
{
    CUdeviceptr memory = 0;
    CUresult result = gpu.MemAlloc(&memory, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        skip();
    gpu_check(result, "cuMemAlloc", __FILE__, __LINE__);
    return memory;
}

/* The three matrices of B lie 2^31 bytes apart, and A's rows are spread between them. */
static bool reaches_far_inputs(const struct task *task, void *context)
{
    const int64_t stride = (int64_t)1 << 31;
    const int64_t pitch = (int64_t)1 << 24;
    struct scene scene = scene_open(task->call);
    jit_gemm_args *args = &scene.request.args;
    int64_t a_bytes = code_bytes(args->a.dtype);
    int64_t b_bytes = code_bytes(args->b.dtype);
    CUdeviceptr far = allocate_much(args->m * pitch);
    for (int64_t i = 0; i < args->batch; i++)
        GPU(MemcpyDtoDAsync, far + i * stride,
            (uintptr_t)args->b.data + i * args->b.stride * b_bytes, args->b.stride * b_bytes, NULL);
    for (int64_t i = 0; i < args->m; i++)
        GPU(MemcpyDtoDAsync, far + i * pitch + pitch / 2,
            (uintptr_t)args->a.data + i * args->a.ld * a_bytes, args->k * a_bytes, NULL);
    args->a = (jit_input){gpu_pointer(far + pitch / 2), pitch / a_bytes, 0, args->a.dtype};
    args->b.data = gpu_pointer(far);
    args->b.stride = stride / b_bytes;
    bool right = scene_force(&scene, context, &task->variants[0]) && scene_runs_right(&scene);
    scene_close(&scene);
    GPU(MemFree, far);
    return right;
}

void groups_reach_inputs_beyond_32_bits(void **state)
{
    run_experts(state, 300, 3, reaches_far_inputs);
}

enum { TALL_ROWS = 65537, TALL_COLUMNS = 32768, TALL_DEPTH = 16, TALL_GROUPS = 3, MODULUS = 251 };

static const int32_t tall_counts[TALL_GROUPS] = {32768, 1, 32768};

/* Row i of A starts with i % MODULUS, and each line of B with 1, or with 2 in the middle group. */
static void write_tall_inputs(const struct arena *arena, CUdeviceptr memory)
{
    unsigned char *inputs = host_allocate((int64_t)arena->output, 1);
    memcpy(inputs + arena->regions[PART_COUNTS].start, tall_counts, sizeof tall_counts);
    uint16_t *a = (uint16_t *)(inputs + arena->regions[PART_A].start);
    uint16_t *b = (uint16_t *)(inputs + arena->regions[PART_B].start);
    for (int64_t i = 0; i < TALL_ROWS; i++)
        a[i * TALL_DEPTH] = code_nearest(JIT_F16, (double)(i % MODULUS));
    for (int64_t i = 0; i < (int64_t)TALL_GROUPS * TALL_COLUMNS; i++)
        b[i * TALL_DEPTH] = code_nearest(JIT_F16, 1 + (i / TALL_COLUMNS == 1));
    GPU(MemcpyHtoD, memory, inputs, arena->output);
    GPU(MemsetD8Async, memory + arena->output, POISON_BYTE, arena->bytes - arena->output, NULL);
    GPU(StreamSynchronize, NULL);
    free(inputs);
}

static bool row_is_all(CUdeviceptr d, int row, double expected)
{
    static uint16_t seen[TALL_COLUMNS];
    GPU(MemcpyDtoH, seen, d + row * sizeof seen, sizeof seen);
    int wrong = 0;
    for (int i = 0; i < TALL_COLUMNS; i++)
        wrong += code_value(JIT_F16, seen[i]) != expected;
    if (wrong)
        print_error("WRONG: %s\n    %d elements of row %d are not %g; the first of the row is %g\n",
                    gpu_watched(), wrong, row, expected, code_value(JIT_F16, seen[0]));
    return wrong == 0;
}

static bool reaches_its_last_row(const struct task *task, void *context)
{
    static const int rows_and_values[][2] = {{0, 0},       {32767, 137}, {32768, 276},
                                             {32769, 139}, {65535, 24},  {65536, 25}};
    struct arena arena = spec_arena(task->call);
    CUdeviceptr memory = allocate_much(arena.bytes);
    write_tall_inputs(&arena, memory);
    /* With no image, it can only be forced and queued. */
    struct scene scene = {.request = spec_request(task->call, memory)};
    bool right = scene_force(&scene, context, &task->variants[0]) && scene_queue(&scene);
    for (int i = 0; i < COUNT_OF(rows_and_values) && right; i++)
        right = row_is_all(memory + arena.regions[PART_D].start, rows_and_values[i][0],
                           rows_and_values[i][1]);
    GPU(MemFree, memory);
    return right;
}

void groups_reach_an_output_of_4_gib(void **state)
{
    struct spec spec = spec_grouped(
        spec_of(JIT_F16, JIT_F16, JIT_F16, TALL_ROWS, TALL_COLUMNS, TALL_DEPTH), TALL_GROUPS);
    run_specs(state, &spec, 1, agenda_add_favourite, reaches_its_last_row);
}
