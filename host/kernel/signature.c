#include "host/kernel/sources.h"

void signature_write(const struct declarations *declarations, const struct entry_point *entry,
                     FILE *code)
{
    fprintf(code, "constexpr auto jitgemm_signature = jitgemm::signature_of(%s); ",
            entry->function);
    fprintf(code,
            "static_assert(jitgemm_signature.count == %d, \"%s must take the %d arguments that are "
            "declared\"); ",
            declarations->argument_count, entry->name, declarations->argument_count);
    for (int i = 0; i < declarations->argument_count; i++) {
        const struct argument *argument = &declarations->arguments[i];
        bool is_array = argument->role != ROLE_SCALAR;
        fprintf(code,
                "static_assert(jitgemm_signature.takes(%d, {%d, %d, %d}), \"parameter %d of %s "
                "must be %s %s, as %s is declared\"); ",
                i, is_array, value_type_is_real(argument->type), argument->type->bytes, i + 1,
                entry->name, is_array ? "a pointer to" : "of the type", argument->type->name,
                argument->name.text);
    }
}
