#include "judge.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/element.h"
#include "support/gpu.h"

enum { SHOWN = 3, COORDINATES = AXES + 1 };

struct judge {
    const struct image *image;
    const unsigned char *origin; /* of the outputs in the image */
    unsigned char *unclaimed;    /* the outputs, with each row poisoned again once it is judged */
    struct findings findings;
    int64_t lowest[COORDINATES], highest[COORDINATES]; /* of the wrong elements */
    int64_t wrong_rows, computed_rows, unwritten, not_finite;
};

__attribute__((format(printf, 2, 3))) static void say(struct judge *self, const char *format, ...)
{
    size_t used = strlen(self->findings.text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->findings.text + used, sizeof self->findings.text - used, format, arguments);
    va_end(arguments);
}

/* Counts the fault, and begins a line for it if it is among the first. */
static bool report(struct judge *self, enum fault fault, struct position at)
{
    bool shown = self->findings.counts[fault]++ < SHOWN;
    if (shown)
        say(self, "    batch %" PRId64 " head %" PRId64 " row %" PRId64, at.batch, at.head, at.row);
    return shown;
}

static unsigned char *row_seen(const struct judge *self, enum operand operand, struct position at)
{
    return self->unclaimed + (row_at(&self->image->arena.args, operand, at) - self->origin);
}

static void note_wrong(struct judge *self, struct position at, int64_t column, uint64_t bits,
                       double value)
{
    const int64_t coordinates[COORDINATES] = {at.batch, at.head, at.row, column};
    bool first = self->findings.counts[FAULT_ELEMENT] == 0;
    for (int i = 0; i < COORDINATES; i++) {
        self->lowest[i] = first ? coordinates[i] : min64(self->lowest[i], coordinates[i]);
        self->highest[i] = max64(self->highest[i], coordinates[i]);
    }
    self->unwritten += bits == UINT16_MAX;
    self->not_finite += bits != UINT16_MAX && !isfinite(value);
}

static void judge_row(struct judge *self, const struct true_row *row)
{
    const struct spec *spec = &self->image->spec;
    const unsigned char *seen = row_seen(self, OPERAND_OUT, row->at);
    int64_t before = self->findings.counts[FAULT_ELEMENT];
    double squares = 0;
    for (int64_t column = 0; column < spec->dim; column++) {
        uint64_t bits = element_load(seen + column * sizeof(uint16_t), sizeof(uint16_t));
        double value = element_decode(spec->dtype, bits);
        double exact = row->values ? row->values[column] : value;
        double limit = row->values ? row->values[spec->dim + column] : 0;
        squares += (value - exact) * (value - exact);
        if (fabs(value - exact) <= limit)
            continue;
        note_wrong(self, row->at, column, bits, value);
        if (report(self, FAULT_ELEMENT, row->at))
            say(self, " column %" PRId64 " is %g, not %g within %.2g\n", column, value,
                row->values ? exact : NAN, limit);
    }
    self->computed_rows += row->values != NULL;
    if (self->findings.counts[FAULT_ELEMENT] > before)
        self->wrong_rows++;
    else if (sqrt(squares) > row->norm_limit && report(self, FAULT_NORM, row->at))
        say(self, " has an error of norm %.3g, over %.3g\n", sqrt(squares), row->norm_limit);
}

static void judge_lse(struct judge *self, const struct true_row *row)
{
    double value =
        element_decode(JIT_F32, element_load(row_seen(self, OPERAND_LSE, row->at), sizeof(float)));
    bool right = row->values ? value == row->lse || fabs(value - row->lse) <= row->lse_limit
                             : value < INFINITY;
    if (!right && report(self, FAULT_LSE, row->at))
        say(self, " has lse %.8g, not %.8g within %.2g\n", value, row->values ? row->lse : NAN,
            row->lse_limit);
}

static void find_strays(struct judge *self, size_t bytes)
{
    const jit_attention_args *args = &self->image->arena.args;
    for (size_t i = 0, last = 0, runs = 0; i < bytes; i++) {
        if (self->unclaimed[i] == POISON_BYTE)
            continue;
        bool follows = self->findings.counts[FAULT_STRAY]++ > 0 && i - last <= sizeof(float);
        last = i;
        if (follows || runs++ >= SHOWN)
            continue;
        const unsigned char *at = self->origin + i;
        bool in_lse = args->lse.data && at >= (const unsigned char *)args->lse.data;
        enum operand operand = in_lse ? OPERAND_LSE : OPERAND_OUT;
        say(self, "    written from %s[%td] on, where no row is\n", operand_name(operand),
            (at - (const unsigned char *)operand_rows(args, operand).data) /
                element_bytes(operand_dtype(args, operand)));
    }
}

static void sum_up(struct judge *self, const struct truth *truth)
{
    static const char *const names[COORDINATES] = {"batches", "heads", "rows", "columns"};
    const int64_t *counts = self->findings.counts;
    say(self,
        "    of %" PRId64 " rows (%" PRId64 " computed): %" PRId64 " with wrong elements, %" PRId64
        " more over the norm, %" PRId64 " with a wrong lse; %" PRId64 " stray bytes\n",
        truth->count, self->computed_rows, self->wrong_rows, counts[FAULT_NORM], counts[FAULT_LSE],
        counts[FAULT_STRAY]);
    if (counts[FAULT_ELEMENT] == 0)
        return;
    say(self, "    %" PRId64 " wrong elements (%" PRId64 " unwritten, %" PRId64 " NaN or inf) in",
        counts[FAULT_ELEMENT], self->unwritten, self->not_finite);
    for (int i = 0; i < COORDINATES; i++)
        say(self, " %s %" PRId64 "..%" PRId64, names[i], self->lowest[i], self->highest[i]);
    say(self, "\n");
}

struct findings judge_outputs(const struct image *image, const struct truth *truth,
                              const unsigned char *outputs)
{
    size_t bytes = image->arena.bytes - image->arena.outputs;
    struct judge self = {image, image->memory + image->arena.outputs,
                         memcpy(host_allocate((int64_t)bytes, 1), outputs, bytes)};
    for (int64_t i = 0; i < truth->count; i++) {
        const struct true_row *row = &truth->rows[i];
        bool counts = !image_is_spoiled(image, row->at.batch);
        if (counts)
            judge_row(&self, row);
        memset(row_seen(&self, OPERAND_OUT, row->at), POISON_BYTE,
               image->spec.dim * sizeof(uint16_t));
        if (counts && image->spec.lse)
            judge_lse(&self, row);
        if (image->spec.lse)
            memset(row_seen(&self, OPERAND_LSE, row->at), POISON_BYTE, sizeof(float));
    }
    find_strays(&self, bytes);
    sum_up(&self, truth);
    free(self.unclaimed);
    return self.findings;
}

bool findings_are_clean(const struct findings *findings)
{
    int64_t total = 0;
    for (enum fault fault = 0; fault < FAULTS; fault++)
        total += findings->counts[fault];
    return total == 0;
}
