#include "jit/launch.h"

static CUlaunchConfig configure(const struct launch *launch, CUlaunchAttribute *attributes)
{
    return (CUlaunchConfig){
        .gridDimX = launch->blocks[0],
        .gridDimY = launch->blocks[1],
        .gridDimZ = launch->blocks[2],
        .blockDimX = launch->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = launch->shared_bytes,
        .attrs = attributes,
    };
}

static CUlaunchAttribute cluster_of(unsigned blocks)
{
    return (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value.clusterDim = {blocks, 1, 1}};
}

status launch_kernel(const struct launch *launch, const void *arguments, CUstream stream)
{
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = configure(launch, attributes);
    config.hStream = stream;
    if (launch->cluster > 1)
        attributes[config.numAttrs++] = cluster_of(launch->cluster);
    if (launch->dependent)
        attributes[config.numAttrs++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            .value.programmaticStreamSerializationAllowed = 1,
        };
    void *parameters[] = {(void *)arguments};
    return CU(LaunchKernelEx, &config, launch->function, parameters, NULL);
}

status launch_ordinary(const struct launch *launch, const unsigned sides[3],
                       void *const *parameters, CUstream stream)
{
    CUlaunchConfig config = configure(launch, NULL);
    config.blockDimX = sides[0];
    config.blockDimY = sides[1];
    config.blockDimZ = sides[2];
    config.hStream = stream;
    return CU(LaunchKernelEx, &config, launch->function, (void **)parameters, NULL);
}

status launch_allow_shared(CUfunction function, int shared_bytes)
{
    return CU(FuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              shared_bytes);
}

status launch_blocks_per_sm(const struct launch *launch, int *blocks)
{
    return CU(OccupancyMaxActiveBlocksPerMultiprocessor, blocks, launch->function,
              (int)launch->threads, launch->shared_bytes);
}

status launch_resident_clusters(const struct launch *launch, int *clusters)
{
    unsigned size = launch->cluster > 1 ? launch->cluster : 1;
    CUlaunchAttribute attribute = cluster_of(size);
    CUlaunchConfig config = configure(launch, &attribute);
    config.numAttrs = 1;
    TRY(CU(OccupancyMaxActiveClusters, clusters, launch->function, &config));
    if (*clusters < 1)
        return FAIL(STATUS_UNSUPPORTED, "this context has no room for a cluster of %u blocks",
                    size);
    return STATUS_OK;
}
