#include "tools/inspect/families.h"

#include <string.h>

#include "tools/cli/output.h"
#include "tools/inspect/members.h"

static void count_objection(const char *reason, void *objections)
{
    for (size_t i = 0; i < json_array_size(objections); i++) {
        const json_t *known = json_array_get(objections, i);
        if (strcmp(text_in(known, "reason"), reason) == 0) {
            json_t *count = json_object_get(known, "count");
            json_integer_set(count, json_integer_value(count) + 1);
            return;
        }
    }
    json_array_append_new(objections,
                          json_pack("{so si}", "reason", output_text(reason), "count", 1));
}

static json_t *describe(const struct family *family, const struct problem *problem,
                        const struct target *target)
{
    json_t *objections = json_array();
    struct candidates offered = {
        .problem = problem, .target = target, .refused = count_objection, .user = objections};
    family->enumerate(&offered);
    candidates_sort(&offered);
    if (offered.count == 0 && json_array_size(objections) == 0) {
        struct variant usual = variant_default(family);
        json_t *reason = output_text(variant_objection(&usual, problem, target));
        json_array_append_new(objections, json_pack("{so sn}", "reason", reason, "count"));
    }
    bool modelled = offered.count > 0 && families_have_model(problem);
    json_t *described = json_pack(
        "{so si so so}", "family", output_text(family->name), "legal", offered.count, "model_us",
        output_number(modelled ? offered.items[0].model_ns / 1e3 : NAN), "objections", objections);
    candidates_free(&offered);
    return described;
}

json_t *families_of(const struct problem *problem, const struct target *target)
{
    json_t *families = json_array();
    for (int i = 0; i < problem->operation->family_count; i++)
        json_array_append_new(families, describe(problem->operation->families[i], problem, target));
    return families;
}
