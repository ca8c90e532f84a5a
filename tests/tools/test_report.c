/* bench's reports and chart, from scores that are made up: no peer runs without a GPU. */
#include <jansson.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/problems.h"
#include "tests/support/scratch.h"
#include "tools/cli/chart.h"
#include "tools/cli/report.h"

static const struct target gpu = {.gpu = "Some GPU"};

/* NaN for a problem that every peer declined. */
static struct score score_of(const char *problem, double us, double peer_us)
{
    struct score score = score_blank(&(struct job){.problem = problem_from(problem), .group = "g"});
    score.check = CHECK_OK;
    score.us = us;
    score.peer_us[0] = peer_us;
    score.ratio = peer_us / us;
    return score;
}

/* The text lasts until the next call. */
static const char *contents(struct path path)
{
    static char *text;
    free(text);
    text = file_read(path.text, NULL);
    return text;
}

static const char *printed(const struct report *report, const struct scores *scores)
{
    struct path path = scratch_path("report");
    FILE *file = fopen(path.text, "we");
    assert_present(file);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    if (report->begin)
        report->begin(scores);
    for (int i = 0; report->row && i < scores->count; i++)
        report->row(scores, i);
    status outcome = report->end(scores);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    fclose(file);
    assert_ok(outcome);
    return contents(path);
}

static const char *drawn(const struct scores *scores)
{
    assert_ok(chart_save(scores, scratch_path("chart.svg").text));
    return contents(scratch_path("chart.svg"));
}

TEST(summaries_sum_the_times_and_leave_out_a_problem_with_no_peer)
{
    struct score items[] = {score_of("1x1x1", 1, 8), score_of("2x2x2", 777, NAN),
                            score_of("3x3x3", 24, 12)};
    struct scores scores = {.target = &gpu, .items = items, .count = COUNT_OF(items)};

    const char *text = printed(&report_table, &scores);
    assert_contains(text, "777.00            -            -       -");
    assert_contains(text,
                    "shapes    mean   worst  summed\ng             2   2.000   0.500   0.800\n");

    text = printed(&report_csv, &scores);
    assert_contains(text, ",777,,,,");
    assert_contains(text, "\ng,mean,,,,2,,,,,\ng,worst,,,,0.5,,,,,\ng,summed,,,,0.8,,,,,\n");

    json_t *all = json_loads(printed(&report_json, &scores), 0, NULL);
    int count = 0;
    double summed = 0;
    assert_int_equal(
        json_unpack(all, "{s{s{si sF}}}", "groups", "g", "count", &count, "summed", &summed), 0);
    assert_int_equal(count, 2);
    assert_near(summed, 0.8, 1e-6);
    json_decref(all);

    assert_lacks(drawn(&scores), "m=2,");
}

TEST(an_epilogue_stays_text_in_every_format)
{
    struct score item =
        score_of("m=1,n=1,k=1,epilogue='min(acc, 1) /* \"</title>\" & \xff\n */'", 1, 2);
    struct scores scores = {.target = &gpu, .items = &item, .count = 1};
    struct problem_text label = problem_format(&item.job.problem);
    assert_contains(printed(&report_table, &scores), label.text);
    assert_contains(drawn(&scores), "\\\"&#60;/title&#62;\\\" &#38; \\xff\\n */\": 2.000</title>");

    json_t *all = json_loads(printed(&report_json, &scores), 0, NULL);
    const char *problem = NULL;
    assert_int_equal(json_unpack(all, "{s[{ss}]}", "results", "problem", &problem), 0);
    struct problem read_back = problem_from(problem);
    assert_true(problem_equal(&read_back, &item.job.problem));
    json_decref(all);

    assert_contains(printed(&report_csv, &scores),
                    "\ng,\"gemm:m=1,n=1,k=1,dtype=bf16,trans=nt,epilogue="
                    "\"\"min(acc, 1) /* \\\"\"</title>\\\"\" & \\xff\\n */\"\"\",1,2,");
}

static struct score attention_score(const char *problem, const char *group, double us,
                                    double peer_us)
{
    struct score score = score_of(problem, us, peer_us);
    snprintf(score.job.group, sizeof score.job.group, "%s", group);
    for (int i = 0; i < PEER_COUNT; i++)
        score.peer_us[i] = peers[i].operation == score.job.problem.operation ? peer_us : NAN;
    score_rate(&score);
    return score;
}

TEST(a_run_has_the_columns_of_its_operations_and_rates_where_no_peer_ran)
{
    /* 4 * 1000 * 1000 * dim flops, and 8 * 1000 * dim bytes. */
    struct score items[] = {
        attention_score("attention:q_len=1000,kv_len=1000,dim=128", "prefill", 8, 10),
        attention_score("attention:q_len=1000,kv_len=1000,dim=512", "wide", 8, NAN),
        score_of("1x1x1", 1, 8)};
    score_rate(&items[2]);
    struct scores scores = {.target = &gpu, .items = items, .count = 2};

    const char *text = printed(&report_table, &scores);
    assert_contains(text, "jitgemm us     cuDNN us  TFLOP/s     GB/s   ratio");
    assert_contains(text, "8.00            -    256.0      512       -");
    assert_contains(text, "summed  TFLOP/s\nprefill       1   1.250   1.250   1.250     64.0\n"
                          "wide          0       -       -       -    256.0\n"
                          "overall       1   1.250   1.250   1.250    128.0\n");
    text = printed(&report_csv, &scores);
    assert_contains(text, "group,problem,us,cudnn_us,tflops,gb_per_second,ratio,");
    assert_contains(text, "\nwide,mean,,,256,,,,,,,\noverall,mean,,,128,,1.25,,,,,\n");
    assert_contains(drawn(&scores), "Speed over cuDNN, one bar");

    json_t *all = json_loads(printed(&report_json, &scores), 0, NULL);
    double peer_us = 0;
    double tflops = 0;
    assert_int_equal(json_unpack(all, "{s[{sF sn}] s{s{sF sn}}}", "results", "cudnn_us", &peer_us,
                                 "cublas_us", "groups", "wide", "tflops", &tflops, "mean"),
                     0);
    assert_near(peer_us, 10, 1e-6);
    assert_near(tflops, 256, 1e-6);
    json_decref(all);

    scores.count = 3;
    assert_contains(printed(&report_csv, &scores), ",us,cublas_us,cublaslt_us,cudnn_us,tflops,");
    scores = (struct scores){.target = &gpu, .items = &items[2], .count = 1};
    assert_contains(printed(&report_csv, &scores), ",us,cublas_us,cublaslt_us,ratio,");
    assert_lacks(printed(&report_table, &scores), "TFLOP/s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(summaries_sum_the_times_and_leave_out_a_problem_with_no_peer),
        scratch_test(an_epilogue_stays_text_in_every_format),
        scratch_test(a_run_has_the_columns_of_its_operations_and_rates_where_no_peer_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
