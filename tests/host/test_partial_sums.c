/* What the families that pass partial sums through a workspace hand to their kernels. */
#include "jit/counters.h"
#include "kernels_src/gemm/hopper.h"
#include "tests/support/device.h"
#include "tests/support/layer.h"
#include "tests/support/problems.h"

/* One call's kernels. */
static struct seen {
    int kernels;
    unsigned blocks[3]; /* of the first, as are the arguments */
    union {
        struct persistent_arguments persistent;
        struct split_arguments split;
    };
} seen;

static double note_run(const struct fake_run *run)
{
    if (seen.kernels++ == 0) {
        memcpy(seen.blocks, run->blocks, sizeof seen.blocks);
        memcpy(&seen.persistent, run->arguments, run->argument_size);
    }
    return FAKE_KERNEL_NS;
}

static void run(const char *text, const struct gemm_call *call)
{
    struct gemm_operands operands;
    struct problem problem = problem_of_call(call, &operands);
    struct variant variant;
    struct plan plan;
    assert_ok(variant_parse(&gemm_operation, text, &variant));
    assert_ok(plan_force(device_context(), &problem, &variant, &plan));
    seen = (struct seen){0};
    fake_set_kernel(note_run);
    assert_ok(plan_launch(&plan, &operands, NULL));
}

static void set_memory_free(bool is_free)
{
    fake_gpu(0)->memory_bytes = is_free ? (size_t)1 << 40 : 0;
}

/* Some tiles of 128 x 128, with the variants that run them. */
static const struct {
    const char *variant;
    unsigned rows, columns, cluster;
} short_waves[] = {
    {"persistent:pieces=7", 2, 3, 1},
    {"persistent:pieces=3,cluster_m=2", 4, 5, 2},
    {"persistent:pieces=1", 10, 12, 1},
    {"persistent:pieces=2,cluster_n=2,pingpong=1", 15, 20, 2},
};

/* Returns the number of clusters' tiles. */
static unsigned run_short_wave(int index, bool with_memory)
{
    int64_t rows = short_waves[index].rows;
    int64_t columns = short_waves[index].columns;
    set_memory_free(true);
    struct gemm_call call = call_layer(128 * rows, 128 * columns, 16384);
    set_memory_free(with_memory);
    run(short_waves[index].variant, &call);
    assert_int_equal(seen.kernels, 1);
    return (unsigned)(rows * columns) / short_waves[index].cluster;
}

TEST(a_shared_wave_covers_every_tile_and_step_and_its_pieces_fit_the_workspace)
{
    for (int i = 0; i < COUNT_OF(short_waves); i++) {
        unsigned units = run_short_wave(i, true);
        const struct stream_schedule *schedule = &seen.persistent.schedule;
        unsigned owners = schedule->shared_units.value;
        unsigned cluster = short_waves[i].cluster;
        assert_that(schedule->pieces > 0 && owners > 0, "%s shares nothing",
                    short_waves[i].variant);
        assert_int_equal(schedule->whole_units + owners, units);
        assert_int_equal(schedule->pieces % owners, 0);
        assert_int_equal(schedule->owner_steps + schedule->pieces / owners * schedule->piece_steps,
                         seen.persistent.loads.parts.steps);
        assert_int_equal(seen.blocks[0], (schedule->helpers + owners) * cluster);
        assert_int_equal(schedule->whole_units % (schedule->helpers + owners), 0);
        assert_non_null(fake_memory((CUdeviceptr)schedule->workspace,
                                    (size_t)schedule->pieces * cluster * PIECE_BYTES(128, 128)));
    }
}

TEST(with_no_room_for_a_workspace_every_tile_is_whole)
{
    long fallbacks = counter_read(COUNTER_FALLBACKS);
    for (int i = 0; i < COUNT_OF(short_waves); i++) {
        unsigned units = run_short_wave(i, false);
        assert_int_equal(counter_read(COUNTER_FALLBACKS), fallbacks + i + 1);
        assert_int_equal(seen.persistent.schedule.pieces + seen.persistent.schedule.helpers, 0);
        assert_int_equal(seen.persistent.schedule.whole_units, units);
        assert_in_range(seen.blocks[0], 1, units * short_waves[i].cluster);
    }
}

TEST(a_shallow_or_full_last_wave_takes_no_workspace)
{
    const struct gemm_call calls[] = {call_layer(256, 384, 128), call_layer(1408, 1536, 16384)};
    int allocations = fake_live(FAKE_MEMORY);
    for (int i = 0; i < COUNT_OF(calls); i++) {
        run("persistent:pieces=3", &calls[i]);
        assert_int_equal(seen.persistent.schedule.pieces, 0);
    }
    assert_int_equal(fake_live(FAKE_MEMORY), allocations);
}

TEST(groups_become_one_only_while_there_is_no_room_for_a_workspace)
{
    enum { GROUPS = 8 };
    struct gemm_call call = call_layer(64, 64, 65536);
    for (int with_memory = 0; with_memory <= 1; with_memory++) {
        int groups = with_memory ? GROUPS : 1;
        set_memory_free(with_memory);
        run("split:tile_m=64,tile_n=64,split=2,groups=8", &call);
        assert_int_equal(seen.kernels, 1 + with_memory);
        assert_int_equal(seen.blocks[1], groups);
        assert_int_equal(seen.split.partials != NULL, with_memory);
    }
    assert_non_null(fake_memory((CUdeviceptr)seen.split.partials, sizeof(float[GROUPS][64][64])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(a_shared_wave_covers_every_tile_and_step_and_its_pieces_fit_the_workspace),
        compiling_test(with_no_room_for_a_workspace_every_tile_is_whole),
        compiling_test(a_shallow_or_full_last_wave_takes_no_workspace),
        compiling_test(groups_become_one_only_while_there_is_no_room_for_a_workspace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
