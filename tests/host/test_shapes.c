/* What all shape files share: encodings, limits and recognition. Also lists of problems. */
#include <sys/resource.h>

#include "host/shapes/lines.h"
#include "tests/support/listing.h"

#define FIRST "gemm:m=1,n=64,k=512,dtype=bf16,trans=nt\n"
#define SECOND "gemm:m=2,n=64,k=512,dtype=f16,trans=nn,beta=1\n"
#define BOTH_LISTED "1x64x512,dtype=bf16,trans=nt\n2x64x512,dtype=f16,trans=nn,beta=1\n"

static FILE *create(void)
{
    FILE *file = fopen(scratch_path("input").text, "we");
    assert_present(file);
    return file;
}

static status read_created(FILE *file)
{
    assert_int_equal(fclose(file), 0);
    return listing_read(scratch_path("input").text, NULL);
}

static long peak_kib(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

/* It comes first, so that no other test has raised the peak. */
TEST(a_long_log_takes_no_more_memory_than_a_short_one)
{
    enum { MIB = 1 << 20, LOG_MIB = 64, ALLOWED_MIB = 32 };
    size_t size = 0;
    char *log = file_read(DATA_FOLDER "/cublas.log", &size);
    FILE *file = create();
    for (size_t written = 0; written < (size_t)LOG_MIB * MIB; written += size)
        fputs(log, file);
    free(log);
    fputs("[2026-01-01 00:00:00][cublasLt][1][Trace][cublasLtMatmul] A=0X", file);
    long before = peak_kib();
    assert_ok(read_created(file));
    assert_true(peak_kib() - before < ALLOWED_MIB * 1024L);
    assert_int_equal(listing.count, 5);
    assert_unserved(UNSERVED_INCOMPLETE, 1);
}

TEST(a_list_gives_each_problem_once)
{
    assert_ok(listing_read_text("# ours\n\n" FIRST SECOND FIRST "1x64x512", NULL));
    assert_string_equal(listing.text, BOTH_LISTED);
    assert_unserved(UNSERVED_INCOMPLETE, 0);
    assert_ok(listing_read_text("gemm:m=1,n=2,k=3\nm=1..16,n=2,k=3", NULL));
    assert_int_equal(listing.count, 3);
    assert_refused(listing_read_text(FIRST "gemm:m=1,n=2\n" SECOND, NULL), STATUS_INVALID,
                   "input:2: k is missing");
}

TEST(a_torn_line_of_a_recording_is_counted_and_gives_no_other_shape)
{
    static const char torn[] = "gemm:m=3,n=64,k=512,dtype=f16,trans=nn";
    for (int length = 1; length < (int)strlen(torn); length++) {
        char text[256];
        snprintf(text, sizeof text, FIRST SECOND "%.*s", length, torn);
        assert_ok(listing_read_text(text, NULL));
        assert_string_equal(listing.text, BOTH_LISTED);
        assert_unserved(UNSERVED_INCOMPLETE, 1);

        snprintf(text, sizeof text, FIRST "%.*s" SECOND, length, torn);
        assert_ok(listing_read_text(text, NULL));
        assert_string_equal(listing.text, BOTH_LISTED);
        assert_unserved(UNSERVED_INCOMPLETE, 1);
    }
}

static void put_unit(FILE *file, int unit, bool big_endian)
{
    fputc(big_endian ? unit >> 8 : unit & 0xff, file);
    fputc(big_endian ? unit & 0xff : unit >> 8, file);
}

TEST(utf16_is_read_in_either_byte_order_and_across_chunks)
{
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        FILE *file = create();
        put_unit(file, 0xfeff, big_endian);
        /* A title of surrogate pairs, one of which straddles each chunk's end. */
        for (int i = 0; i < 20000; i++) {
            put_unit(file, 0xd83d, big_endian);
            put_unit(file, 0xde00, big_endian);
        }
        for (const char *at = "\r\nM\tN\tK\r\n1\t64\t512\r\n"; *at; at++)
            put_unit(file, *at, big_endian);
        assert_ok(read_created(file));
        assert_string_equal(listing.text, "1x64x512,dtype=bf16,trans=nt\n");
    }
}

TEST(lines_are_counted_right_far_into_a_file)
{
    FILE *file = create();
    fputs("m,n,k\r\n", file);
    for (int i = 0; i < 30000; i++)
        fputs("1,2,3\r\n", file);
    fputs("1,2,x\r\n", file);
    assert_refused(read_created(file), STATUS_INVALID, "input:30002: k must be");
    assert_int_equal(listing.count, 1);
}

TEST(a_line_that_is_too_long_and_an_endless_file_are_refused)
{
    FILE *file = create();
    fprintf(file, FIRST "%*s\n", LONGEST_LINE, "8x8x8");
    assert_ok(read_created(file));
    assert_int_equal(listing.count, 2);
    file = create();
    fprintf(file, FIRST "%*s\n", LONGEST_LINE + 1, "8x8x8");
    assert_refused(read_created(file), STATUS_INVALID, "input:2: the line is longer than 1 MiB");
    assert_refused(listing_read("/dev/zero", NULL), STATUS_INVALID, "binary");
}

TEST(too_many_distinct_problems_are_refused)
{
    FILE *file = create();
    for (int k = 1; k < 200; k++)
        fprintf(file, "gemm:m=1..4096,n=1..4096,k=%d\n", k);
    assert_refused(read_created(file), STATUS_INVALID, "input:161: that makes more than 100000");
}

static status refuse(const struct problem *problem, void *user)
{
    (void)problem, (void)user;
    return FAIL(STATUS_NOT_CACHED, "not wanted");
}

TEST(a_visitors_failure_ends_the_reading_and_names_the_line)
{
    assert_refused(shapes_read(DATA_FOLDER "/cublaslt.log", NULL, refuse, NULL, NULL),
                   STATUS_NOT_CACHED, "cublaslt.log:1: not wanted");
    assert_ok(listing_read(DATA_FOLDER "/tunableop_untuned0.csv", NULL));
    assert_contains(failure_text(), "not wanted");
}

TEST(a_title_or_a_cell_that_resembles_another_format_leaves_a_csv_one)
{
    static const char *const files[] = {"64x64x64\nm,n,k\n1,64,512\n",
                                        "{draft}\ngemm: ours\nm,n,k\n1,64,512\n",
                                        "m,n,k,\"from\nwhere\"\n1,64,512,GemmTunableOp_Half_TN\n"};
    for (int i = 0; i < COUNT_OF(files); i++) {
        assert_ok(listing_read_text(files[i], NULL));
        assert_string_equal(listing.text, "1x64x512,dtype=bf16,trans=nt\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_long_log_takes_no_more_memory_than_a_short_one),
        scratch_test(a_list_gives_each_problem_once),
        scratch_test(a_torn_line_of_a_recording_is_counted_and_gives_no_other_shape),
        scratch_test(utf16_is_read_in_either_byte_order_and_across_chunks),
        scratch_test(lines_are_counted_right_far_into_a_file),
        scratch_test(a_line_that_is_too_long_and_an_endless_file_are_refused),
        scratch_test(too_many_distinct_problems_are_refused),
        scratch_test(a_visitors_failure_ends_the_reading_and_names_the_line),
        scratch_test(a_title_or_a_cell_that_resembles_another_format_leaves_a_csv_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
