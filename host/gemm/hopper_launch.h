/* What the wgmma families share once a variant is chosen: its plan, tensor maps and launch. */
#ifndef HOST_GEMM_HOPPER_LAUNCH_H
#define HOST_GEMM_HOPPER_LAUNCH_H

#include "host/gemm/hopper.h"
#include "host/gemm/walk.h"

/* A tensor map, but for the address, the pitch and the stride. */
struct map_form {
    cuuint64_t sizes[3];
    cuuint32_t box[2];
    CUtensorMapDataType type;
    CUtensorMapL2promotion promotion;
    int element_bytes;
};

struct hopper_plan {
    struct launch launch;
    struct hopper_loads loads;
    struct walk walk;
    struct map_form left, right;
    struct repack_plan repack;
};

/* Fills everything but the grid's size, with k undivided, and adds any repacked operands to the
 * plan's workspace. `split` multiplies the cluster. `resident` is how many clusters may run at
 * once. */
status hopper_prepare(struct plan *plan, const struct binary *binary, int split, int shared_bytes,
                      struct hopper_plan *prepared, int *resident);

CUtensorMapDataType hopper_map_type(int64_t dtype);
status hopper_encode(const struct map_form *form, const struct gemm_matrix *matrix,
                     struct tensor_map *map);

/* Queues any repacking and encodes the operands. `workspace` moves past the part that is used. */
status hopper_begin(const struct plan *plan, const struct hopper_plan *prepared,
                    const struct gemm_operands *operands, CUdeviceptr *workspace, CUstream stream,
                    struct tensor_map *left, struct tensor_map *right);

/* A family's launch, if its plan's state is a struct hopper_plan and its kernel takes struct
 * hopper_arguments. */
status hopper_launch(const struct plan *plan, const void *untyped, CUdeviceptr workspace,
                     CUstream stream);

#endif
