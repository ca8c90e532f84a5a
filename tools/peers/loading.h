/* Opens the peers' libraries. */
#ifndef TOOLS_PEERS_LOADING_H
#define TOOLS_PEERS_LOADING_H

#include "tools/peers/peers.h"

/* On the loader's path, or else in the toolkit that we were built against. NULL if in neither. */
void *loading_search(const char *stem, int major);

/* `member` is a pointer to a function. */
status loading_symbol(void *handle, const char *name, void *member);

/* These fill in one member each. The version is from the function `stem`GetProperty. */
status loading_path(void *handle, struct peer_library *library);
status loading_version(void *handle, const char *stem, struct peer_library *library);

#endif
