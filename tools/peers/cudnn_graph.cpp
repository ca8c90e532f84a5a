#include "tools/peers/cudnn_graph.h"

#define CUDNN_FRONTEND_SKIP_JSON_LIB
#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
#include <cudnn_frontend.h>

#include <set>

namespace fe = cudnn_frontend;
using fe::graph::Graph;
using Tensor = std::shared_ptr<fe::graph::Tensor_attributes>;

/* The frontend looks its entry points up here. */
void *fe::cudnn_dlhandle;

struct sdpa_plan {
    std::shared_ptr<Graph> graph;
    int64_t index;
};

struct sdpa {
    cudnnHandle_t handle;
    std::vector<sdpa_plan> plans;
    int64_t workspace_bytes;
};

/* cuDNN's reasons can run to pages. */
static status check(fe::error_t error)
{
    if (error.is_good())
        return STATUS_OK;
    std::string reason = error.get_message();
    return FAIL(STATUS_UNSUPPORTED, "%s", reason.substr(0, reason.find('\n')).c_str());
}

static status check(cudnnStatus_t result, const char *call)
{
    if (result == CUDNN_STATUS_SUCCESS)
        return STATUS_OK;
    return FAIL(STATUS_UNSUPPORTED, "%s failed with %s", call,
                fe::detail::get_error_string(result));
}

template <typename Work>
static status without_exceptions(const Work &work)
{
    try {
        return work();
    } catch (const std::exception &thrown) {
        return FAIL(STATUS_UNSUPPORTED, "%s", thrown.what());
    }
}

static int64_t uid_of(int slot)
{
    return slot + 1;
}

static void describe(const sdpa_form &form, int slot, fe::graph::Tensor_attributes &tensor)
{
    static const fe::DataType_t types[] = {
        fe::DataType_t::NOT_SET, fe::DataType_t::HALF,  fe::DataType_t::BFLOAT16,
        fe::DataType_t::FLOAT,   fe::DataType_t::INT32, fe::DataType_t::INT64,
    };
    const sdpa_tensor &given = form.tensors[slot];
    tensor.set_uid(uid_of(slot))
        .set_name("slot" + std::to_string(slot))
        .set_data_type(types[given.type])
        .set_dim({std::begin(given.sizes), std::end(given.sizes)})
        .set_stride({std::begin(given.strides), std::end(given.strides)});
}

static fe::graph::SDPA_attributes attributes_of(const sdpa_form &form, const Tensor *tensors)
{
    fe::graph::SDPA_attributes attributes;
    attributes.set_name("attention")
        .set_attn_scale(form.scale)
        .set_generate_stats(form.tensors[SDPA_LSE].type != SDPA_UNUSED);
    if (form.causal)
        attributes.set_diagonal_band_right_bound(form.ahead);
    if (form.bottom_right)
        attributes.set_diagonal_alignment(fe::DiagonalAlignment_t::BOTTOM_RIGHT);
    if (form.window)
        attributes.set_diagonal_band_left_bound(form.window);
    if (tensors[SDPA_MASK])
        attributes.set_bias(tensors[SDPA_MASK]);
    if (tensors[SDPA_Q_COUNTS])
        attributes.set_padding_mask(true)
            .set_seq_len_q(tensors[SDPA_Q_COUNTS])
            .set_seq_len_kv(tensors[SDPA_KV_COUNTS]);
    if (tensors[SDPA_K_PAGES])
        attributes.set_paged_attention_k_table(tensors[SDPA_K_PAGES])
            .set_paged_attention_v_table(tensors[SDPA_V_PAGES])
            .set_paged_attention_max_seq_len_kv(form.kv_len);
    return attributes;
}

static std::shared_ptr<Graph> graph_of(const sdpa_form &form, fe::AttentionImplementation_t way)
{
    auto graph = std::make_shared<Graph>();
    bool half = form.tensors[SDPA_Q].type == SDPA_F16;
    graph->set_io_data_type(half ? fe::DataType_t::HALF : fe::DataType_t::BFLOAT16)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    if (form.sms)
        graph->set_sm_count(form.sms);

    Tensor tensors[SDPA_SLOTS];
    for (int slot = 0; slot < SDPA_SLOTS; slot++) {
        if (form.tensors[slot].type == SDPA_UNUSED || slot == SDPA_OUT || slot == SDPA_LSE)
            continue;
        fe::graph::Tensor_attributes input;
        describe(form, slot, input);
        tensors[slot] = graph->tensor(input);
    }
    auto outputs = graph->sdpa(tensors[SDPA_Q], tensors[SDPA_K], tensors[SDPA_V],
                               attributes_of(form, tensors).set_implementation(way));
    tensors[SDPA_OUT] = outputs[0];
    tensors[SDPA_LSE] = outputs[1];
    for (int slot : {SDPA_OUT, SDPA_LSE})
        if (tensors[slot])
            describe(form, slot, tensors[slot]->set_output(true));
    for (int slot = 0; slot < SDPA_OFFSETS; slot++)
        if (tensors[SDPA_OFFSETS + slot])
            tensors[slot]->set_ragged_offset(tensors[SDPA_OFFSETS + slot]);
    return graph;
}

/* The two heuristics often agree, and each plan costs a compile. */
static status add_plans(sdpa &into, const std::shared_ptr<Graph> &graph, size_t most)
{
    TRY(check(graph->validate()));
    TRY(check(graph->build_operation_graph(into.handle)));
    TRY(check(graph->create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::B})));
    std::set<std::string> names;
    status outcome = FAIL(STATUS_UNSUPPORTED, "its heuristics list no plan");
    for (int64_t i = 0; i < graph->get_execution_plan_count() && into.plans.size() < most; i++) {
        std::string name;
        TRY(check(graph->get_plan_name_at_index(i, name)));
        if (!names.insert(name).second)
            continue;
        outcome = check(graph->build_plan_at_index(i));
        if (outcome != STATUS_OK)
            continue;
        into.plans.push_back({graph, i});
        into.workspace_bytes =
            std::max(into.workspace_bytes, graph->get_workspace_size_plan_at_index(i));
    }
    return outcome;
}

status sdpa_build(void *library, const sdpa_form *form, int most, sdpa **built)
{
    fe::cudnn_dlhandle = library;
    return without_exceptions([&] {
        sdpa &made = *(*built = new sdpa{});
        TRY(check(fe::detail::create_handle(&made.handle), "cudnnCreate"));
        /* cuDNN has other engines for attention as one operation than for it as a graph of parts.
         * Only the second takes every feature, so its reason is the one to keep. */
        using Way = fe::AttentionImplementation_t;
        without_exceptions(
            [&] { return add_plans(made, graph_of(*form, Way::UNIFIED), (size_t)most / 2); });
        status outcome = without_exceptions(
            [&] { return add_plans(made, graph_of(*form, Way::COMPOSITE), (size_t)most); });
        return made.plans.empty() ? outcome : STATUS_OK;
    });
}

void sdpa_free(sdpa *sdpa)
{
    if (!sdpa)
        return;
    sdpa->plans.clear();
    if (sdpa->handle)
        without_exceptions(
            [&] { return check(fe::detail::destroy_handle(sdpa->handle), "cudnnDestroy"); });
    delete sdpa;
}

int sdpa_plan_count(const sdpa *sdpa)
{
    return (int)sdpa->plans.size();
}

int64_t sdpa_workspace_bytes(const sdpa *sdpa)
{
    return sdpa->workspace_bytes;
}

status sdpa_launch(const sdpa *sdpa, int plan, void *const addresses[SDPA_SLOTS], void *workspace,
                   CUstream stream)
{
    return without_exceptions([&] {
        std::unordered_map<int64_t, void *> bound;
        for (int slot = 0; slot < SDPA_SLOTS; slot++)
            if (addresses[slot])
                bound[uid_of(slot)] = addresses[slot];
        TRY(check(fe::detail::set_stream(sdpa->handle, stream), "cudnnSetStream"));
        const sdpa_plan &chosen = sdpa->plans[(size_t)plan];
        return check(
            chosen.graph->execute_plan_at_index(sdpa->handle, bound, workspace, chosen.index));
    });
}
