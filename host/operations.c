#include "host/operations.h"

#include <strings.h>

#include "host/gemm/gemm.h"

const struct operation *const operations[] = {&gemm_operation, NULL};

const struct operation *operation_find(const char *name)
{
    const struct operation *const *operation = operations;
    while (*operation && strcasecmp((*operation)->name, name) != 0)
        operation++;
    return *operation;
}
