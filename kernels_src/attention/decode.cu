// Attention for few queries, whose keys are divided three times over so that all SMs stream them:
//
//   among a block's warps, step by step     their shares meet in shared memory
//   among a cluster's `split` blocks        which read each other's
//   among `groups` of clusters              through the workspace, and the kernel `merge`
//
// Each sequence is divided by its own length. Shares are merged in a fixed order. The parameters
// are attention/portable.cuh's, and BLOCKS_PER_SM, which bounds the registers.
#include "attention/portable.cuh"

constexpr int SHARE = SHARE_FLOATS(COLUMNS);
constexpr int STRIPS = COLUMNS / MERGE_COLUMNS;
constexpr int STRIP_LANES = MERGE_COLUMNS / QUAD;

// Four columns of a share.
struct Share {
    Quad sums;
    Tally tally;

    // The same, with its weights taken from a peak that is no lower.
    Share lowered(float peak, float rate) const
    {
        float factor = tally.peak == peak ? 1 : power_of_two((tally.peak - peak) * rate);
        Share share = {{}, {peak, tally.total * factor}};
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            share.sums.at[i] = sums.at[i] * factor;
        return share;
    }

    void operator+=(const Share &other)
    {
        sums += other.sums;
        tally.total += other.tally.total;
    }

    // With this one's peak.
    Share from_lane(int distance) const
    {
        Share share = {{}, {tally.peak, __shfl_xor_sync(ALL_LANES, tally.total, distance)}};
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            share.sums.at[i] = __shfl_xor_sync(ALL_LANES, sums.at[i], distance);
        return share;
    }
};

// LANES threads, STRIP_LANES apart, merge `count` shares, and all get the result. load(i, x) gives
// the four floats from x on of share i.
template <int LANES, class Load>
inline Share merge_shares(const attention_call &call, int count, int x, Load load)
{
    constexpr int IN_FLIGHT = 4;
    float rate = score_unit(call) * float(LOG2_E);
    int own = int(threadIdx.x / STRIP_LANES % LANES);
    Share merged = {{}, {MINUS_INFINITY, 0}};
#pragma unroll 1
    for (int first = 0; first < count; first += IN_FLIGHT * LANES) {
        Share shares[IN_FLIGHT];
        float peak = merged.tally.peak;
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            int index = smaller(first + i * LANES + own, count - 1);
            Quad tally = load(index, COLUMNS);
            shares[i] = {load(index, x), {tally.at[0], tally.at[1]}};
            peak = fmaxf(peak, tally.at[0]);
        }
#pragma unroll
        for (int distance = STRIP_LANES; distance < LANES * STRIP_LANES; distance *= 2)
            peak = fmaxf(peak, __shfl_xor_sync(ALL_LANES, peak, distance));
        merged = merged.lowered(peak, rate);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            if (first + i * LANES + own < count)
                merged += shares[i].lowered(peak, rate);
    }
#pragma unroll
    for (int distance = STRIP_LANES; distance < LANES * STRIP_LANES; distance *= 2)
        merged += merged.from_lane(distance);
    return merged;
}

inline void store_output(const attention_call &call, const Sequence &sequence, Query query,
                         int column, Share share)
{
    share.tally.store_log(call, sequence, query, column == 0);
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        share.sums.at[i] *= share.tally.normaliser();
    if (column < DIM)
        *reinterpret_cast<Run<Element, QUAD> *>(
            sequence.query_row<Element>(call.out, query.head, query.position) + column) =
            narrow_run<Element>(share.sums);
}

// The first group's share in the workspace. The other groups' follow it.
inline float *stored_share(const portable_attention &arguments, int batch, Query query, int column)
{
    const attention_call &call = arguments.call;
    i64 row = (batch * call.heads + query.head) * call.q_len + query.position;
    return arguments.shares + (row * PARTS + column / COLUMNS) * arguments.groups * SHARE;
}

inline int cluster_size(const portable_attention &arguments)
{
    return __CUDA_ARCH__ >= 900 ? arguments.split : 1;
}

inline void meet(const portable_attention &arguments)
{
    if constexpr (__CUDA_ARCH__ >= 900) {
        if (arguments.split > 1)
            return cluster_share();
    }
    __syncthreads();
}

// After this, no thread reads the block's shares. Each has used what it loaded, so no fence is
// needed.
inline void part(const portable_attention &arguments)
{
    if (cluster_size(arguments) == 1)
        return __syncthreads();
    if constexpr (__CUDA_ARCH__ >= 900) {
        cluster_arrive();
        cluster_wait();
    }
}

inline void lay_out_shares(const Attender &attender, int rows)
{
#pragma unroll
    for (int i = 0; i < 2 * BANDS; i++) {
        int band = i / 2;
        int half = i % 2;
        Tally tally = attender.softmax[band].tally(half);
        int row = attender.row(band, half);
        if (row >= rows)
            continue;
        auto *share = reinterpret_cast<float2 *>(shared_memory) +
                      (row * WARPS_N + attender.warp_n()) * (SHARE / 2);
        const float *sums = attender.sums[band];
#pragma unroll
        for (int at = 2 * half; at < COLUMNS / 2; at += 4)
            share[(first_column() + column_of(at)) / 2] = {sums[at], sums[at + 1]};
        if (first_column() == 0)
            share[COLUMNS / 2] = {tally.peak, tally.total};
    }
}

// Each of the cluster's blocks merges some of the tile's strips, with LANES threads to a column.
template <int LANES>
inline void merge_cluster(const portable_attention &arguments, const Tile &tile, int group)
{
    constexpr int TEAM = LANES * STRIP_LANES;
    int split = cluster_size(arguments);
    int strips = tile.rows() * STRIPS;
    int thread = int(blockIdx.x % split * THREADS + threadIdx.x);
    for (int first = thread / WARP * (WARP / TEAM); first < strips;
         first += split * THREADS / TEAM) {
        int strip = first + thread % WARP / TEAM;
        int row = smaller(strip, strips - 1) / STRIPS;
        int x = strip % STRIPS * MERGE_COLUMNS + thread % STRIP_LANES * QUAD;
        Share share = merge_shares<LANES>(tile.call, split * WARPS_N, x, [&](int i, int at) {
            u32 address = shared_address(shared_memory) +
                          ((row * WARPS_N + i % WARPS_N) * SHARE + at) * sizeof(float);
            if constexpr (LANES > 1 && __CUDA_ARCH__ >= 900)
                return load_from_cluster(cluster_address(address, i / WARPS_N));
            else
                return load_shared<Quad>(address);
        });
        if (strip >= strips || thread % TEAM >= STRIP_LANES)
            continue;
        Query query = tile.query(row);
        if (arguments.groups == 1) {
            store_output(tile.call, tile.sequence, query, tile.column + x, share);
            continue;
        }
        float *stored =
            stored_share(arguments, tile.sequence.batch, query, tile.column) + group * SHARE;
        *reinterpret_cast<Quad *>(stored + x) = share.sums;
        if (x == 0)
            *reinterpret_cast<Quad *>(stored + COLUMNS) = {{share.tally.peak, share.tally.total}};
    }
}

// A block's work on one tile.
struct Errand {
    Place place;
    int group, piece, pieces;

    Errand(const portable_attention &arguments, u32 item)
    {
        u32 split = cluster_size(arguments);
        u32 index = item / arguments.groups;
        place = Place::of(index / arguments.walk.tiles, index % arguments.walk.tiles,
                          arguments.call.kv_heads);
        group = int(item % arguments.groups);
        piece = int(group * split + blockIdx.x % split);
        pieces = int(arguments.groups * split);
    }

    // In whole steps.
    Span keys(const Tile &tile) const
    {
        Span all = tile.keys();
        u32 steps = ceil_div(larger(all.end - all.first, 0), TILE_N);
        int each = int(steps / pieces);
        int longer = int(steps % pieces);
        int first = all.first + (piece * each + smaller(piece, longer)) * TILE_N;
        return {first, smaller(first + (each + (piece < longer)) * TILE_N, all.end)};
    }
};

// The previous kernel may yet change the lengths and pages, and then this only fetches in vain.
inline void prefetch_keys(const portable_attention &arguments, const Errand &errand)
{
    constexpr int LINE = CACHE_LINE_BYTES / ELEMENT_BYTES;
    const attention_call &call = arguments.call;
    const Tile tile(call, errand.place);
    if (tile.rows() <= 0)
        return;
    Span keys = errand.keys(tile);
    int end = smaller(keys.end, keys.first + arguments.prefetch * TILE_N);
#pragma unroll 1
    for (int key = keys.first + int(threadIdx.x); key < end; key += THREADS) {
        const Element *k = tile.sequence.key_row<true>(call, call.k, tile.kv_head, key);
        const Element *v = tile.sequence.key_row<true>(call, call.v, tile.kv_head, key);
#pragma unroll
        for (int x = 0; x < DIM; x += LINE) {
            prefetch_line(k + x);
            prefetch_line(v + x);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    attention(const __grid_constant__ portable_attention arguments)
{
    u32 split = cluster_size(arguments);
    u32 item = blockIdx.x / split;
    Errand errand(arguments, item);
    if (arguments.prefetch)
        prefetch_keys(arguments, errand);
    compute_now(errand.place.batch, errand.place.head, errand.place.tile, errand.piece);
    wait_for_previous_kernel();
    let_next_kernel_start();
#pragma unroll 1
    for (;;) {
        const Tile tile(arguments.call, errand.place);
        if (tile.rows() > 0) {
            Attender attender(tile);
            attender.attend(errand.keys(tile));
            lay_out_shares(attender, tile.rows());
            meet(arguments);
            if (split > 1)
                merge_cluster<WARP / STRIP_LANES>(arguments, tile, errand.group);
            else
                merge_cluster<1>(arguments, tile, errand.group);
            part(arguments);
        }
        item += gridDim.x / split;
        if (item >= arguments.walk.strands * arguments.walk.tiles * arguments.groups)
            return;
        errand = Errand(arguments, item);
    }
}

// Where a warp of `merge` works.
struct Strip {
    int batch;
    Query query;
    int column, x; // its part's first, and the thread's within that

    Strip(const attention_call &call, u32 index)
    {
        u32 row = index / (PARTS * STRIPS);
        u32 head = row / call.q_len;
        batch = int(head / call.heads);
        query = {int(head % call.heads), int(row % call.q_len)};
        column = int(index / STRIPS % PARTS * COLUMNS);
        x = int(index % STRIPS * MERGE_COLUMNS + threadIdx.x % STRIP_LANES * QUAD);
    }
};

// Merges the groups' shares.
extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    merge(const __grid_constant__ portable_attention arguments)
{
    constexpr int WARPS_OF_BLOCK = MERGE_THREADS / WARP;
    const attention_call &call = arguments.call;
    u32 strips = call.batch * call.heads * call.q_len * (PARTS * STRIPS);
    let_next_kernel_start();
#pragma unroll 1
    for (u32 index = blockIdx.x * WARPS_OF_BLOCK + threadIdx.x / WARP; index < strips;
         index += gridDim.x * WARPS_OF_BLOCK) {
        const Strip strip(call, index);
        const float *stored = stored_share(arguments, strip.batch, strip.query, strip.column);
        compute_now(stored);
        wait_for_previous_kernel();
        Sequence sequence = Sequence::of(call, strip.batch);
        // The shares of a query beyond the sequence were never written, and are thrown away.
        Share share =
            merge_shares<WARP / STRIP_LANES>(call, arguments.groups, strip.x, [&](int i, int at) {
                return *reinterpret_cast<const Quad *>(stored + i * SHARE + at);
            });
        if (threadIdx.x % WARP < STRIP_LANES && strip.query.position < sequence.queries.count)
            store_output(call, sequence, strip.query, strip.column + strip.x, share);
    }
}
