/* Launch limits, occupancy, and the virtual clock that kernels advance. */
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

enum { MOST_THREADS = 1024, SM_THREADS = 2048, MOST_BLOCKS_YZ = 65535, PORTABLE_CLUSTER = 8 };
enum { RESERVED_SHARED_BYTES = 1024, CLUSTER_CAPABILITY = 90 };

static fake_kernel *kernel_hook;
static double now_ns;

void fake_set_kernel(fake_kernel *kernel)
{
    LOCK();
    kernel_hook = kernel;
}

double clock_ns(void)
{
    return now_ns;
}

CUresult node_run(const struct node *node, CUstream stream, CUgraphExec graph)
{
    if (node->source) {
        void *to = fake_memory(node->address, node->bytes);
        const void *from = fake_memory(node->source, node->bytes);
        if (!to || !from)
            return CUDA_ERROR_INVALID_VALUE;
        memmove(to, from, node->bytes);
        now_ns += graph ? FAKE_GRAPH_COPY_NS : FAKE_COPY_NS;
        return CUDA_SUCCESS;
    }
    if (!node->function)
        return memory_fill(node->address, node->bytes, node->value);
    CHECK(object_check(node->function, FAKE_FUNCTION));
    struct fake_run run = node->run;
    run.stream = stream == stream->object.context->legacy_stream ? NULL : stream;
    run.graph = graph;
    now_ns += kernel_hook ? kernel_hook(&run) : FAKE_KERNEL_NS;
    return CUDA_SUCCESS;
}

CUresult node_submit(const struct node *node, CUstream stream)
{
    if (!stream->capture)
        return node_run(node, stream, NULL);
    graph_append(stream->capture, node);
    return CUDA_SUCCESS;
}

static CUresult read_attributes(const CUlaunchConfig *config, struct fake_run *run)
{
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            run->dependent = value->programmaticStreamSerializationAllowed != 0;
        else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
                 value->clusterDim.x > 0 && value->clusterDim.y == 1 && value->clusterDim.z == 1)
            run->cluster = value->clusterDim.x;
        else
            return misuse(CUDA_ERROR_INVALID_VALUE, "attribute %u is wrong or unknown", i);
    }
    return CUDA_SUCCESS;
}

static const char *broken_limit(const struct fake_run *run, CUfunction function)
{
    const struct fake_gpu *gpu = fake_gpu(function->object.context->device);
    unsigned most_threads = gpu->ignores_launch_bounds ? 0 : function->facts.most_threads;
    if (run->blocks[0] == 0 || run->blocks[1] == 0 || run->blocks[2] == 0)
        return "the grid is empty";
    if (run->blocks[0] > INT32_MAX || run->blocks[1] > MOST_BLOCKS_YZ ||
        run->blocks[2] > MOST_BLOCKS_YZ)
        return "the grid is too large";
    if (run->threads == 0 || run->threads > (most_threads ? most_threads : MOST_THREADS))
        return "the block is empty or beyond the launch bounds";
    if (run->shared_bytes > function->dynamic_shared_limit)
        return "the shared memory is beyond the function's attribute";
    if (function->capability < CLUSTER_CAPABILITY && (run->cluster > 0 || run->dependent))
        return "the kernel's architecture has neither clusters nor dependent launch";
    if (run->cluster > (function->large_clusters ? 2U : 1U) * PORTABLE_CLUSTER)
        return "the cluster is too large";
    if (run->cluster > 0 && run->blocks[0] % run->cluster != 0)
        return "the grid is not a whole number of clusters";
    return NULL;
}

static CUresult describe(const CUlaunchConfig *config, CUfunction function, struct fake_run *run)
{
    CHECK(object_check(function, FAKE_FUNCTION));
    *run = (struct fake_run){
        .kernel = function->facts.name,
        .argument_size = function->facts.argument_size,
        .blocks = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .threads = config->blockDimX * config->blockDimY * config->blockDimZ,
        .shared_bytes = config->sharedMemBytes,
    };
    CHECK(read_attributes(config, run));
    const char *broken = broken_limit(run, function);
    if (!broken)
        return CUDA_SUCCESS;
    return misuse(CUDA_ERROR_INVALID_VALUE,
                  "%s: %s (%u x %u x %u blocks of %u threads and %u shared bytes, cluster %u)",
                  run->kernel, broken, run->blocks[0], run->blocks[1], run->blocks[2], run->threads,
                  run->shared_bytes, run->cluster);
}

CUresult fake_LaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                             void **extra)
{
    ENTER();
    struct node node = {.function = function};
    CUcontext context = NULL;
    CUstream stream = config->hStream;
    CHECK(context_require(&context));
    CHECK(stream_use(&stream));
    CHECK(describe(config, function, &node.run));
    if (function->object.context != context || stream->object.context != context)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the function or stream is of another context");
    if (extra || (node.run.argument_size > 0 && !parameters))
        return misuse(CUDA_ERROR_INVALID_VALUE, "the double takes one struct, in `parameters`");
    context_grow_stack(context, (size_t)fake_gpu(context->device)->local_bytes);
    node.run.arguments = node.run.argument_size > 0 ? parameters[0] : NULL;

    /* The driver copies as many bytes as the kernel declares, whatever the host's struct holds. */
    if (node.run.argument_size > 0)
        (void)((const volatile char *)node.run.arguments)[node.run.argument_size - 1];
    return node_submit(&node, stream);
}

static int64_t count_per_sm(CUfunction function, int64_t threads, size_t shared_bytes)
{
    const struct fake_gpu *gpu = fake_gpu(function->object.context->device);
    int64_t block_bytes =
        (int64_t)shared_bytes + function->facts.static_shared_bytes + RESERVED_SHARED_BYTES;
    return min64((gpu->shared_bytes + RESERVED_SHARED_BYTES) / block_bytes, SM_THREADS / threads);
}

CUresult fake_OccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                        int threads, size_t shared_bytes)
{
    ENTER();
    CHECK(object_check(function, FAKE_FUNCTION));
    if (threads < 1)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the block is empty");
    *blocks = (int)count_per_sm(function, threads, shared_bytes);
    return CUDA_SUCCESS;
}

CUresult fake_OccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                         const CUlaunchConfig *config)
{
    ENTER();
    struct fake_run run;
    CHECK(describe(config, function, &run));
    if (run.cluster == 0)
        return misuse(CUDA_ERROR_INVALID_VALUE, "no cluster size is given");
    const struct fake_gpu *gpu = fake_gpu(function->object.context->device);
    *clusters =
        (int)(gpu->sm_count * count_per_sm(function, run.threads, run.shared_bytes) / run.cluster);
    return CUDA_SUCCESS;
}
