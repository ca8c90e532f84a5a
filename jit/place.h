/* The directories that make up the cache, and whose files in them are believed. A cubin is code
 * that will run, so each folder and file is judged by its descriptor, once it is open. */
#ifndef JIT_PLACE_H
#define JIT_PLACE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "jit/status.h"

struct place {
    char path[PATH_MAX];
    int folder;   /* a descriptor */
    uid_t owner;  /* believed here, besides this process's user and root */
    bool exposed; /* others can add names to the top folder, so its links are not followed */
    bool own;     /* new entries go here. The other places are only read */
};

/* Where new entries go: JITGEMM_CACHE_DIR, else $XDG_CACHE_HOME/jitgemm, else ~/.cache/jitgemm; or
 * this user's subfolder of that, if it is shared. Creates nothing. */
status place_own_path(char path[PATH_MAX]);

/* Opens that place, for the caller to close. On failure errno says why. */
bool place_open_own(bool create, struct place *place);
void place_close(struct place *place);

/* Returns true to end the search. */
typedef bool place_visitor(const struct place *place, void *user);

/* The places that exist: our own, then those of JITGEMM_CACHE_LAYERS. Says whether one ended it. */
bool places_visit(place_visitor *visit, void *user);

/* The same without JITGEMM_CACHE_LAYERS. */
bool places_visit_directory(place_visitor *visit, void *user);

/* Names the first layer that is not there. A search passes over such a one in silence. */
status places_check_layers(void);

/* Why a folder or file in the place is not believed, or NULL if it is. */
const char *place_distrust(const struct place *place, const struct stat *about);

/* The same as a yes or no, with a refusal logged. */
bool place_believes(const struct place *place, const char *name, const struct stat *about);

enum place_access {
    PLACE_READ,
    PLACE_CHANGE, /* follows no link below the top */
    PLACE_CREATE, /* also makes what is missing, and mends the modes of what is ours */
};

/* Opens the folder that holds `name`, which ends at its last slash, through believed folders only.
 * Returns a descriptor, or -1 with errno set. */
int place_enter(const struct place *place, const char *name, enum place_access access);

/* The flags for opening a folder at that depth, the top's children being at 0. */
int place_folder_flags(const struct place *place, int depth, enum place_access access);

#endif
