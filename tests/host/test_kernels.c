/* The real NVRTC compiles every family for its targets, and the driver double launches the result.
 * No compile is given an include path. */
#include "tests/support/kernels.h"
#include "tests/support/problems.h"

/* The family's candidate that lies this share of the way down the model's ranking. */
static bool pick(const struct problem *problem, const struct family *family, double share,
                 struct variant *variant)
{
    struct candidates candidates;
    assert_ok(candidates_rank(problem, &device_context()->target, &candidates));
    int count = 0;
    for (int i = 0; i < candidates.count; i++)
        if (!family || candidates.items[i].variant.family == family)
            candidates.items[count++] = candidates.items[i];
    if (count > 0)
        *variant = candidates.items[(int)(share * (count - 1))].variant;
    candidates_free(&candidates);
    return count > 0;
}

static const char *exercise_favourite(const char *text, const struct family *family)
{
    struct problem problem = problem_from(text);
    struct variant variant = {0};
    const struct binary *binary = NULL;
    assert_that(pick(&problem, family, 0, &variant), "the family declines %s", text);
    const char *ptx = kernels_exercise(&problem, &variant, &binary);
    /* A ping-pong kernel spills a little, outside its main loop. */
    int allowed = strstr(variant_format(&variant).text, "pingpong=1") ? 48 : 0;
    assert_that(binary->spill_bytes <= allowed, "%s spills %d bytes for %s",
                variant_format(&variant).text, binary->spill_bytes, text);
    return ptx;
}

TEST(case_27_kernels_include_only_each_other)
{
    static const char directive[] = "#include ";
    for (const struct source *source = embedded_sources; source->name; source++) {
        for (const char *at = source->text; (at = strstr(at, directive));) {
            at += strlen(directive);
            assert_that(*at == '"', "%s includes %.20s", source->name, at);
        }
    }
}

TEST(the_plain_family_serves_every_type_on_every_architecture)
{
    static const int capabilities[] = {75, 80, 86, 89, 90, 100, 120};
    static const char *const types[] = {"f32", "tf32", "f16", "bf16", "f64"};
    static const char *const transposes[] = {"nn", "nt", "tn", "tt"};
    for (int gpu = 0; gpu < COUNT_OF(capabilities); gpu++) {
        if (!kernels_use_gpu(capabilities[gpu]))
            continue;
        for (int type = 0; type < COUNT_OF(types); type++) {
            char text[PROBLEM_TEXT_SIZE];
            snprintf(text, sizeof text, "m=65,n=67,k=63,dtype=%s,trans=%s", types[type],
                     transposes[(gpu + type) % COUNT_OF(transposes)]);
            exercise_favourite(text, &gemm_plain);
        }
        device_assert_tidy();
    }
}

TEST(the_models_first_choices_for_hopper_do_not_spill)
{
    static const char *const problems[] = {
        "4096x4096x4096",
        "m=8192,n=8192,k=8192,dtype=f16,trans=nn",
        "m=4096,n=14336,k=8192,trans=tn,beta=1",
        "m=2048,n=2048,k=2048,trans=tt",
        "300x4096x4096",
        "1x4096x4096",
        "32x28672x8192",
        "128x128x128",
        "64x64x65536",
        "m=2048,n=2048,k=2048,dtype=f32",
        "m=2048,n=2048,k=2048,dtype=f64",
        "m=4096,n=4096,k=4096,dtype=tf32",
        "m=4096,n=4096,k=4096,dtype=tf32x3",
        "m=1024,n=50257,k=768,trans=nn",
        "m=8192,n=3072,k=768,bias=column,activation=gelu_tanh",
    };
    for (int i = 0; i < COUNT_OF(problems); i++)
        assert_contains(exercise_favourite(problems[i], NULL), ".target sm_90a");
}

TEST(a_spread_of_each_familys_candidates_compiles_cleanly)
{
    static const char *const problems[] = {
        "m=2048,n=2048,k=2048,dtype=f16,trans=nn",
        "m=1000,n=3000,k=512,trans=tn,beta=1",
        "m=520,n=264,k=8192,dtype=f16,trans=tt",
        "m=16,n=4096,k=4096,beta=1",
        "m=120,n=200,k=256,dtype=f16",
        "m=1023,n=1025,k=1027",
        "m=512,n=512,k=128,batch=24,out=f32,bias=column,activation=gelu",
        "m=2048,n=2048,k=1024,dtype=tf32,trans=nn",
        "m=1000,n=3000,k=512,dtype=f32,trans=tn",
        "m=2,n=4096,k=4096,dtype=f64,trans=nn",
        "m=300,n=1000,k=1024,dtype=e5m2,scale_a=128x128,scale_b=1x128",
        "m=24,n=1000,k=1024,dtype=f16,dtype_b=mxfp4",
        "m=2000,n=512,k=1024,batch=8,grouped=1,trans=nn",
    };
    for (int i = 0; i < gemm_operation.family_count; i++) {
        const struct family *family = gemm_operation.families[i];
        struct random random = {(uint64_t)i};
        int exercised = 0;
        for (int j = 0; j < COUNT_OF(problems); j++) {
            struct problem problem = problem_from(problems[j]);
            struct variant variant;
            const struct binary *binary = NULL;
            if (!pick(&problem, family, (double)random_between(&random, 0, 100) / 100, &variant))
                continue;
            kernels_exercise(&problem, &variant, &binary);
            exercised++;
        }
        assert_that(exercised > 0, "%s declines every problem here", family->name);
    }
}

/* The left operand goes through registers, and that does not suit every height of tile. */
TEST(each_height_that_is_offered_for_tf32_across_k_compiles)
{
    struct problem problem = problem_from("m=6144,n=6144,k=256,dtype=tf32,trans=tt");
    for (int i = 0; i < 8; i++) {
        char text[VARIANT_TEXT_SIZE];
        snprintf(text, sizeof text, "persistent:tile_m=%d,tile_n=64,tile_k=32,pingpong=%d",
                 64 + i / 2 * 64, i % 2);
        struct variant variant;
        const struct binary *binary = NULL;
        assert_ok(variant_parse(&gemm_operation, text, &variant));
        if (!variant_objection(&variant, &problem, &device_context()->target))
            kernels_exercise(&problem, &variant, &binary);
    }
}

TEST(a_large_product_on_hopper_uses_its_own_instructions)
{
    const char *ptx = exercise_favourite("4096x4096x4096", NULL);
    assert_contains(ptx, "wgmma.mma_async");
    assert_contains(ptx, ".f32.bf16.bf16");
    assert_contains(ptx, "cp.async.bulk.tensor");
    assert_contains(ptx, ".multicast::cluster");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        kernel_test(case_27_kernels_include_only_each_other),
        kernel_test(the_plain_family_serves_every_type_on_every_architecture),
        kernel_test(the_models_first_choices_for_hopper_do_not_spill),
        kernel_test(a_spread_of_each_familys_candidates_compiles_cleanly),
        kernel_test(each_height_that_is_offered_for_tf32_across_k_compiles),
        kernel_test(a_large_product_on_hopper_uses_its_own_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
