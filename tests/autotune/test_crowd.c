/* Many processes on one cache, some of them killed. This process forks them, so it never opens the
 * driver; it does load NVRTC, so that they need not. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "autotune/record.h"
#include "autotune/trial.h"
#include "jit/build.h"
#include "jit/entry.h"
#include "jit/eviction.h"
#include "jit/store.h"
#include "jitgemm.h"
#include "tests/support/process.h"
#include "tests/support/toy.h"

enum { CROWD = 16, CODES = 2, SIZE = 1000, WRONG = 99, PATIENCE_SECONDS = 300 };

/* Each code's cubin, compiled with no cache in the way. */
static struct digest expected[CODES];

static struct recipe recipe_of(int code)
{
    struct target target;
    struct problem problem = toy_problem(SIZE);
    struct variant variant = toy_variant(code);
    assert_ok(target_from_arch("sm_90", &target));
    return variant_recipe(&variant, &problem, &target);
}

static struct digest digest_of_code(int code)
{
    struct recipe recipe = recipe_of(code);
    const struct binary *binary = NULL;
    assert_ok(build_one(&recipe, &binary));
    return digest_of(binary->cubin, binary->cubin_size);
}

static int open_crowd(void **state)
{
    scratch_open(state);
    scratch_block_cache();
    for (int code = 0; code < CODES; code++)
        expected[code] = digest_of_code(code);
    binary_release_all();
    return setenv("JITGEMM_CACHE_DIR", scratch_path("cache").text, 1);
}

#define crowd_test(test) cmocka_unit_test_setup_teardown(test, open_crowd, scratch_close)

/* The child exits with what `work` returns. A failed assertion aborts it. */
static pid_t spawn(int (*work)(int seat), int seat)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(PATIENCE_SECONDS);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    struct path cache = scratch_path("cache");
    setenv("TMPDIR", scratch_path("").text, 1);
    toy_open(NULL);
    setenv("JITGEMM_CACHE_DIR", cache.text, 1);
    toy.code_count = CODES;
    _exit(work(seat));
}

static int exit_code_of(pid_t child)
{
    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_that(WIFEXITED(ending), "a worker ended with signal %d", WTERMSIG(ending));
    assert_int_not_equal(WEXITSTATUS(ending), WRONG);
    return WEXITSTATUS(ending);
}

static void kill_worker(pid_t child)
{
    int ending = 0;
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_that(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL, "a worker failed: %#x", ending);
}

static void assert_cache_is_sound(void)
{
    struct outcome outcome = RUN(with_no_driver, JITGEMM_COMMAND, "cache", "verify");
    assert_that(outcome.exit_code == 0, "%s", outcome.out);
}

/* The code that runs, if its cubin is the right one. */
static int plan_size(int64_t size)
{
    int code = toy_plan(size, (struct request){0}).code;
    bool right = code >= 0 && strcmp(digest_of_code(code).hex, expected[code].hex) == 0;
    return right && fake_take_misuses() == 0 ? code : WRONG;
}

/* Neighbours disagree on which code is the faster, as noise makes real ones. */
static int plan_with_noise(int seat)
{
    toy.codes[seat % CODES].ns = 50e3;
    return plan_size(SIZE);
}

/* Each must return 0. */
static void run_crowd(int (*work)(int seat))
{
    pid_t workers[CROWD];
    for (int seat = 0; seat < CROWD; seat++)
        workers[seat] = spawn(work, seat);
    for (int seat = 0; seat < CROWD; seat++)
        assert_int_equal(exit_code_of(workers[seat]), 0);
}

enum { ROUNDS = 50 };

/* In memory that the processes share. */
static struct {
    pthread_barrier_t gate;
    int codes[ROUNDS][CROWD];
} * rounds;

/* Each round has a bucket with no record. Compiles are slow, so only the first has no cubins. */
static int plan_each_round(int seat)
{
    toy.codes[seat % CODES].ns = 50e3;
    int64_t size = SIZE;
    for (int round = 0; round < ROUNDS; round++, size = size_bucket(size) + 1) {
        pthread_barrier_wait(&rounds->gate);
        rounds->codes[round][seat] = plan_size(size);
        assert_ok(jit_release());
    }
    return 0;
}

TEST(case_1_and_case_38_workers_released_together_settle_on_one_record)
{
    rounds = mmap(NULL, sizeof *rounds, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(rounds != MAP_FAILED);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    assert_int_equal(pthread_barrier_init(&rounds->gate, &shared, CROWD), 0);
    run_crowd(plan_each_round);
    for (int round = 0; round < ROUNDS; round++) {
        assert_int_not_equal(rounds->codes[round][0], WRONG);
        for (int seat = 1; seat < CROWD; seat++)
            assert_int_equal(rounds->codes[round][seat], rounds->codes[round][0]);
    }
    assert_int_equal(scratch_count(".tmp"), 0);
    assert_int_equal(scratch_count(".cubin"), CODES + 1 + TRIAL_RECIPES);
    assert_int_equal(scratch_count(".json"), ROUNDS);
    assert_cache_is_sound();
    int first = rounds->codes[0][0];
    assert_int_equal(exit_code_of(spawn(plan_with_noise, first + 1)), first);
    munmap(rounds, sizeof *rounds);
}

TEST(case_4_a_killed_or_stopped_compiler_holds_nobody_up)
{
    enum { MID_COMPILE_US = 20000 };
    pid_t killed = spawn(plan_with_noise, 0);
    pid_t stopped = spawn(plan_with_noise, 0);
    usleep(MID_COMPILE_US);
    kill(stopped, SIGSTOP);
    kill(killed, SIGKILL);
    waitpid(killed, NULL, 0);
    int code = exit_code_of(spawn(plan_with_noise, 1));
    kill(stopped, SIGCONT);
    assert_int_equal(exit_code_of(stopped), code);
    assert_cache_is_sound();
}

/* So that kills land inside writes, which are otherwise brief beside the compiles. */
static void rewrite(const char *name)
{
    enum { REWRITES = 20 };
    size_t size = 0;
    char *data = store_read(name, &size);
    for (int i = 0; data && i < REWRITES; i++)
        store_write(name, data, size);
    free(data);
}

static int work_until_killed(int seat)
{
    enum { SIZES = 40 };
    const struct compiler *compiler = NULL;
    struct recipe recipe = recipe_of(0);
    struct digest digest = recipe_digest(&recipe);
    assert_ok(compiler_load(&compiler));
    for (int turn = seat;; turn++) {
        struct problem problem = toy_problem(16LL << turn % SIZES);
        if (plan_size(problem.values[0]) != 0)
            return WRONG;
        rewrite(entry_name(&digest, compiler->version).text);
        rewrite(record_name(&problem, &device_context()->target).text);
        if (turn % SIZES == 0 && setenv("JITGEMM_CACHE_LIMIT", "12K", 1) == 0)
            eviction_sweep();
        unsetenv("JITGEMM_CACHE_LIMIT");
        assert_ok(jit_release());
    }
}

static int plan_once(int seat)
{
    return plan_size(16LL << seat);
}

TEST(sixteen_workers_and_200_kills_leave_no_wrong_result_and_no_damage)
{
    enum { KILLS = 200, LONGEST_PAUSE_US = 30000 };
    pid_t workers[CROWD];
    unsigned seed = 1;
    for (int seat = 0; seat < CROWD; seat++)
        workers[seat] = spawn(work_until_killed, seat);
    for (int kills = 0; kills < KILLS; kills++) {
        usleep((useconds_t)rand_r(&seed) % LONGEST_PAUSE_US);
        /* However slow the machine, most kills are to meet workers that have begun to write. */
        for (int waits = 0; kills == KILLS / 4 && scratch_count(".json") == 0; waits++)
            assert_that(usleep(10000) == 0 && waits < 100 * PATIENCE_SECONDS, "no record came");
        int seat = rand_r(&seed) % CROWD;
        kill_worker(workers[seat]);
        workers[seat] = spawn(work_until_killed, kills);
    }
    for (int seat = 0; seat < CROWD; seat++)
        kill_worker(workers[seat]);
    print_message("%d records, and %d drafts of killed writers\n", scratch_count(".json"),
                  scratch_count(".tmp"));
    assert_cache_is_sound();
    run_crowd(plan_once);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        crowd_test(case_1_and_case_38_workers_released_together_settle_on_one_record),
        crowd_test(case_4_a_killed_or_stopped_compiler_holds_nobody_up),
        crowd_test(sixteen_workers_and_200_kills_leave_no_wrong_result_and_no_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
