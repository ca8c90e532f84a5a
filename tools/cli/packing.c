#include "tools/cli/packing.h"

#include <stdlib.h>

#include "autotune/record_file.h"
#include "jit/build.h"
#include "jit/bundle_file.h"
#include "jit/entry.h"
#include "jit/store.h"
#include "tools/cli/output.h"

static void put(struct packing *packing, json_t **object, const char *key, json_t *value)
{
    if (!*object)
        *object = json_object();
    packing->out_of_memory |= json_object_set_new(*object, key, value) != 0;
}

void packing_add_bytes(struct packing *packing, const char *name, const char *data, size_t size)
{
    put(packing, &packing->members, name, json_stringn_nocheck(data, size));
}

bool packing_add_stored(struct packing *packing, const char *name)
{
    enum name_kind kind = name_kind(name);
    if (kind != NAME_CUBIN && kind != NAME_RECORD)
        return false;
    if (json_object_get(packing->members, name))
        return true;
    size_t size = 0;
    char *data =
        store_read_sound(name, &size, kind == NAME_CUBIN ? entry_unpack : record_file_unpack, NULL);
    if (!data)
        return false;
    packing_add_bytes(packing, name, data, size);
    ++*(kind == NAME_CUBIN ? &packing->cubins : &packing->records);
    free(data);
    return true;
}

static bool add_binary(struct packing *packing, const struct binary *binary)
{
    return binary &&
           packing_add_stored(packing, entry_name(&binary->recipe, binary->compiler).text);
}

bool packing_add_cached(struct packing *packing, const struct recipe *recipe, const char *compiler)
{
    return (compiler && add_binary(packing, binary_find(recipe, compiler))) ||
           add_binary(packing, binary_find(recipe, NULL));
}

void packing_add_kernel(struct packing *packing, const struct recipe *recipe, const char *compiler)
{
    struct digest digest = recipe_digest(recipe);
    if (json_object_get(packing->seen, digest.hex) || packing_add_cached(packing, recipe, compiler))
        return;
    struct recipe *wanted =
        realloc(packing->wanted, ((size_t)packing->wanted_count + 1) * sizeof *wanted);
    packing->out_of_memory |= !wanted;
    if (!wanted)
        return;
    wanted[packing->wanted_count++] = *recipe;
    packing->wanted = wanted;
    put(packing, &packing->seen, digest.hex, json_null());
}

static status compile_wanted(struct packing *packing)
{
    output_note("compiling the %d kernel%s that the bundle needs and the cache lacks",
                packing->wanted_count, packing->wanted_count == 1 ? "" : "s");
    struct build *build = NULL;
    struct built built = {0};
    TRY(build_start(packing->wanted, packing->wanted_count, &build));
    while (built.status == STATUS_OK && build_next(build, &built))
        if (built.status == STATUS_OK && !add_binary(packing, built.binary))
            built.status = FAIL(STATUS_NOT_CACHED, "a cubin has just left the cache: run it again");
    build_finish(build);
    return built.status;
}

status packing_finish(struct packing *packing, char **data, size_t *size)
{
    if (packing->wanted_count > 0)
        TRY(compile_wanted(packing));
    if (packing->out_of_memory)
        return FAIL_MEMORY();
    status outcome = bundle_file_pack(packing->members, data, size);
    if (outcome == STATUS_INVALID)
        return FAIL(outcome, "%s: export fewer problems or architectures at a time",
                    failure_text());
    return outcome;
}

void packing_free(struct packing *packing)
{
    json_decref(packing->members);
    json_decref(packing->seen);
    free(packing->wanted);
}
