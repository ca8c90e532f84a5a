/* An explanation for a terminal. */
#ifndef TOOLS_INSPECT_TABLE_H
#define TOOLS_INSPECT_TABLE_H

#include <jansson.h>

void table_print(const json_t *explanation);

#endif
