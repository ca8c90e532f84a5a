#include "autotune/import.h"

#include <errno.h>
#include <string.h>

#include "autotune/record.h"
#include "autotune/record_file.h"
#include "jit/bundle_file.h"
#include "jit/entry.h"
#include "jit/held.h"
#include "jit/native.h"
#include "jit/store.h"

static status check_member(const struct member *member, void *unused)
{
    const char *name = member->name.text;
    enum name_kind kind = name_kind(name);
    store_judge *judge = kind == NAME_CUBIN    ? entry_unpack
                         : kind == NAME_RECORD ? record_file_unpack
                                               : NULL;
    const char *fault = judge ? judge(name, member->data, member->size, unused) : NULL;
    return fault ? FAIL(STATUS_INVALID, "its member '%s' is unsound: %s", name, fault) : STATUS_OK;
}

status import_check(const char *data, size_t size)
{
    return bundle_file_walk(data, size, check_member, NULL);
}

struct merging {
    bool may_hold;
    struct imported *imported;
};

static status cannot_keep(const char *name)
{
    return FAIL(STATUS_INVALID, "cannot keep %s in the cache: %s", name, strerror(errno));
}

static status keep(const struct merging *merging, const struct member *member)
{
    if (store_ensure(member->name.text, member->data, member->size))
        return STATUS_OK;
    if (!merging->may_hold)
        return cannot_keep(member->name.text);
    return held_put(member->name.text, member->data, member->size) ? STATUS_OK : FAIL_MEMORY();
}

/* The pin goes first, so that no sweep meets the cubin without it. */
static status merge_cubin(const struct merging *merging, const struct member *member)
{
    struct compilation parts;
    char arch[ARCH_NAME_SIZE] = "";
    if (!entry_unpack(member->name.text, member->data, member->size, &parts))
        entry_arch(&parts, arch);
    native_mark(arch);
    struct name pin = name_of_pin(member->name.text);
    if (!store_ensure(pin.text, "", 0) && !merging->may_hold)
        return cannot_keep(pin.text);
    merging->imported->cubins++;
    return keep(merging, member);
}

/* Times from two races do not compare. Among equals the bundle's wins, since its code comes too. */
static status merge_record(const struct merging *merging, const struct member *member)
{
    json_t *offered = NULL;
    json_t *present = record_load_named(member->name.text);
    record_file_unpack(member->name.text, member->data, member->size, &offered);
    bool outranked = present && record_file_rank(present) > record_file_rank(offered);
    json_decref(offered);
    json_decref(present);
    ++*(outranked ? &merging->imported->outranked : &merging->imported->records);
    return outranked ? STATUS_OK : keep(merging, member);
}

static status merge_member(const struct member *member, void *merging)
{
    enum name_kind kind = name_kind(member->name.text);
    if (kind == NAME_CUBIN)
        return merge_cubin(merging, member);
    return kind == NAME_RECORD ? merge_record(merging, member) : STATUS_OK;
}

/* In the order of names cubins come before records, so a kill leaves no record without its code. */
status import_merge(const char *data, size_t size, bool may_hold, struct imported *imported)
{
    return bundle_file_walk(data, size, merge_member, &(struct merging){may_hold, imported});
}
