#include "tools/cli/probe_report.h"

#include <math.h>
#include <stdio.h>

#include "tools/cli/output.h"
#include "tools/cli/planning.h"

static const struct {
    const char *unit;
    double scale; /* readings to one of the unit */
    const char *cycle_unit, *cycle_key;
} quantities[] = {
    [QUANTITY_BYTES] = {"GB/s", 1, "B/SM", "per_sm_cycle"},
    [QUANTITY_FLOPS] = {"TFLOP/s", 1e3, "FLOP/SM", "per_sm_cycle"},
    [QUANTITY_OPERATIONS] = {"G/s", 1, "/SM", "per_sm_cycle"},
    [QUANTITY_LATENCY] = {"ns", 1, "cycles", "cycles"},
    [QUANTITY_DELAY] = {"us", 1e3},
};

static double value_of(const struct probe_row *row)
{
    return row->reading.value / quantities[row->measurement->quantity].scale;
}

static bool has_cycles(const struct probe_row *row)
{
    return !row->absence && row->reading.ghz > 0;
}

/* A latency in cycles, or a rate for each cycle of each SM. */
static double in_cycles(const struct probe_row *row, const struct target *target)
{
    if (row->measurement->quantity == QUANTITY_LATENCY)
        return row->reading.value * row->reading.ghz;
    return row->reading.value / row->reading.ghz / target->sm_count;
}

/* At least three digits. */
static void print_figure(double value, const char *unit)
{
    int decimals = (value < 100) + (value < 10) + (value < 1) + (value < 0.1);
    printf(" %7.*f %-7s", decimals, value, unit);
}

static void print_row(const struct probe_row *row, const struct target *target)
{
    const struct measurement *measurement = row->measurement;
    const char *unit = quantities[measurement->quantity].unit;
    printf("%-23s", measurement->name);
    if (!target) {
        printf("  %-7s  %s\n", unit, measurement->summary);
        return;
    }
    if (row->absence)
        printf(" %15s", row->absence);
    else
        print_figure(value_of(row), unit);
    if (has_cycles(row)) {
        print_figure(in_cycles(row, target), quantities[measurement->quantity].cycle_unit);
        printf(" %4.0f", row->reading.ghz * 1e3);
    } else {
        printf(" %15s %4s", "", "");
    }
    printf("  %s\n", measurement->summary);
}

static json_t *row_json(const struct probe_row *row, const struct target *target)
{
    const struct measurement *measurement = row->measurement;
    const char *name = measurement->name;
    const char *unit = quantities[measurement->quantity].unit;
    if (!target)
        return json_pack("{ss ss ss}", "name", name, "what", measurement->summary, "unit", unit);
    if (!has_cycles(row))
        return json_pack("{ss ss ss so ss*}", "name", name, "what", measurement->summary, "unit",
                         unit, "value", output_number(row->absence ? NAN : value_of(row)), "absent",
                         row->absence);
    return json_pack(
        "{ss ss ss so so so}", "name", name, "what", measurement->summary, "unit", unit, "value",
        output_number(value_of(row)), quantities[measurement->quantity].cycle_key,
        output_number(in_cycles(row, target)), "clock_mhz", output_number(row->reading.ghz * 1e3));
}

struct probe_sheet probe_sheet_open(const struct target *target, bool json)
{
    if (target && !json) {
        printf("%s: %d SMs, %.4g MiB of L2\n", planning_gpu_title(target).text, target->sm_count,
               (double)target->l2_bytes / (1 << 20));
        printf("%-23s %15s %15s %4s\n", "", "measured    ", "by the cycle  ", "MHz");
    }
    return (struct probe_sheet){target, json, json ? json_array() : NULL};
}

status probe_sheet_add(struct probe_sheet *sheet, const struct probe_row *row)
{
    if (sheet->json)
        return json_array_append_new(sheet->rows, row_json(row, sheet->target)) == 0
                   ? STATUS_OK
                   : FAIL_MEMORY();
    print_row(row, sheet->target);
    return output_flush();
}

status probe_sheet_close(struct probe_sheet *sheet, status outcome)
{
    const struct target *target = sheet->target;
    if (outcome == STATUS_OK && sheet->json)
        outcome = output_json(target ? json_pack("{ss ss? si sO}", "gpu", target->gpu, "runs_as",
                                                 planning_runs_as(target), "sms", target->sm_count,
                                                 "results", sheet->rows)
                                     : json_pack("{sO}", "results", sheet->rows));
    json_decref(sheet->rows);
    return outcome;
}
