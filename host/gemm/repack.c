#include "host/gemm/repack.h"

#include "host/gemm/walk.h"
#include "jit/numbers.h"

enum { LINE_BYTES = 128, PIECE_BYTES = 16 };
enum { LARGEST_REPACK = 512 << 20 }; /* bytes, of both operands together */

struct extent repack_extent(const struct repack *repack)
{
    struct extent extent = repack->source;
    if (repack->how & REPACK_TURN)
        extent = (struct extent){extent.columns, extent.rows};
    if (repack->how & REPACK_SPLIT)
        extent.columns = 2 * round_up(extent.columns, SPLIT_RUN);
    return extent;
}

static int64_t leading_dimension(const struct repack *repack)
{
    return round_up(repack_extent(repack).columns, LINE_BYTES / repack->element_bytes);
}

double repack_bytes(const struct repack *repack)
{
    if (!repack->how)
        return 0;
    return (double)repack->copies * (double)repack_extent(repack).rows *
           (double)leading_dimension(repack) * repack->element_bytes;
}

/* All but the source and the address of the copy. */
static struct repack_operand operand_of(const struct repack *repack)
{
    if (!repack->how)
        return (struct repack_operand){0};
    struct extent source = repack->source;
    bool turns = repack->how & REPACK_TURN;
    int64_t columns =
        repack->how & REPACK_SPLIT ? round_up(source.columns, SPLIT_RUN) : source.columns;
    int64_t in_row = turns ? ceil_div(source.columns, TURN_COLUMNS)
                           : ceil_div(columns * repack->element_bytes, PIECE_BYTES);
    int64_t in_matrix = in_row * (turns ? ceil_div(source.rows, TURN_ROWS) : source.rows);
    int64_t in_batch = in_matrix * repack->copies;
    int64_t ld = leading_dimension(repack);
    return (struct repack_operand){
        .to = {NULL, ld, repack->copies > 1 ? ld * repack_extent(repack).rows : 0},
        .rows = (int)source.rows,
        .columns = (int)source.columns,
        .tasks = (unsigned)(turns ? in_batch : ceil_div(in_batch, REPACK_PIECES)),
        .in_row = divisor_of(in_row),
        .in_matrix = divisor_of(in_matrix),
        .pieces = (unsigned)in_batch,
    };
}

const char *repack_objection(const struct repack *left, const struct repack *right)
{
    if (repack_bytes(left) + repack_bytes(right) > LARGEST_REPACK)
        return "the repacked operands need more than 512 MiB";
    return NULL;
}

void repack_define(const struct repack *left, const struct repack *right, struct recipe *recipe)
{
    recipe_define(recipe, "LEFT_REPACK", left->how);
    recipe_define(recipe, "RIGHT_REPACK", right->how);
}

status repack_prepare(struct plan *plan, const struct binary *binary, const struct repack *left,
                      const struct repack *right, struct repack_plan *prepared)
{
    *prepared = (struct repack_plan){
        .arguments = {operand_of(left), operand_of(right)},
        .left_bytes = (size_t)repack_bytes(left),
        .right_bytes = (size_t)repack_bytes(right),
    };
    int64_t tasks = (int64_t)prepared->arguments.left.tasks + prepared->arguments.right.tasks;
    if (tasks == 0)
        return STATUS_OK;
    struct gemm g = gemm_of(&plan->problem);
    plan->workspace_bytes += prepared->left_bytes + prepared->right_bytes;
    prepared->launch = (struct launch){
        .blocks = {gemm_blocks_for(&g, &plan->context->target, tasks), 1, 1},
        .threads = REPACK_THREADS,
        .dependent = gemm_starts_early(&g, &plan->context->target),
    };
    return context_function(plan->context, binary, "repack", &prepared->launch.function);
}

static void place(struct repack_operand *operand, size_t bytes, struct gemm_matrix *matrix,
                  CUdeviceptr *workspace)
{
    if (bytes == 0)
        return;
    operand->from = *matrix;
    operand->to.data = (const void *)*workspace;
    *matrix = operand->to;
    *workspace += bytes;
}

status repack_launch(const struct repack_plan *prepared, struct gemm_matrix *left,
                     struct gemm_matrix *right, CUdeviceptr *workspace, CUstream stream)
{
    if (!prepared->launch.function)
        return STATUS_OK;
    struct repack_arguments arguments = prepared->arguments;
    place(&arguments.left, prepared->left_bytes, left, workspace);
    place(&arguments.right, prepared->right_bytes, right, workspace);
    return launch_kernel(&prepared->launch, &arguments, stream);
}
