/* The probe's results, as a table that grows row by row, or as one JSON object. */
#ifndef TOOLS_CLI_PROBE_REPORT_H
#define TOOLS_CLI_PROBE_REPORT_H

#include <jansson.h>

#include "host/probe/measurement.h"

struct probe_row {
    const struct measurement *measurement;
    const char *absence; /* why there is no reading; NULL if there is one */
    struct reading reading;
};

struct probe_sheet {
    const struct target *target; /* NULL for a list, which has no readings */
    bool json;
    json_t *rows;
};

struct probe_sheet probe_sheet_open(const struct target *target, bool json);
status probe_sheet_add(struct probe_sheet *sheet, const struct probe_row *row);

/* Finishes the report if `outcome` is good, and otherwise only frees it and returns that. */
status probe_sheet_close(struct probe_sheet *sheet, status outcome);

#endif
