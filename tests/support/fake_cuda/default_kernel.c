/* What kernels do unless a test says otherwise. */
#include "tests/support/fake_cuda/internal.h"

double fake_default_kernel(const struct fake_run *run)
{
    (void)run;
    return 100e3;
}
