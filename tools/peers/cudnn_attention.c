/* cuDNN's fused attention, once for each plan that its heuristics list. */
#include <stdlib.h>

#include "jit/numbers.h"
#include "kernels_src/attention/trial.h"
#include "tools/peers/cudnn.h"
#include "tools/peers/cudnn_terms.h"

struct caller;

struct choice {
    const struct caller *caller;
    int plan;
};

struct caller {
    const struct trial *trial;
    struct sdpa_form form;
    struct sdpa *sdpa;
    CUdeviceptr workspace;
    CUdeviceptr tables; /* one for the checked call, and one for all that are timed */
    struct choice choices[PEER_CHOICES];
};

static CUdeviceptr table_of(const struct caller *caller, const void *operands)
{
    bool checked = operands == trial_operands(caller->trial, 0);
    return caller->tables + (checked ? 0 : sdpa_table_bytes(&caller->form));
}

static status launch(const void *self, const void *operands, CUstream stream)
{
    const struct choice *choice = self;
    const struct caller *caller = choice->caller;
    void *addresses[SDPA_SLOTS];
    sdpa_addresses(&caller->form, operands, (char *)table_of(caller, operands), addresses);
    return sdpa_launch(caller->sdpa, choice->plan, addresses, (void *)caller->workspace, stream);
}

/* Points `list`, if it is not NULL, at a copy in `room`. */
static status fetch(const int **list, int count, int *room, CUstream stream)
{
    if (!*list)
        return STATUS_OK;
    TRY(CU(MemcpyDtoHAsync, room, (CUdeviceptr)*list, (size_t)count * sizeof *room, stream));
    *list = room;
    return CU(StreamSynchronize, stream);
}

/* `lists` has room for four of batch + 1. */
static status send_table(const struct caller *caller, const void *operands, int *lists, char *table)
{
    CUstream stream = caller->trial->stream;
    struct attention_call call = *(const struct attention_call *)operands;
    size_t room = (size_t)call.batch + 1;
    TRY(fetch(&call.queries.counts, call.batch, lists, stream));
    TRY(fetch(&call.keys.counts, call.batch, lists + room, stream));
    TRY(fetch(&call.queries.starts, call.batch + 1, lists + 2 * room, stream));
    TRY(fetch(&call.keys.starts, call.batch + 1, lists + 3 * room, stream));
    sdpa_table_fill(&caller->form, &call, table);
    TRY(CU(MemcpyHtoDAsync, table_of(caller, operands), table, sdpa_table_bytes(&caller->form),
           stream));
    return CU(StreamSynchronize, stream);
}

static status make_tables(struct caller *caller, int64_t batch)
{
    const struct trial *trial = caller->trial;
    size_t bytes = sdpa_table_bytes(&caller->form);
    if (bytes == 0)
        return STATUS_OK;
    TRY(CU(MemAlloc, &caller->tables, 2 * bytes));
    int *lists = calloc(4 * (size_t)(batch + 1), sizeof *lists);
    char *table = calloc(1, bytes);
    int last = trial->first_timed + trial->set_count - 1;
    status outcome =
        lists && table ? send_table(caller, trial_operands(trial, 0), lists, table) : FAIL_MEMORY();
    if (outcome == STATUS_OK)
        outcome = send_table(caller, trial_operands(trial, last), lists, table);
    free(lists);
    free(table);
    return outcome;
}

static status zero_poison(CUdeviceptr address, int64_t elements, CUstream stream)
{
    static uint16_t part[1 << 21];
    for (int64_t first = 0; first < elements; first += COUNT_OF(part)) {
        size_t count = (size_t)min64(elements - first, COUNT_OF(part));
        CUdeviceptr at = address + (size_t)first * sizeof *part;
        TRY(CU(MemcpyDtoHAsync, part, at, count * sizeof *part, stream));
        TRY(CU(StreamSynchronize, stream));
        for (size_t i = 0; i < count; i++)
            part[i] = part[i] == TRIAL_POISON * 0x101 ? 0 : part[i];
        TRY(CU(MemcpyHtoDAsync, at, part, count * sizeof *part, stream));
    }
    return CU(StreamSynchronize, stream);
}

/* The checked call has NaN beyond each sequence's length. cuDNN does not promise to ignore that. */
static status clear_padding(const struct caller *caller)
{
    const struct trial *trial = caller->trial;
    void *addresses[SDPA_SLOTS];
    sdpa_addresses(&caller->form, trial_operands(trial, 0), (char *)caller->tables, addresses);
    for (int slot = SDPA_Q; slot <= SDPA_V && trial->first_timed; slot++) {
        const int64_t *sizes = caller->form.tensors[slot].sizes;
        TRY(zero_poison((CUdeviceptr)addresses[slot], sizes[0] * sizes[1] * sizes[2] * sizes[3],
                        trial->stream));
    }
    return STATUS_OK;
}

status cudnn_attention_offer(const struct trial *trial, struct offer *offer)
{
    struct caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        return FAIL_MEMORY();
    offer->state = caller;
    caller->trial = trial;
    struct attention a = attention_of(&trial->problem);
    TRY(sdpa_form_of(&trial->problem, trial_operands(trial, 0), &caller->form));
    if (a.sms)
        caller->form.sms = attention_sms(&a, &trial->context->target);
    TRY(sdpa_build(cudnn_library, &caller->form, PEER_CHOICES, &caller->sdpa));
    TRY(make_tables(caller, a.batch));
    TRY(clear_padding(caller));
    TRY(CU(MemAlloc, &caller->workspace, (size_t)max64(sdpa_workspace_bytes(caller->sdpa), 1)));
    for (int i = 0; i < sdpa_plan_count(caller->sdpa); i++) {
        caller->choices[i] = (struct choice){caller, i};
        offer->choices[offer->count++] = (struct contender){launch, &caller->choices[i]};
    }
    return STATUS_OK;
}

void cudnn_attention_withdraw(struct offer *offer)
{
    struct caller *caller = offer->state;
    if (!caller)
        return;
    sdpa_free(caller->sdpa);
    if (caller->workspace)
        cu.MemFree(caller->workspace);
    if (caller->tables)
        cu.MemFree(caller->tables);
    free(caller);
}
