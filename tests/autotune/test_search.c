/* The budgeted search, on spaces whose every variant was timed on an H100. Each file of data has
 * the screen_ns of `jitgemm tune --json --budget 4096` for a step of the tutorial. */
#include "autotune/search.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum { MOST_ROWS = 2048, MOST_VALUES = 8, SEEDS = 50 };

static struct space {
    struct knob knobs[VARIANT_KNOBS];
    int values[VARIANT_KNOBS][MOST_VALUES];
    struct variant rows[MOST_ROWS];
    double ns[MOST_ROWS];
    double best_ns;
    int count;
    int stride; /* only every so many rows are offered, as in a sample */
} space;

static int row_of(const struct variant *variant)
{
    int row = 0;
    while (row < space.count && !variant_equal(&space.rows[row], variant))
        row++;
    return row;
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    (void)problem, (void)target;
    return row_of(variant) < space.count ? NULL : "it was not recorded";
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    (void)problem, (void)target, (void)variant;
    return 1;
}

static struct family recorded = {"recorded", .knobs = space.knobs, .objection = objection,
                                 .cost = cost};
static const struct family *const families[] = {&recorded, NULL};
static const struct operation operation = {.families = families, .family_count = 2};
static const struct problem problem = {&operation};

static void read_row(char *line)
{
    struct variant *row = &space.rows[space.count];
    *row = (struct variant){&recorded};
    for (int i = 0; i < recorded.knob_count; i++, line++) {
        struct knob *knob = &space.knobs[i];
        row->knobs[i] = (int)strtol(line, &line, 10);
        if (knob_place(knob, row->knobs[i]) < 0)
            space.values[i][knob->value_count++] = row->knobs[i];
    }
    space.ns[space.count] = strtod(line, NULL);
    space.best_ns = fmin(space.best_ns, space.ns[space.count++]);
}

static void read_space(const char *name, int stride)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/%s", DATA_FOLDER, name);
    FILE *file = fopen(line, "r");
    assert_present(file);
    assert_present(fgets(line, sizeof line, file));
    memset(&space, 0, sizeof space);
    space.best_ns = INFINITY;
    space.stride = stride;
    recorded.knob_count = 0;
    for (const char *at = line; (at = strchr(at + 1, ',')); recorded.knob_count++)
        space.knobs[recorded.knob_count] =
            (struct knob){.highest = INT_MAX, .values = space.values[recorded.knob_count]};
    while (fgets(line, sizeof line, file))
        read_row(line);
    fclose(file);
}

/* Returns the best time found, over the space's best. Variants that are `too_slow` times that are
 * rejected. */
static double search_space(int budget, int seed, double too_slow)
{
    struct candidates tried = {&problem, .items = calloc(MOST_ROWS, sizeof *tried.items),
                               .capacity = MOST_ROWS};
    assert_present(tried.items);
    for (int row = 0; row < space.count; row += space.stride)
        tried.items[tried.count++] = (struct candidate){space.rows[row]};
    struct search search = search_begin(&tried, budget);
    search.seed[1] = (unsigned short)seed;
    bool met[MOST_ROWS] = {0};
    double best = INFINITY;
    for (int first = 0; first == 0 || first < tried.count;) {
        for (; first < tried.count; first++) {
            int row = row_of(&tried.items[first].variant);
            assert_false(met[row]);
            met[row] = true;
            best = fmin(best, space.ns[row] / space.best_ns);
            tried.items[first].screen_ns =
                space.ns[row] < too_slow * space.best_ns ? space.ns[row] : 0;
        }
        assert_ok(search_extend(&search, &tried));
    }
    assert_int_equal(tried.count, min64(budget, space.count));
    candidates_free(&tried);
    candidates_free(&search.untried);
    return best;
}

static double choose_at_random(int budget, int seed)
{
    struct random random = {(uint64_t)seed};
    double best = INFINITY;
    for (int row = 0; row < space.count; row++) {
        if (random_between(&random, 1, space.count - row) <= budget) {
            best = fmin(best, space.ns[row] / space.best_ns);
            budget--;
        }
    }
    return best;
}

/* Its winners must lose less than half of what random choice's do. */
static void assert_beats_random(int budget, double too_slow)
{
    double searched = 0;
    double random = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        searched += (search_space(budget, seed, too_slow) - 1) / SEEDS;
        random += (choose_at_random(budget, seed) - 1) / SEEDS;
    }
    print_message("%d of %d variants: %.1f%% slower than the best, and by random choice %.1f%%\n",
                  budget, space.count, 100 * searched, 100 * random);
    assert_true(searched < random / 2);
}

TEST(it_beats_random_choice)
{
    read_space("space_tiled.csv", 1);
    assert_beats_random(32, INFINITY);
    assert_beats_random(64, INFINITY);
    read_space("space_tensor_cores.csv", 1);
    assert_beats_random(32, INFINITY);
}

TEST(it_does_so_when_most_variants_are_rejected)
{
    read_space("space_tiled.csv", 1);
    assert_beats_random(64, 1.5);
}

TEST(it_reaches_beyond_a_sample)
{
    read_space("space_tiled.csv", 7);
    assert_beats_random(64, INFINITY);
}

TEST(a_space_within_the_budget_is_tried_whole)
{
    read_space("space_tensor_cores.csv", 1);
    assert_true(search_space(USUAL_BUDGET, 0, INFINITY) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_beats_random_choice),
        cmocka_unit_test(it_does_so_when_most_variants_are_rejected),
        cmocka_unit_test(it_reaches_beyond_a_sample),
        cmocka_unit_test(a_space_within_the_budget_is_tried_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
