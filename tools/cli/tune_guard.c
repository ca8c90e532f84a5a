#include "tools/cli/tune_guard.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "autotune/record.h"
#include "autotune/record_file.h"
#include "autotune/watch.h"
#include "jit/counters.h"
#include "jit/held.h"
#include "jit/span.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"

enum { USUAL_PATIENCE = 10, POLL_MICROSECONDS = 10000, POLLS_PER_DRAWING = 10 };

/* By the problem's text. */
static json_t *results;

/* What the parent and its child both see. */
struct board {
    struct watch watch;
    _Atomic int job; /* the first that has no result */
    double started;  /* that job, in its first child */
    long compiled;   /* for it, by children that lived to say so */
    char cause[REJECTION_SIZE];
};

struct guard {
    const struct workload *workload;
    struct request request;
    struct board *board;
    FILE *reports; /* one JSON object for each problem */
};

static void advance(const struct guard *guard, int job)
{
    const struct workload *workload = guard->workload;
    while (job < workload->count && !workload->jobs[job].problem.operation->custom)
        job++;
    watch_clear(&guard->board->watch);
    guard->board->started = span_now();
    guard->board->compiled = 0;
    guard->board->job = job;
}

/* Ends the present job. Takes the reference to `report`, which has the rest. */
static void conclude(const struct guard *guard, status outcome, json_t *report)
{
    const struct board *board = guard->board;
    json_t *common =
        json_pack("{ss si so sf sI}", "problem",
                  problem_format(&guard->workload->jobs[board->job].problem).text, "outcome",
                  outcome, "failure", output_text(failure_text()), "seconds",
                  span_now() - board->started, "compiled", (json_int_t)board->compiled);
    json_object_update(common, report);
    json_dumpfd(common, fileno(guard->reports), JSON_COMPACT);
    json_decref(common);
    json_decref(report);
    advance(guard, board->job + 1);
}

static int count_legal(const struct problem *problem, const struct target *target)
{
    struct candidates candidates;
    if (candidates_rank(problem, target, &candidates) != STATUS_OK)
        return 0;
    struct search search = search_begin(&candidates, 0);
    int count = search.untried.count;
    candidates_free(&search.untried);
    return count;
}

/* The record comes too, because the cache may not have taken it. */
static json_t *describe(const struct problem *problem, const struct target *target,
                        enum origin origin)
{
    return json_pack("{si si ss so?}", "origin", origin, "legal", count_legal(problem, target),
                     "name", record_name(problem, target).text, "record",
                     record_load(problem, target));
}

/* False if the context has not survived. */
static bool do_job(const struct guard *guard)
{
    struct board *board = guard->board;
    const struct problem *problem = &guard->workload->jobs[board->job].problem;
    struct request request = guard->request;
    struct scope scope;
    struct plan plan;
    enum origin origin = ORIGIN_MODEL;
    long compiled = counter_read(COUNTER_COMPILED);
    /* What earlier children took counts too. */
    if (request.seconds > 0)
        request.seconds = fmax(request.seconds - (span_now() - board->started), DBL_MIN);
    status outcome = context_enter(NULL, &scope);
    if (outcome == STATUS_OK)
        outcome = planner_plan(scope.context, problem, &request, &plan, &origin);
    board->compiled += counter_read(COUNTER_COMPILED) - compiled;
    if (board->watch.suspect_count > 0) {
        const char *fault = "an unknown fault";
        CUresult result = cu.CtxSynchronize();
        if (result != CUDA_SUCCESS)
            cu.GetErrorString(result, &fault);
        snprintf(board->cause, sizeof board->cause, "crashed: %s", fault ? fault : "");
        return false;
    }
    conclude(guard, outcome,
             outcome == STATUS_OK ? describe(problem, &scope.context->target, origin) : NULL);
    return true;
}

static _Noreturn void be_child(const struct guard *guard, pid_t parent)
{
    /* A hung kernel must not outlive the command, and what kernels print is no result. */
    bool lives = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
                 dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
    while (lives && guard->board->job < guard->workload->count)
        lives = do_job(guard);
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

static void draw_progress(const struct guard *guard)
{
    int job = guard->board->job;
    int planned = guard->board->watch.planned;
    int done = guard->board->watch.fate_count;
    if (job < guard->workload->count && planned > 0)
        progress_begin(done < planned ? done : planned - 1, planned,
                       basename(problem_format(&guard->workload->jobs[job].problem).text));
}

/* Returns once the child is gone, with the board's cause set if it left a job undone. */
static void await(const struct guard *guard, pid_t child)
{
    struct board *board = guard->board;
    bool hung = false;
    int ending = 0;
    for (int polls = 0; waitpid(child, &ending, WNOHANG) == 0; polls++) {
        if (!hung && watch_is_overdue(&board->watch))
            hung = kill(child, SIGKILL) == 0;
        if (polls % POLLS_PER_DRAWING == 0)
            draw_progress(guard);
        usleep(POLL_MICROSECONDS);
    }
    progress_clear();
    if (hung)
        snprintf(board->cause, sizeof board->cause, "hung: it had not ended after %g s (--timeout)",
                 board->watch.patience);
    else if (!board->cause[0])
        snprintf(board->cause, sizeof board->cause, "crashed the process: %s",
                 WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "it exited");
}

static void hold_inquest(const struct guard *guard)
{
    struct board *board = guard->board;
    struct watch *watch = &board->watch;
    const int suspects = watch->suspect_count;
    const struct variant first = watch->suspects[0];
    status outcome =
        suspects > 0
            ? watch_blame(watch, guard->workload->jobs[board->job].problem.operation, board->cause)
            : FAIL(STATUS_DRIVER, "with no kernel running, tuning %s", board->cause);
    if (outcome != STATUS_OK)
        conclude(guard, outcome, NULL);
    else if (suspects == 1)
        output_note("%s %s. The search goes on", variant_format(&first).text, board->cause);
    else
        output_note("one of %d variants %s. Each is tried alone", suspects, board->cause);
}

static status supervise(const struct guard *guard)
{
    const pid_t parent = getpid();
    /* If this was ignored by whoever started us, waitpid would tell nothing. */
    signal(SIGCHLD, SIG_DFL);
    for (advance(guard, 0); guard->board->job < guard->workload->count;) {
        guard->board->cause[0] = '\0';
        TRY(output_flush());
        pid_t child = fork();
        if (child < 0)
            return FAIL(STATUS_NO_MEMORY, "cannot start a process to tune in: %s", strerror(errno));
        if (child == 0)
            be_child(guard, parent);
        await(guard, child);
        if (guard->board->job < guard->workload->count)
            hold_inquest(guard);
    }
    return STATUS_OK;
}

/* Makes it as if this process had done the work. */
static void adopt(const json_t *report)
{
    for (json_int_t i = json_integer_value(json_object_get(report, "compiled")); i > 0; i--)
        counter_add(COUNTER_COMPILED);
    if (json_integer_value(json_object_get(report, "origin")) != ORIGIN_TUNED)
        return;
    counter_add(COUNTER_TUNED);
    const char *name = json_string_value(json_object_get(report, "name"));
    json_t *record = json_object_get(report, "record");
    json_t *stored = record_load_named(name);
    char *text =
        json_is_object(record) && !json_equal(stored, record) ? record_file_pack(record) : NULL;
    if (text)
        held_put(name, text, strlen(text));
    free(text);
    json_decref(stored);
}

static void collect(FILE *reports)
{
    rewind(reports);
    for (json_t *report; (report = json_loadf(reports, JSON_DISABLE_EOF_CHECK, NULL));) {
        adopt(report);
        const char *problem = json_string_value(json_object_get(report, "problem"));
        if (!json_object_get(results, problem))
            json_object_set(results, problem, report);
        json_decref(report);
    }
}

status guard_tune(const struct workload *workload, const struct request *request, double patience)
{
    bool is_needed = false;
    for (int i = 0; i < workload->count; i++)
        is_needed |= workload->jobs[i].problem.operation->custom != NULL;
    if (!is_needed || !tune_mode_races(request->mode))
        return STATUS_OK;
    results = json_object();
    struct guard guard = {workload, *request};
    guard.board =
        mmap(NULL, sizeof *guard.board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (guard.board == MAP_FAILED)
        return FAIL_MEMORY();
    guard.board->watch.patience = patience > 0 ? patience : USUAL_PATIENCE;
    guard.request.watch = &guard.board->watch;
    guard.reports = fdopen(memfd_create("reports", MFD_CLOEXEC), "r");
    status outcome = guard.reports ? supervise(&guard) : FAIL_MEMORY();
    if (guard.reports) {
        collect(guard.reports);
        fclose(guard.reports);
    }
    munmap(guard.board, sizeof *guard.board);
    return outcome;
}

bool guard_find(const struct problem *problem, struct guarded *guarded)
{
    if (!results || !problem->operation->custom)
        return false;
    *guarded = (struct guarded){STATUS_NO_MEMORY, "the result of its tuning was lost"};
    const json_t *report = json_object_get(results, problem_format(problem).text);
    const json_t *record = json_object_get(report, "record");
    if (report)
        *guarded = (struct guarded){
            .outcome = (status)json_integer_value(json_object_get(report, "outcome")),
            .failure = json_string_value(json_object_get(report, "failure")),
            .origin = (enum origin)json_integer_value(json_object_get(report, "origin")),
            .seconds = json_real_value(json_object_get(report, "seconds")),
            .compiled = (long)json_integer_value(json_object_get(report, "compiled")),
            .legal = (int)json_integer_value(json_object_get(report, "legal")),
            .record = json_is_object(record) ? record : NULL,
        };
    return true;
}
