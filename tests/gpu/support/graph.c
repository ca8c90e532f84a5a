#include "graph.h"

#include <stdlib.h>

void graph_begin(CUstream stream)
{
    GPU(StreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static int count_kernels(CUgraph graph)
{
    size_t count = 0;
    GPU(GraphGetNodes, graph, NULL, &count);
    if (count == 0)
        return 0;
    CUgraphNode *nodes = (CUgraphNode *)host_allocate((int64_t)count, sizeof(CUgraphNode));
    GPU(GraphGetNodes, graph, nodes, &count);
    int kernels = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        GPU(GraphNodeGetType, nodes[i], &type);
        kernels += type == CU_GRAPH_NODE_TYPE_KERNEL;
    }
    free((void *)nodes);
    return kernels;
}

CUgraph graph_end(CUstream stream)
{
    CUgraph graph = NULL;
    GPU(StreamEndCapture, stream, &graph);
    if (count_kernels(graph) == 0)
        fail_msg("no kernel was captured in %s", gpu_watched());
    return graph;
}

void graph_run_once(CUgraph graph, CUstream stream)
{
    CUgraphExec instance = NULL;
    GPU(GraphInstantiateWithFlags, &instance, graph, 0);
    GPU(GraphLaunch, instance, stream);
    GPU(StreamSynchronize, stream);
    GPU(GraphExecDestroy, instance);
    GPU(GraphDestroy, graph);
}
