/* JITGEMM_RECORD. */
#include <sys/stat.h>

#include "host/shapes/shapes.h"
#include "tests/support/device.h"
#include "tests/support/ex_calls.h"
#include "tests/support/layer.h"
#include "tests/support/problems.h"
#include "tests/support/process.h"

enum { RANDOM_CALLS = 300 };

static struct problem met[RANDOM_CALLS];
static int met_count, read_count;

static status expect_next(const struct problem *problem, void *unused)
{
    (void)unused;
    assert_in_range(read_count, 0, met_count - 1);
    assert_that(problem_equal(problem, &met[read_count]), "%s", problem_format(problem).text);
    read_count++;
    return STATUS_OK;
}

TEST(every_kind_of_call_is_written_once_and_read_back_even_if_it_fails)
{
    struct path file = scratch_path("calls");
    const int32_t *rows = device_allocate(sizeof *rows);
    struct random random = {1};
    setenv("JITGEMM_RECORD", file.text, 1);
    device_configure((jit_config){.tune = JIT_TUNE_LOADED});
    for (; met_count < RANDOM_CALLS; met_count++) {
        bool grouped = met_count % 3 == 2;
        jit_gemm_args args =
            met_count % 3 ? random_quantised_call(&random, grouped) : random_ex_call(&random);
        if (args.epilogue && met_count % 2)
            args.epilogue = "acc +\n fmaxf(acc, 0) // \"#\"";
        met[met_count] =
            grouped ? problem_of_grouped_call(&args, rows, NULL) : problem_of_ex_call(&args, NULL);
        for (int again = 0; again < 2; again++)
            assert_int_equal(grouped ? jit_gemm_grouped(&args, rows, NULL)
                                     : jit_gemm_ex(&args, NULL),
                             JIT_ERROR_NOT_CACHED);
    }
    assert_ok(shapes_read(file.text, NULL, expect_next, NULL, NULL));
    assert_int_equal(read_count, met_count);
    char *text = file_read(file.text, NULL);
    int lines = 0;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    free(text);
    assert_int_equal(lines, met_count);
}

/* A column-major call, a batch and a fused call. Returns how many had no record. */
static uint64_t run_program(void *memory)
{
    const jit_gemm_args plain = {
        sizeof plain,
        8,
        24,
        16,
        1,
        JIT_ROW_MAJOR,
        JIT_NO_TRANS,
        JIT_TRANS,
        .a = {memory, 64, 4096, JIT_BF16},
        .b = {memory, 64, 4096, JIT_BF16},
        .d = {(char *)memory + (1 << 19), 64, 4096, JIT_BF16},
        .alpha = 1,
    };
    jit_gemm_args calls[] = {plain, plain, plain};
    calls[0].layout = JIT_COL_MAJOR;
    calls[1].batch = 3;
    calls[2].bias = (jit_input){memory, 0, 0, JIT_BF16, JIT_PER_COLUMN};
    calls[2].activation = JIT_ACTIVATION_GELU;
    calls[2].epilogue = "fminf(acc, s0)";
    jit_counters before = {sizeof before};
    jit_counters after = {sizeof after};
    assert_ok(jit_read_counters(&before));
    for (int i = 0; i < COUNT_OF(calls); i++)
        assert_ok(jit_gemm_ex(&calls[i], NULL));
    assert_ok(jit_read_counters(&after));
    assert_ok(jit_release());
    return after.misses - before.misses;
}

TEST(a_program_that_was_recorded_and_warmed_has_no_miss)
{
    struct path file = scratch_path("calls");
    char *memory = device_allocate(1 << 20);
    setenv("JITGEMM_RECORD", file.text, 1);
    setenv("JITGEMM_TUNE", "estimate", 1);
    assert_int_equal(run_program(memory), 3);
    struct outcome warming =
        RUN(with_fake_driver, "JITGEMM_TUNE=measure", JITGEMM_COMMAND, "warmup", file.text);
    assert_succeeded(warming);
    setenv("JITGEMM_TUNE", "cached", 1);
    assert_int_equal(run_program(memory), 0);
}

TEST(many_processes_append_whole_lines)
{
    struct path file = scratch_path("calls");
    setenv("JITGEMM_RECORD", file.text, 1);
    RUN(with_fake_driver, "JITGEMM_TUNE=loaded", "sh", "-c",
        "for m in $(seq 16); do \"$0\" $m 64 64 & done; wait", GEMM_CLIENT);
    char *text = file_read(file.text, NULL);
    for (int m = 1; m <= 16; m++) {
        char line[64];
        snprintf(line, sizeof line, "gemm:m=%d,n=64,k=64,dtype=bf16,trans=nt\n", m);
        assert_contains(text, line);
    }
    free(text);
}

static void count_trouble(jit_event event, const char *message, void *count)
{
    *(int *)count += event == JIT_EVENT_CACHE && strstr(message, "JITGEMM_RECORD");
}

TEST(a_file_that_cannot_be_written_is_logged_and_neither_fails_nor_holds_up_the_call)
{
    static int count;
    struct path paths[] = {scratch_path("missing/calls"), scratch_path("pipe"), {"/dev/full"}};
    struct gemm_call call = call_layer(64, 64, 64);
    assert_int_equal(mkfifo(paths[1].text, 0600), 0);
    device_configure(
        (jit_config){.tune = JIT_TUNE_ESTIMATE, .log = count_trouble, .log_user = &count});
    for (int i = 0; i < COUNT_OF(paths); i++, call.m--) {
        setenv("JITGEMM_RECORD", paths[i].text, 1);
        assert_ok(call_gemm(&call, NULL));
        assert_int_equal(count, i + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(every_kind_of_call_is_written_once_and_read_back_even_if_it_fails),
        compiling_test(a_program_that_was_recorded_and_warmed_has_no_miss),
        compiling_test(many_processes_append_whole_lines),
        compiling_test(
            a_file_that_cannot_be_written_is_logged_and_neither_fails_nor_holds_up_the_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
