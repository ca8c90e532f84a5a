#include "accuracy.h"

#include <math.h>

struct call accuracy_call(int64_t m, int64_t n, int64_t k)
{
    struct call call = call_linear(m, n, k);
    call.dtype = DTYPE_TF32X3;
    call.data = DATA_NORMAL;
    return call;
}

static float dot_in_f32(const struct values *values, int64_t row, int64_t column)
{
    const struct motif *a = &values->of[ROLE_A];
    const struct motif *b = &values->of[ROLE_B];
    float sum = 0;
    for (int64_t l = 0; l < a->columns; l++)
        sum = fmaf((float)*motif_at(a, row, l), (float)*motif_at(b, column, l), sum);
    return sum;
}

bool accuracy_is_of_f32(const struct product *product)
{
    const double allowed = 4;
    const struct motif *expected = &product->reference.expected;
    struct values values = values_draw(&product->call);
    double norm = 0;
    double error = 0;
    double f32_error = 0;
    for (int64_t i = 0; i < expected->rows; i++) {
        for (int64_t j = 0; j < expected->columns; j++) {
            double exact = *motif_at(expected, i, j);
            norm = hypot(norm, exact);
            error = hypot(error, matrix_seen(&product->d, i, j) - exact);
            f32_error = hypot(f32_error, dot_in_f32(&values, i, j) - exact);
        }
    }
    values_free(&values);
    bool good = error <= allowed * f32_error;
    print_message("%s %.2e, against f32's %.2e, in %s\n", good ? "error" : "TOO LARGE AN ERROR,",
                  error / norm, f32_error / norm, gpu_watched());
    return good;
}
