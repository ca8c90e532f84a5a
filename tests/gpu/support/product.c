#include "product.h"

#include <stdlib.h>

/* NULL for poison. */
static const struct motif *contents(const struct call *call, const struct values *values,
                                    enum role role)
{
    if (role == ROLE_A || role == ROLE_B)
        return call->alpha != 0 ? &values->of[role] : NULL;
    if (role == ROLE_C || (role == ROLE_D && !call->c_apart))
        return call->beta != 0 ? &values->of[ROLE_C] : NULL;
    return role == ROLE_D ? NULL : &values->of[role];
}

void product_refill(struct product *product, const struct call *call)
{
    gpu_watch("%s", call_format(call).text);
    struct values values = values_draw(call);
    reference_free(&product->reference);
    product->reference = reference_compute(call, &values);
    product->call = *call;

    struct motif b_transposed = values.of[ROLE_B];
    values.of[ROLE_B] = motif_transpose(&b_transposed);
    free(b_transposed.values);
    for (enum role role = 0; role < ROLES; role++) {
        if (!call_has(call, role))
            continue;
        struct matrix *matrix = &product->matrices[role];
        struct matrix_shape shape = call_shape(call, role);
        if (matrix->image)
            matrix_fill(matrix, contents(call, &values, role));
        else
            matrix_open(matrix, &shape, contents(call, &values, role));
        product->addresses[role] = matrix_at(matrix, 0, 0);
    }
    values_free(&values);
}

void product_open(struct product *product, const struct call *call)
{
    memset(product, 0, sizeof *product);
    product_refill(product, call);
}

void product_close(struct product *product)
{
    reference_free(&product->reference);
    for (enum role role = 0; role < ROLES; role++)
        if (product->matrices[role].image)
            matrix_close(&product->matrices[role]);
}

bool product_queue(const struct product *product, CUstream stream)
{
    return call_queue(&product->call, product->addresses, stream);
}

bool product_is_right(struct product *product, CUstream stream)
{
    GPU(StreamSynchronize, stream);
    return matrix_holds(&product->d, &product->reference.expected, &product->reference.tolerance);
}

bool product_inputs_are_untouched(const struct product *product)
{
    bool untouched = true;
    for (enum role role = 0; role < ROLES; role++)
        if (role != ROLE_D && call_has(&product->call, role))
            untouched &= matrix_is_untouched(&product->matrices[role]);
    return untouched;
}

bool call_is_right(const struct call *call, CUstream stream)
{
    struct product product;
    product_open(&product, call);
    bool right = product_queue(&product, stream) && product_is_right(&product, stream);
    product_close(&product);
    return right;
}
