/* The three forms in which bench prints its scores. */
#ifndef TOOLS_CLI_REPORT_H
#define TOOLS_CLI_REPORT_H

#include "tools/cli/scores.h"

/* `begin` and `row` see every item's job, but only the scores so far. Either may be NULL. */
struct report {
    void (*begin)(const struct scores *scores);
    void (*row)(const struct scores *scores, int index);
    status (*end)(const struct scores *scores);
};

extern const struct report report_table, report_csv, report_json;

#endif
