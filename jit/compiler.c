#include "jit/compiler.h"

#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jit/counters.h"
#include "jit/nvrtc_library.h"

enum { MOST_HEADERS = 128 };

/* A fork during a compile hangs the child, and an exit can crash, so both wait for this lock.
 * Compiles, and the loading of NVRTC, hold it for reading. */
static pthread_rwlock_t compiling = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static bool exiting;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static status load_status;
static char load_failure[FAILURE_TEXT_SIZE];
static struct nvrtc nvrtc;
static struct compiler loaded;
static _Atomic bool opened;

static void stop_compiles(void)
{
    pthread_rwlock_wrlock(&compiling);
}

static void resume_compiles(void)
{
    pthread_rwlock_unlock(&compiling);
}

/* The child's thread is not the one that locked, so it cannot unlock. */
static void resume_compiles_in_child(void)
{
    compiling = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void end_compiles(void)
{
    stop_compiles();
    exiting = true;
    resume_compiles();
}

/* Exit handlers run last to first, and ours must run before any of NVRTC's: so this is repeated
 * after each step in which NVRTC registers some. */
static status guard_exit(void)
{
    return atexit(end_compiles) == 0 ? STATUS_OK : FAIL_MEMORY();
}

/* glibc's hook behind C++'s thread_local destructors. `library` is any address in this one. */
int at_thread_exit(void (*run)(void *), void *argument,
                   void *library) __asm__("__cxa_thread_atexit_impl");

static void end_compiles_first(void *unused)
{
    (void)unused;
    end_compiles();
}

/* NVRTC also registers handlers in the middle of a load or a compile, and those would run before
 * guard_exit's. The main thread's destructors run before them all, and only when it exits the
 * process. */
__attribute__((constructor)) static void guard_main_thread(void)
{
    if (gettid() == getpid())
        at_thread_exit(end_compiles_first, NULL, &exiting);
}

/* STATUS_COMPILE is for what would happen again. */
static status status_of(nvrtcResult failure)
{
    if (failure == NVRTC_ERROR_OUT_OF_MEMORY)
        return STATUS_NO_MEMORY;
    if (failure == NVRTC_ERROR_PROGRAM_CREATION_FAILURE ||
        failure == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
        return STATUS_NO_COMPILER;
    return STATUS_COMPILE;
}

/* Copies one of a program's results. `size` may be NULL. */
static char *fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                   nvrtcResult (*get)(nvrtcProgram, char *), size_t *size)
{
    size_t bytes = 0;
    if (get_size(program, &bytes) != NVRTC_SUCCESS)
        return NULL;
    char *data = calloc(bytes + 1, 1);
    if (data && bytes > 0 && get(program, data) != NVRTC_SUCCESS) {
        free(data);
        return NULL;
    }
    if (size)
        *size = bytes;
    return data;
}

/* The caller's text, as one more header. */
struct own_header {
    struct source source;
    const char *label; /* NULL if there is none */
};

/* The log's first line that is like `label(3): error: ...`, or NULL. */
static const char *find_error_in(const char *log, const char *label)
{
    size_t length = strlen(label);
    for (const char *line = log; *line;) {
        const char *end = strchrnul(line, '\n');
        const char *error = strstr(line, "error");
        const char *warning = strstr(line, "warning");
        if (strncmp(line, label, length) == 0 && line[length] == '(' && error && error < end &&
            !(warning && warning < error))
            return line;
        line = end + (*end != '\0');
    }
    return NULL;
}

static status collect(nvrtcProgram program, nvrtcResult outcome, const char *name,
                      const char *label, struct compilation *result)
{
    result->log = fetch(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog, NULL);
    const char *mistake =
        outcome != NVRTC_SUCCESS && label && result->log ? find_error_in(result->log, label) : NULL;
    if (mistake)
        return FAIL(STATUS_MISTAKE, "NVRTC %d.%d could not compile the %s: %s", nvrtc.major,
                    nvrtc.minor, label, mistake);
    if (outcome != NVRTC_SUCCESS)
        return FAIL(status_of(outcome), "NVRTC %d.%d could not compile %s (%s): %s", nvrtc.major,
                    nvrtc.minor, name, nvrtc.GetErrorString(outcome),
                    result->log ? result->log : "");
    result->ptx = fetch(program, nvrtc.GetPTXSize, nvrtc.GetPTX, NULL);
    result->cubin = fetch(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, &result->cubin_size);
    return result->log && result->ptx && result->cubin ? STATUS_OK : FAIL_MEMORY();
}

/* Writes the options, at most two, that this version gets beside a recipe's. Returns how many. */
static int version_options(long major, long minor, const char **options)
{
    long version = 1000 * major + 10 * minor;
    int count = 0;
    /* NVRTC's own cache opens the driver, and its hits come without the log that we read. */
    if (version >= 12090)
        options[count++] = "--no-cache";
    /* Leaves out declarations that no kernel here uses, which take time to parse. */
    if (version >= 12040)
        options[count++] = "--minimal";
    return count;
}

/* `options` has room for two more. */
static status compile(const struct source *source, const struct own_header *own,
                      const char **options, int option_count, struct compilation *result)
{
    const char *names[MOST_HEADERS + 1];
    const char *texts[MOST_HEADERS + 1];
    int headers = 0;
    for (; embedded_sources[headers].name && headers < MOST_HEADERS; headers++) {
        names[headers] = embedded_sources[headers].name;
        texts[headers] = embedded_sources[headers].text;
    }
    if (own->label) {
        names[headers] = own->source.name;
        texts[headers++] = own->source.text;
    }

    option_count += version_options(nvrtc.major, nvrtc.minor, options + option_count);

    *result = (struct compilation){0};
    nvrtcProgram program = NULL;
    nvrtcResult outcome =
        nvrtc.CreateProgram(&program, source->text, source->name, headers, texts, names);
    if (outcome != NVRTC_SUCCESS)
        return FAIL(status_of(outcome), "nvrtcCreateProgram failed: %s",
                    nvrtc.GetErrorString(outcome));
    outcome = nvrtc.CompileProgram(program, option_count, options);
    status collected = collect(program, outcome, source->name, own->label, result);
    nvrtc.DestroyProgram(&program);
    if (collected != STATUS_OK)
        compilation_free(result);
    return collected;
}

/* nvrtcVersion lacks the patch level. The comment that opens any PTX has it: "..., V13.0.88". */
static status read_version(void)
{
    const struct source empty = {"version.cu", ""};
    const char *options[3] = {"--gpu-architecture=compute_75"};
    struct compilation probe;
    if (compile(&empty, &(struct own_header){0}, options, 1, &probe) != STATUS_OK)
        return FAIL(STATUS_NO_COMPILER, "%s does not work: %s", loaded.path, failure_text());

    static const char marker[] = ", V";
    const char *version = strstr(probe.ptx, marker);
    if (version) {
        version += strlen(marker);
        snprintf(loaded.version, sizeof loaded.version, "%.*s", (int)strspn(version, "0123456789."),
                 version);
    }
    compilation_free(&probe);
    if (!loaded.version[0])
        return FAIL(STATUS_NO_COMPILER, "%s does not state its version in its PTX", loaded.path);
    return STATUS_OK;
}

/* The lock is held. */
static status open_and_probe(void)
{
    if (exiting)
        return FAIL(STATUS_NO_COMPILER, "the process is exiting");
    TRY(nvrtc_open(&nvrtc, loaded.path));
    opened = true;
    TRY(guard_exit());
    TRY(read_version());
    return guard_exit();
}

static status open_compiler(void)
{
    TRY(guard_exit());
    if (pthread_atfork(stop_compiles, resume_compiles, resume_compiles_in_child) != 0)
        return FAIL_MEMORY();
    pthread_rwlock_rdlock(&compiling);
    status outcome = open_and_probe();
    pthread_rwlock_unlock(&compiling);
    return outcome;
}

static void keep_outcome(status outcome)
{
    load_status = outcome;
    snprintf(load_failure, sizeof load_failure, "%s", failure_text());
}

static void *load(void *unused)
{
    keep_outcome(open_compiler());
    return unused;
}

static void load_on_deep_stack(void)
{
    pthread_t thread;
    status started = compiler_thread_start(&thread, load, NULL);
    if (started == STATUS_OK)
        pthread_join(thread, NULL);
    else
        keep_outcome(started);
}

status compiler_load(const struct compiler **compiler)
{
    pthread_once(&load_once, load_on_deep_stack);
    if (load_status != STATUS_OK)
        return FAIL(load_status, "%s", load_failure);
    if (compiler)
        *compiler = &loaded;
    return STATUS_OK;
}

bool compiler_is_loaded(void)
{
    return opened;
}

bool compiler_knows(int capability)
{
    enum { MOST_ARCHITECTURES = 256 };
    int known[MOST_ARCHITECTURES];
    int count = 0;
    /* If it will not say, a compile will. */
    if (nvrtc.GetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MOST_ARCHITECTURES ||
        nvrtc.GetSupportedArchs(known) != NVRTC_SUCCESS)
        return true;
    for (int i = 0; i < count; i++)
        if (known[i] == capability)
            return true;
    return false;
}

status compiler_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    enum { STACK_BYTES = 16 << 20 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        return FAIL(STATUS_NO_MEMORY, "cannot start a thread to compile on: %s", strerror(error));
    return STATUS_OK;
}

status compiler_run(const struct recipe *recipe, struct compilation *result)
{
    TRY(compiler_load(NULL));
    const struct source *source = source_find(recipe->file);
    if (!source)
        return FAIL(STATUS_COMPILE, "the library holds no kernel source named %s", recipe->file);

    char texts[RECIPE_OPTIONS][RECIPE_OPTION_SIZE];
    const char *options[RECIPE_OPTIONS + 2];
    int count = recipe_options(recipe, texts);
    for (int i = 0; i < count; i++)
        options[i] = texts[i];
    struct own_header own = {0};
    char *framed = NULL;
    if (recipe->frame) {
        framed = recipe_framed_text(recipe);
        if (!framed)
            return FAIL_MEMORY();
        own = (struct own_header){{recipe->frame->header, framed}, recipe->frame->label};
    }

    pthread_rwlock_rdlock(&compiling);
    status outcome = exiting ? FAIL(STATUS_NO_COMPILER, "the process is exiting")
                             : compile(source, &own, options, count, result);
    pthread_rwlock_unlock(&compiling);
    free(framed);
    if (outcome == STATUS_OK)
        counter_add(COUNTER_COMPILED);
    return outcome;
}

void compiler_print_options(const struct recipe *recipe, const char *version, FILE *file)
{
    char texts[RECIPE_OPTIONS][RECIPE_OPTION_SIZE];
    for (int i = 0, count = recipe_options(recipe, texts); i < count; i++)
        fprintf(file, "%s\n", texts[i]);
    const char *added[2];
    char *dot = NULL;
    long major = strtol(version, &dot, 10);
    long minor = *dot ? strtol(dot + 1, NULL, 10) : 0;
    for (int i = 0, count = version_options(major, minor, added); i < count; i++)
        fprintf(file, "%s\n", added[i]);
}

void compilation_free(struct compilation *compilation)
{
    free(compilation->cubin);
    free(compilation->ptx);
    free(compilation->log);
    *compilation = (struct compilation){0};
}
