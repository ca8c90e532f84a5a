#include "tools/cli/unserved.h"

#include <inttypes.h>

#include "tools/cli/output.h"

static const struct {
    const char *key, *cause;
} reasons[UNSERVED_REASONS] = {
    [UNSERVED_TYPE] = {"type", "a type that is not offered"},
    [UNSERVED_EPILOGUE] = {"epilogue", "an epilogue that is not offered"},
    [UNSERVED_SCALING] = {"scaling", "scale factors"},
    [UNSERVED_LAYOUT] = {"layout", "a layout that is not offered"},
    [UNSERVED_OPERATION] = {"operation", "a kind of GEMM that is not offered"},
    [UNSERVED_INVALID] = {"invalid", "arguments that jitgemm refuses"},
    [UNSERVED_INCOMPLETE] = {"incomplete", "a record that is cut off or mixed with another"},
};

void unserved_report(const char *path, const struct shapes_tally *tally,
                     int64_t totals[UNSERVED_REASONS])
{
    if (tally->note[0])
        output_note("%s: %s", path, tally->note);
    for (int i = 0; i < UNSERVED_REASONS; i++) {
        int64_t calls = tally->unserved[i].calls;
        totals[i] += calls;
        if (calls > 0)
            output_note("%s:%" PRId64 ": skipping %" PRId64 " call%s with %s (%s%s)", path,
                        tally->unserved[i].line, calls, calls == 1 ? "" : "s", reasons[i].cause,
                        calls == 1 ? "" : "the first: ", tally->unserved[i].example);
    }
}

json_t *unserved_json(const int64_t totals[UNSERVED_REASONS])
{
    json_t *counts = json_object();
    for (int i = 0; i < UNSERVED_REASONS; i++) {
        if (totals[i] > 0 && json_object_set_new(counts, reasons[i].key, json_integer(totals[i]))) {
            json_decref(counts);
            return NULL;
        }
    }
    return counts;
}
