#include "jit/loans.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct loan {
    CUdeviceptr address;
    size_t bytes;
    cuuint64_t capture;
    CUstream stream;    /* branches of one capture may run at the same time */
    pthread_t thread;   /* and the per-thread handle names another stream in each thread */
    atomic_int holders; /* the context, and a graph if there is one */
    struct loan *next;
};

static void CUDA_CB let_go(void *argument)
{
    struct loan *loan = argument;
    if (atomic_fetch_sub(&loan->holders, 1) == 1)
        free(loan);
}

/* A call may not wait to free the loans that it has outgrown. Once needs are seen to grow, loans
 * come in powers of two, so that the smaller ones add up to little. */
static size_t loan_size(const struct loan *loans, size_t bytes)
{
    const struct loan *smaller = loans;
    while (smaller && smaller->bytes >= bytes)
        smaller = smaller->next;
    size_t power = 1;
    while (power < bytes && power <= SIZE_MAX / 2)
        power *= 2;
    return smaller && power > bytes ? power : bytes;
}

static status find_spare_loan(struct loan **loans, size_t bytes, struct loan **found)
{
    for (*found = *loans; *found; *found = (*found)->next)
        if ((*found)->holders == 1 && (*found)->bytes >= bytes)
            return STATUS_OK;

    struct loan *loan = calloc(1, sizeof *loan);
    if (!loan)
        return FAIL_MEMORY();
    loan->bytes = loan_size(*loans, bytes);
    status outcome = CU(MemAlloc, &loan->address, loan->bytes);
    if (outcome == STATUS_NO_MEMORY && loan->bytes > bytes) {
        loan->bytes = bytes;
        outcome = CU(MemAlloc, &loan->address, bytes);
    }
    if (outcome != STATUS_OK) {
        free(loan);
        return outcome;
    }
    loan->holders = 1;
    loan->next = *loans;
    *loans = *found = loan;
    return STATUS_OK;
}

status loans_lend(struct loan **loans, CUstream stream, cuuint64_t capture, CUgraph graph,
                  size_t bytes, CUdeviceptr *address)
{
    struct loan *loan = *loans;
    while (loan && !(loan->holders > 1 && loan->capture == capture && loan->stream == stream &&
                     pthread_equal(loan->thread, pthread_self()) && loan->bytes >= bytes))
        loan = loan->next;

    if (!loan) {
        CUuserObject object = NULL;
        TRY(find_spare_loan(loans, bytes, &loan));
        TRY(CU(UserObjectCreate, &object, loan, let_go, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
        loan->holders++;
        status outcome = CU(GraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
        if (outcome != STATUS_OK) {
            cu.UserObjectRelease(object, 1);
            return outcome;
        }
        loan->capture = capture;
        loan->stream = stream;
        loan->thread = pthread_self();
    }
    *address = loan->address;
    return STATUS_OK;
}

void loans_free(struct loan *loans)
{
    for (struct loan *loan = loans, *next; loan; loan = next) {
        next = loan->next;
        cu.MemFree(loan->address);
        let_go(loan);
    }
}

struct loan *loans_unlink_spare(struct loan **loans)
{
    struct loan *spare = NULL;
    for (struct loan **link = loans; *link;) {
        struct loan *loan = *link;
        if (loan->holders == 1) {
            *link = loan->next;
            loan->next = spare;
            spare = loan;
        } else {
            link = &loan->next;
        }
    }
    return spare;
}

void loans_abandon(struct loan *loans)
{
    for (struct loan *loan = loans, *next; loan; loan = next) {
        next = loan->next;
        let_go(loan);
    }
}
