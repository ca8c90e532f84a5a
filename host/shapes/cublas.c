/* An argument's line does not name its thread. So a record stays open until the next computation's
 * header, and one that by then has an argument twice, or lacks one, is not trusted. */
#include "host/shapes/cublas.h"

#include <assert.h>
#include <string.h>
#include <strings.h>

#include "host/shapes/call.h"
#include "jit/numbers.h"

const char cublas_mark[] = "I! cuBLAS (v";

/* Those of A, B and C follow each other. */
enum argument {
    ARG_HANDLE,
    ARG_TRANS,
    ARG_SIZE = ARG_TRANS + 2,
    ARG_DATA = ARG_SIZE + 3,
    ARG_LD = ARG_DATA + 3,
    ARG_TYPE = ARG_LD + 3,
    ARG_STRIDE = ARG_TYPE + 3,
    ARG_BATCH = ARG_STRIDE + 3,
    ARG_COMPUTE,
};

static const char *const argument_names[] = {
    "handle", "transa",  "transb",  "m",       "n",          "k",          "A",
    "B",      "C",       "lda",     "ldb",     "ldc",        "Atype",      "Btype",
    "Ctype",  "strideA", "strideB", "strideC", "batchCount", "computeType"};
static_assert(COUNT_OF(argument_names) == CUBLAS_ARGUMENTS && ARG_COMPUTE + 1 == CUBLAS_ARGUMENTS,
              "a name for each argument");

static bool is_strided(const struct cublas_record *record)
{
    return strstr(record->function, "StridedBatched") != NULL;
}

static bool takes(const struct cublas_record *record, int argument)
{
    if (argument == ARG_COMPUTE)
        return record->function[0] == 'G';
    if (argument >= ARG_STRIDE)
        return is_strided(record);
    return argument >= ARG_TYPE ? strstr(record->function, "Ex") != NULL : argument != ARG_HANDLE;
}

static bool is_whole(const struct cublas_record *record)
{
    for (int i = 0; i < CUBLAS_ARGUMENTS; i++)
        if (!record->values[i][0] && takes(record, i))
            return false;
    return true;
}

static bool read_number(const struct cublas_record *record, int argument, int64_t *number)
{
    const char *text = record->values[argument];
    return !takes(record, argument) || (call_number(&text, number) && !*text);
}

static bool read_transpose(const char *value, jit_transpose *transpose)
{
    *transpose = strcmp(value, "CUBLAS_OP_N") == 0 ? JIT_NO_TRANS : JIT_TRANS;
    return *transpose == JIT_NO_TRANS || strcmp(value, "CUBLAS_OP_T") == 0 ||
           strcmp(value, "CUBLAS_OP_C") == 0;
}

static bool read_sizes(const struct cublas_record *record, jit_gemm_args *args)
{
    int64_t *sizes[] = {&args->m, &args->n, &args->k};
    jit_input *matrices[] = {&args->a, &args->b, &args->c};
    for (int i = 0; i < COUNT_OF(matrices); i++) {
        matrices[i]->data = call_address(record->values[ARG_DATA + i]);
        if (!read_number(record, ARG_SIZE + i, sizes[i]) ||
            !read_number(record, ARG_LD + i, &matrices[i]->ld) ||
            !read_number(record, ARG_STRIDE + i, &matrices[i]->stride))
            return false;
    }
    return read_number(record, ARG_BATCH, &args->batch) &&
           read_transpose(record->values[ARG_TRANS], &args->trans_a) &&
           read_transpose(record->values[ARG_TRANS + 1], &args->trans_b);
}

/* Returns the name of a type that is not offered, or NULL. */
static const char *read_types(const struct cublas_record *record, jit_gemm_args *args)
{
    const char letter = record->function[0];
    const char *named = letter == 'H' ? "R_16F" : letter == 'D' ? "R_64F" : "R_32F";
    jit_input *matrices[] = {&args->a, &args->b, &args->c};
    for (int i = 0; i < COUNT_OF(matrices); i++) {
        const char *type = takes(record, ARG_TYPE) ? record->values[ARG_TYPE + i] : named;
        if (!call_type(type, &matrices[i]->dtype))
            return type;
    }
    const char *compute = record->values[ARG_COMPUTE];
    if (args->a.dtype == JIT_F32 &&
        (call_allows_tf32(compute) || (record->tf32_mode && !strstr(compute, "PEDANTIC"))))
        args->math = JIT_MATH_TF32;
    return NULL;
}

static int find_device_handle(const struct cublas_log *log, const void *handle)
{
    for (int i = 0; i < log->device_handle_count; i++)
        if (log->device_handles[i] == handle)
            return i;
    return -1;
}

static void set_pointer_mode(struct cublas_log *log, bool on_device)
{
    int index = find_device_handle(log, log->handle);
    if (index >= 0)
        log->device_handles[index] = log->device_handles[--log->device_handle_count];
    if (on_device && log->device_handle_count < CUBLAS_HANDLES)
        log->device_handles[log->device_handle_count++] = log->handle;
}

static status add_record(struct reader *reader, const struct cublas_record *record)
{
    char function[CUBLAS_WORD_SIZE + sizeof "cublas"];
    snprintf(function, sizeof function, "cublas%s", record->function);
    if (strchr("CZ", record->function[0]))
        return reader_unserved(reader, UNSERVED_TYPE, function);
    if (!strchr("GHSD", record->function[0]) ||
        (strstr(record->function, "Batched") && !is_strided(record)))
        return reader_unserved(reader, UNSERVED_OPERATION, function);

    jit_gemm_args args = call_blank();
    if (record->mixed || !record->has_trailer || !read_sizes(record, &args))
        return reader_unserved(reader, UNSERVED_INCOMPLETE, function);
    const char *strange_type = read_types(record, &args);
    if (strange_type)
        return reader_unserved(reader, UNSERVED_TYPE, strange_type);
    args.d = (jit_output){(void *)args.c.data, args.c.ld, args.c.stride, args.c.dtype};
    if (!record->device_scalars)
        return call_add_without_beta(reader, args);
    args.device_alpha = args.device_beta = call_some_address;
    return call_add(reader, &args);
}

status cublas_finish(struct reader *reader, struct cublas_log *log)
{
    if (!log->record.function[0])
        return STATUS_OK;
    int64_t line = reader->line;
    reader->line = log->record.line;
    TRY(add_record(reader, &log->record));
    reader->line = line;
    log->record.function[0] = '\0';
    return STATUS_OK;
}

/* These have no argument of a GEMM's but the handle, so another thread's may fall within one. */
static bool is_housekeeping(const char *function)
{
    return (strncmp(function, "Set", 3) == 0 || strncmp(function, "Get", 3) == 0 ||
            strstr(function, "Create") || strstr(function, "Destroy")) &&
           !strstr(function, "Matrix") && !strstr(function, "Vector");
}

static status read_header(struct reader *reader, struct cublas_log *log, char *text)
{
    static const char before_name[] = "cublasStatus_t cublas";
    char *function = strstr(text, before_name);
    if (!function)
        return STATUS_OK;
    function += strlen(before_name);
    function[strcspn(function, "(")] = '\0';
    log->has_header = true;
    log->destroying = strstr(function, "Destroy") != NULL;
    if (is_housekeeping(function))
        return STATUS_OK;
    TRY(cublas_finish(reader, log));
    if (strcasestr(function, "gemm")) {
        log->record = (struct cublas_record){.line = reader->line};
        snprintf(log->record.function, sizeof log->record.function, "%s", function);
    }
    return STATUS_OK;
}

/* A writer that was cut short leaves no line end, so a line can have several. */
static status read_headers(struct reader *reader, struct cublas_log *log, char *header)
{
    while (header) {
        char *next = strstr(header + 1, cublas_mark);
        if (next)
            *next = '\0';
        TRY(read_header(reader, log, header + 1));
        header = next;
    }
    return STATUS_OK;
}

static void keep_argument(struct cublas_record *record, const char *name, const char *value)
{
    for (int i = 0; i < CUBLAS_ARGUMENTS; i++) {
        if (strcasecmp(name, argument_names[i]) != 0)
            continue;
        if (record->values[i][0])
            record->mixed |= i != ARG_HANDLE;
        else
            snprintf(record->values[i], CUBLAS_WORD_SIZE, "%s", value);
        return;
    }
}

/* `name: type=...; val=VALUE`, where VALUE is `12`, `WORD(3)` or `POINTER (IN HEX:0x0x7f00)`. */
static void read_argument(struct cublas_log *log, char *name)
{
    char *value = strstr(name, "val=");
    if (!value)
        return;
    char *address = strstr(value, "HEX:");
    value = (address ? address : value) + strlen("val=");
    value[strcspn(value, "() ")] = '\0';
    name[strcspn(name, ":")] = '\0';
    if (strcmp(name, argument_names[ARG_HANDLE]) == 0) {
        log->handle = call_address(value);
        if (log->destroying)
            set_pointer_mode(log, false);
        if (!log->record.values[ARG_HANDLE][0])
            log->record.device_scalars = find_device_handle(log, log->handle) >= 0;
    } else if (strstr(value, "CUBLAS_POINTER_MODE_")) {
        set_pointer_mode(log, strstr(value, "DEVICE") != NULL);
    }
    if (log->record.function[0])
        keep_argument(&log->record, name, value);
}

/* The math mode is the handle's, so another thread's trailer serves only for want of its own. */
static void read_trailer(struct cublas_record *record, const char *text)
{
    if (!record->function[0] || record->has_own_trailer || !is_whole(record))
        return;
    const char *handle = strstr(text, "HEX:");
    record->has_own_trailer =
        handle && call_address(handle + strlen("HEX:")) == call_address(record->values[ARG_HANDLE]);
    if (record->has_own_trailer || !record->has_trailer)
        record->tf32_mode = strstr(text, "TENSOR_OP_MATH") != NULL;
    record->has_trailer = true;
}

status cublas_read_line(struct reader *reader, struct cublas_log *log, struct line line)
{
    char *header = strstr(line_string(line), cublas_mark);
    if (header)
        return read_headers(reader, log, header);
    char *text = strstr(line.text, "i!");
    if (!text)
        return STATUS_OK;
    text += strlen("i!");
    if (!log->has_header && strstr(text, " ldc:"))
        return reader_unserved(reader, UNSERVED_INCOMPLETE, "the log starts within a call");
    if (!strstr(text, "Process="))
        read_argument(log, text + strspn(text, " \t"));
    else if (line.ended || strstr(text, "_MATH"))
        read_trailer(&log->record, text);
    return STATUS_OK;
}
