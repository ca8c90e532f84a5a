/* Where GEMM's records lie. The names and the document here were written by release 0.1.0. */
#include "autotune/nearest.h"
#include "jit/store.h"
#include "tests/support/device.h"
#include "tests/support/problems.h"

#define FOLDER "cache/records/Fake-GPU-90-132SM/"

/* Saves a record for the problem, as if the plain family had won. */
static void save(const struct problem *problem)
{
    const struct binary binary = {0};
    struct candidate winner = {.variant = variant_default(&gemm_plain), .binary = &binary};
    record_save(&(struct tuning){{problem, &device_context()->target, &winner, 1}});
}

TEST(the_first_releases_problems_keep_their_texts_and_file_names)
{
    static const char *const rows[][2] = {
        {"gemm:m=1,n=64,k=64,dtype=bf16,trans=nt",
         FOLDER "734407091ccae8475e63897b5717a619/1x64x64.json"},
        {"gemm:m=129,n=50257,k=767,dtype=f16,trans=tn",
         FOLDER "9a119c03be8197142b66a29acc7a700f/129x50257x767.json"},
        {"gemm:m=1000,n=1000,k=1000,dtype=tf32,trans=tt,align_c=4",
         FOLDER "47b07313ef454f38e3cd0c066d0baf76/1000x1000x1000.json"},
        {"gemm:m=17,n=33,k=65,dtype=bf16,trans=nt,align_a=128,align_b=8",
         FOLDER "0e3bca06cb7e51ce387dd97d542f1f4e/17x33x65.json"},
        {"gemm:m=2048,n=64,k=256,dtype=f64,trans=tn,beta=1,align_b=16",
         FOLDER "736cc5314016adddcc5fad77d582e1af/2048x64x256.json"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct problem problem = problem_from(rows[i][0]);
        assert_string_equal(problem_format(&problem).text, rows[i][0]);
        save(&problem);
        assert_that(file_exists(scratch_path(rows[i][1]).text), "%s has moved", rows[i][0]);
    }
}

TEST(the_first_releases_record_serves_its_call)
{
    static const char document[] =
        "{\"format\":1,\"gpu\":\"Fake GPU 90\",\"arch\":\"sm_90a\",\"problem\":\"gemm:m=300,"
        "n=4096,k=512,dtype=f32,trans=nn,beta=1\",\"winner\":\"plain:tile_m=64,tile_n=64\","
        "\"recipe\":\"ef7614f73b32f6c4ba53f81334b01805\",\"compiler\":\"13.0.88\","
        "\"exhaustive\":false,\"provisional\":false,"
        "\"candidates\":[{\"variant\":\"plain:tile_m=64,tile_n=64\",\"model_ns\":66259,"
        "\"ns\":142857,\"round\":\"final\",\"screen_ns\":150000},{\"variant\":\"plain:tile_m=32,"
        "tile_n=32\",\"model_ns\":75991,\"ns\":142857,\"round\":\"final\",\"screen_ns\":150000},"
        "{\"variant\":\"plain:tile_m=128,tile_n=64\",\"model_ns\":79235,\"ns\":142857,"
        "\"round\":\"final\",\"screen_ns\":150000},{\"variant\":\"plain:tile_m=16,tile_n=64\","
        "\"model_ns\":86128,\"ns\":150000,\"round\":\"semifinal\",\"screen_ns\":150000}],"
        "\"checksum\":\"093f47892af9aeb79d85829f6311c9f6\"}";
    assert_true(
        store_write("records/Fake-GPU-90-132SM/49e4397e5c0e89fd326ea387f55e79f1/300x4096x512.json",
                    document, strlen(document)));
    const struct gemm_call call = {
        JIT_ROW_MAJOR, JIT_NO_TRANS,
        JIT_NO_TRANS,  300,
        4096,          512,
        JIT_F32,       {(void *)256, (void *)256, (void *)256, 512, 4096, 4096, 1, 1},
    };
    struct problem problem = problem_of_call(&call, NULL);
    struct record record;
    struct variant winner;
    assert_true(record_read(&problem, &device_context()->target, &record));
    assert_true(problem_equal(&record.problem, &problem));
    assert_ok(variant_parse(&gemm_operation, "plain:tile_m=64,tile_n=64", &winner));
    assert_true(variant_equal(&record.winner, &winner));
}

/* The batch of the record that serves this one; 0 if none does. */
static int64_t serving_batch(int batch)
{
    struct problem problem = problem_from("64x64x64");
    struct gemm g = gemm_of(&problem);
    struct record record;
    g.batch = batch;
    problem = gemm_problem(&g);
    return record_find_serving(&problem, &device_context()->target, false, false, &record)
               ? gemm_of(&record.problem).batch
               : 0;
}

TEST(near_batches_share_a_record_but_not_with_a_batch_of_one)
{
    static const char *const tuned[] = {"m=64,n=64,k=64,batch=2", "m=60,n=64,k=64,batch=70",
                                        "m=64,n=64,k=64,batch=96"};
    for (int i = 0; i < COUNT_OF(tuned); i++) {
        struct problem problem = problem_from(tuned[i]);
        save(&problem);
    }
    assert_int_equal(scratch_count("/64x64x64x96.json"), 1);
    assert_int_equal(serving_batch(1), 0);
    assert_int_equal(serving_batch(65), 70);
    assert_int_equal(serving_batch(90), 96);
    assert_int_equal(serving_batch(97), 0);
}

static bool is_served(const char *text)
{
    struct problem problem = problem_from(text);
    struct record record;
    return record_find_serving(&problem, &device_context()->target, false, false, &record);
}

TEST(a_quantised_record_is_lent_across_sizes_and_alignments_but_not_kinds)
{
    static const char *const tuned[] = {"m=64,n=64,k=63,dtype=e4m3,scale_a=row",
                                        "m=64,n=64,k=64,dtype=int4,batch=8,grouped=1"};
    for (int i = 0; i < COUNT_OF(tuned); i++) {
        struct problem problem = problem_from(tuned[i]);
        save(&problem);
    }
    assert_true(is_served("m=60,n=64,k=64,dtype=e4m3,scale_a=row"));
    assert_false(is_served("m=60,n=64,k=63,dtype=e4m3,scale_a=tensor"));
    assert_false(is_served("m=60,n=64,k=63,dtype=e4m3,scale_a=row,fast_sums=1"));
    assert_false(is_served("m=60,n=64,k=63,dtype=e4m3,scale_a=row,dtype_b=e5m2"));
    assert_true(is_served("m=60,n=64,k=63,dtype=int4,batch=7,grouped=1,pack_group=256"));
    assert_false(is_served("m=60,n=64,k=64,dtype=int4,batch=8,grouped=1,pack_group=64"));
    assert_false(is_served("m=60,n=64,k=64,dtype=int4,batch=8,broadcast=a"));
}

TEST(a_texts_record_is_filed_by_its_characters)
{
    static const char key[] =
        "gemm:m=64,n=64,k=64,align_a=128,align_b=128,align_c=128,epilogue=\"acc /* \\xff */\"";
    struct problem problem = problem_from(key);
    struct record record;
    assert_string_equal(problem_bucket(&problem).hex, digest_of(key, strlen(key)).hex);
    save(&problem);
    assert_true(record_read(&problem, &device_context()->target, &record));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        device_test(the_first_releases_problems_keep_their_texts_and_file_names),
        device_test(the_first_releases_record_serves_its_call),
        device_test(near_batches_share_a_record_but_not_with_a_batch_of_one),
        device_test(a_quantised_record_is_lent_across_sizes_and_alignments_but_not_kinds),
        device_test(a_texts_record_is_filed_by_its_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
