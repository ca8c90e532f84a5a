/* Graphs, their instances, and the user objects that both keep alive. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

struct CUuserObject_st {
    struct object object;
    void *data;
    CUhostFn destructor;
    unsigned references;
};

/* An instance is a copy of its graph, of another kind. */
struct CUgraph_st {
    struct object object;
    struct node *nodes;
    int node_count, node_capacity;
    CUuserObject *held;
    int held_count;
};

static void destroy_user_object(void *self)
{
    CUuserObject object = self;
    object->destructor(object->data);
}

static CUresult drop_references(CUuserObject object, unsigned count)
{
    CHECK(object_check(object, FAKE_USER_OBJECT));
    if (count > object->references)
        return misuse(CUDA_ERROR_INVALID_VALUE, "more references are released than held");
    object->references -= count;
    return object->references ? CUDA_SUCCESS : object_destroy(object, FAKE_USER_OBJECT);
}

static void destroy_graph(void *self)
{
    CUgraph graph = self;
    for (int i = 0; i < graph->node_count; i++)
        free((void *)graph->nodes[i].run.arguments);
    for (int i = 0; i < graph->held_count; i++)
        drop_references(graph->held[i], 1);
    free(graph->nodes);
    free((void *)graph->held);
}

static void hold(CUgraph graph, CUuserObject object)
{
    graph->held = (CUuserObject *)resize((void *)graph->held,
                                         (size_t)(graph->held_count + 1) * sizeof(CUuserObject));
    graph->held[graph->held_count++] = object;
    object->references++;
}

CUgraph graph_create(CUcontext context)
{
    return object_create(FAKE_GRAPH, sizeof(struct CUgraph_st), context, destroy_graph);
}

void graph_append(CUgraph graph, const struct node *node)
{
    if (graph->node_count == graph->node_capacity) {
        graph->node_capacity = 2 * graph->node_capacity + 1;
        graph->nodes = resize(graph->nodes, (size_t)graph->node_capacity * sizeof *node);
    }
    struct node *copy = &graph->nodes[graph->node_count++];
    size_t size = node->run.argument_size;
    *copy = *node;
    copy->run.arguments = size ? memcpy(resize(NULL, size), node->run.arguments, size) : NULL;
}

int fake_graph_kernels(CUgraph graph)
{
    LOCK();
    int kernels = 0;
    for (int i = 0; i < graph->node_count; i++)
        kernels += graph->nodes[i].function != NULL;
    return kernels;
}

CUresult fake_GraphInstantiateWithFlags(CUgraphExec *instance, CUgraph graph,
                                        unsigned long long flags)
{
    ENTER();
    CHECK(object_check(graph, FAKE_GRAPH));
    CHECK(capture_check_unsafe());
    if (flags != 0)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the double knows no flags");
    CUgraph copy =
        object_create(FAKE_GRAPH_EXEC, sizeof *copy, graph->object.context, destroy_graph);
    for (int i = 0; i < graph->node_count; i++)
        graph_append(copy, &graph->nodes[i]);
    for (int i = 0; i < graph->held_count; i++)
        hold(copy, graph->held[i]);
    *instance = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

static CUresult check_launchable(CUgraphExec instance, CUstream *stream)
{
    CHECK(object_check(instance, FAKE_GRAPH_EXEC));
    CHECK(stream_use(stream));
    return (*stream)->capture ? capture_forbid(*stream) : CUDA_SUCCESS;
}

/* `nodes` may not be NULL here. */
CUresult fake_GraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER();
    CHECK(object_check(graph, FAKE_GRAPH));
    if (*count > (size_t)graph->node_count)
        *count = (size_t)graph->node_count;
    for (size_t i = 0; i < *count; i++)
        nodes[i] = (CUgraphNode)&graph->nodes[i];
    return CUDA_SUCCESS;
}

CUresult fake_GraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER();
    bool is_kernel = ((const struct node *)node)->function;
    *type = is_kernel ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_MEMSET;
    return CUDA_SUCCESS;
}

CUresult fake_GraphUpload(CUgraphExec instance, CUstream stream)
{
    ENTER();
    return check_launchable(instance, &stream);
}

CUresult fake_GraphLaunch(CUgraphExec instance, CUstream stream)
{
    ENTER();
    CHECK(check_launchable(instance, &stream));
    CUgraph graph = (CUgraph)instance;
    for (int i = 0; i < graph->node_count; i++)
        CHECK(node_run(&graph->nodes[i], stream, instance));
    return CUDA_SUCCESS;
}

CUresult fake_GraphExecDestroy(CUgraphExec instance)
{
    ENTER();
    return object_destroy(instance, FAKE_GRAPH_EXEC);
}

CUresult fake_GraphDestroy(CUgraph graph)
{
    ENTER();
    return object_destroy(graph, FAKE_GRAPH);
}

CUresult fake_UserObjectCreate(CUuserObject *object, void *data, CUhostFn destructor,
                               unsigned references, unsigned flags)
{
    ENTER();
    if (references == 0 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return misuse(CUDA_ERROR_INVALID_VALUE, "it needs a reference, and NO_DESTRUCTOR_SYNC");
    *object = object_create(FAKE_USER_OBJECT, sizeof **object, NULL, destroy_user_object);
    (*object)->data = data;
    (*object)->destructor = destructor;
    (*object)->references = references;
    return CUDA_SUCCESS;
}

CUresult fake_UserObjectRelease(CUuserObject object, unsigned count)
{
    ENTER();
    return drop_references(object, count);
}

CUresult fake_GraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                    unsigned flags)
{
    ENTER();
    CHECK(object_check(graph, FAKE_GRAPH));
    CHECK(object_check(object, FAKE_USER_OBJECT));
    for (unsigned i = 0; i < count; i++)
        hold(graph, object);
    return flags & CU_GRAPH_USER_OBJECT_MOVE ? drop_references(object, count) : CUDA_SUCCESS;
}
