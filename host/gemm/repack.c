#include "host/gemm/repack.h"

#include "host/gemm/walk.h"
#include "jit/numbers.h"

enum { LINE_BYTES = 128, PIECE_BYTES = 16 };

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

struct repack_operand repack_operand_of(const struct repack *repack)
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
        .to = {NULL, ld, ld * repack_extent(repack).rows},
        .rows = (int)source.rows,
        .columns = (int)source.columns,
        .tasks = (unsigned)(turns ? in_batch : ceil_div(in_batch, REPACK_PIECES)),
        .in_row = divisor_of(in_row),
        .in_matrix = divisor_of(in_matrix),
        .pieces = (unsigned)in_batch,
    };
}
