/* An explanation as one HTML file, with no script and nothing to fetch. */
#ifndef TOOLS_INSPECT_PAGE_H
#define TOOLS_INSPECT_PAGE_H

#include "tools/inspect/subject.h"

/* Whether a page could be saved there, asked before a long run. */
status page_check_path(const char *path);

status page_save(const json_t *explanation, const struct subject *subject, const char *path);

#endif
