#include "host/rates.h"

struct sm_rates sm_rates_of(const struct target *target)
{
    switch (target->capability) {
    case 75:
        return (struct sm_rates){64, 2, 0};
    case 80:
        return (struct sm_rates){64, 64, 1024};
    case 90:
        return (struct sm_rates){128, 128, 1280};
    case 100:
        return (struct sm_rates){128, 64, 1024};
    case 103:
        return (struct sm_rates){128, 2, 1024};
    default:
        return (struct sm_rates){128, 2, 256};
    }
}
