/* The real NVRTC compiles the probe for every architecture, and the driver double launches it. */
#include "host/probe/bench.h"
#include "jit/build.h"
#include "tests/support/kernels.h"

/* The instruction that each measurement is about. The first match counts. An atomic whose result
 * is unused is `atom` or `red`, as the compiler pleases. */
static const struct {
    const char *names, *instruction;
} subjects[] = {
    {"*.write", "st."},
    {"l1", "ld.global.ca."},
    {"load.width.8", "ld.global.cg.u64"},
    {"load.width.16", "ld.global.cg.v4."},
    {"load", "ld.global.cg.u32"},
    {"memory", "ld.global.cg."},
    {"l2", "ld.global.cg."},
    {"shared.ldmatrix", "ldmatrix."},
    {"shared", "ld.shared."},
    {"banks", "ld.shared.u32"},
    {"cp_async", "cp.async.cg."},
    {"tma", "cp.async.bulk.tensor."},
    {"fma.f32", "fma.rn.f32"},
    {"fma.f64", "fma.rn.f64"},
    {"wgmma.*.fed", ".multicast::cluster"},
    {"*mma.f16", ".f32.f16.f16"},
    {"*mma.bf16", ".f32.bf16.bf16"},
    {"*mma.tf32", ".f32.tf32.tf32"},
    {"wgmma.e4m3", "k32.f32.e4m3.e4m3"},
    {"wgmma.i8", "k32.s32.s8.s8"},
    {"mma.f64", ".f64.f64.f64.f64"},
    {"shuffle", "shfl.sync."},
    {"ex2", "ex2.approx."},
    {"atomic.shared", ".shared.add."},
    {"atomic", ".global.add."},
    {"graph.dependent", "griddepcontrol.wait"},
    {"*", "ret;"},
};

static void check_code(const struct measurement *measurement, const struct target *target)
{
    struct recipe recipe = measurement_recipe(measurement, target);
    const struct binary *binary = NULL;
    assert_ok(build_one(&recipe, &binary));
    assert_int_equal(binary->spill_bytes, 0);
    char *ptx = binary_stored_ptx(binary);
    assert_present(ptx);

    char heading[64];
    snprintf(heading, sizeof heading, ".entry %s(", measurement->kernel);
    char *body = strstr(ptx, heading);
    assert_present(body);
    char *next = strstr(body + 1, ".entry ");
    if (next)
        *next = '\0';
    int subject = 0;
    while (!measurement_matches(measurement, subjects[subject].names))
        subject++;
    assert_that(strstr(body, subjects[subject].instruction) && !strstr(body, "call"),
                "%s for %s lacks %s, or calls a function", measurement->name, target->arch,
                subjects[subject].instruction);
    free(ptx);
}

static int exercise_all(struct context *context)
{
    const struct measurement *all[128];
    assert_in_range(measurement_count, 1, COUNT_OF(all));
    for (int i = 0; i < measurement_count; i++)
        all[i] = &measurements[i];
    assert_ok(measurements_compile(all, measurement_count, &context->target));

    struct bench bench;
    int lacking = 0;
    assert_ok(bench_open(context, &bench));
    for (int i = 0; i < measurement_count; i++) {
        struct reading reading;
        if (measurement_objection(all[i], &context->target)) {
            lacking++;
        } else if (all[i]->file) {
            check_code(all[i], &context->target);
            assert_ok(all[i]->take(&bench, all[i], &reading));
        }
    }
    bench_close(&bench);
    return lacking;
}

TEST(each_architecture_compiles_and_launches_all_that_it_has)
{
    static const struct {
        int capability, lacking;
    } gpus[] = {{75, 20}, {80, 14}, {86, 14}, {89, 14}, {90, 0}, {100, 10}, {120, 10}};
    for (int i = 0; i < COUNT_OF(gpus); i++) {
        if (!kernels_use_gpu(gpus[i].capability))
            continue;
        assert_int_equal(exercise_all(device_context()), gpus[i].lacking);
        device_assert_tidy();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        kernel_test(each_architecture_compiles_and_launches_all_that_it_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
