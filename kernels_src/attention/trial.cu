// Makes and judges the data on which attention kernels are checked and timed. The reference is
// fp64, and shares no indexing, masking, conversion or softmax code with any family. It covers a
// sample of whole rows, which for a small problem is all of them.
//
// It has no parameters, so that one compile serves every problem.
#include "attention/trial.h"
#include "trial/data.cuh"

constexpr u32 F32_MINUS_INFINITY = 0xff800000;
constexpr float LARGEST_NORMAL = 6; // random_normal gives nothing larger

struct Place {
    int batch, head, row;
};

inline int length_of(const trial_rows &rows, int batch)
{
    return rows.lengths.counts ? rows.lengths.counts[batch] : rows.longest;
}

inline i64 index_of(const trial_rows &rows, Place place)
{
    i64 outer = place.batch;
    i64 row = place.row + (rows.lengths.starts ? rows.lengths.starts[place.batch] : 0);
    if (rows.pages) {
        outer = rows.pages[outer * rows.pages_stride + place.row / rows.page_rows];
        row = place.row % rows.page_rows;
    }
    return outer * rows.tensor.batch_stride + place.head * rows.tensor.head_stride +
           row * rows.tensor.row_stride;
}

inline double element(const trial_rows &rows, i64 index)
{
    return value_of(load(rows.tensor.data, index, rows.type), rows.type);
}

inline i64 count_rows(const trial_rows &rows)
{
    return i64(rows.batch) * rows.heads * rows.longest;
}

inline Place place_of(const trial_rows &rows, i64 number)
{
    i64 matrix = number / rows.longest;
    return {int(matrix / rows.heads), int(matrix % rows.heads), int(number % rows.longest)};
}

// Visits the elements within their sequences' lengths, a warp to a row, in each of `copies`.
template <class Visit>
inline void for_each_element(const trial_rows &rows, i64 copies, Visit visit)
{
    for_each_index(copies * count_rows(rows) * WARP, [&](i64 i) {
        Place place = place_of(rows, i / WARP % count_rows(rows));
        if (place.row >= length_of(rows, place.batch))
            return;
        i64 copy = i / WARP / count_rows(rows);
        i64 first = index_of(rows, place);
#pragma unroll 1
        for (int column = int(i % WARP); column < rows.columns; column += WARP)
            visit(copy, first + column);
    });
}

// The first is odd, for a batch of one. Then each side's extremes meet the other's usual lengths.
inline int uneven_length(int batch, int longest, bool of_keys)
{
    int empty = of_keys ? 3 : 4;
    int single = of_keys ? 2 : 5;
    if (batch == 0)
        return (longest - longest / 4 - 1) | 1;
    if (batch == 1)
        return longest;
    if (batch == empty || batch == single)
        return batch == single;
    return 1 + int(scramble(2 * batch + of_keys) % longest);
}

// For one thread. Packed sequences have a few rows between them, where there is room.
extern "C" __global__ void make_lengths(const trial_lengths lengths)
{
    constexpr int gap = 3;
    if (threadIdx.x != 0)
        return;
    int start = 0;
    for (int batch = 0; batch <= lengths.batch; batch++) {
        int count = uneven_length(batch, lengths.longest, lengths.of_keys);
        lengths.uneven_counts[batch] = count;
        lengths.full_counts[batch] = lengths.longest;
        if (!lengths.full_starts)
            continue;
        lengths.uneven_starts[batch] = start;
        lengths.full_starts[batch] = batch * lengths.longest;
        start += batch < lengths.batch ? smaller(count + gap, lengths.longest) : 0;
    }
}

extern "C" __global__ void make_pages(const trial_pages table)
{
    for_each_index(table.count,
                   [&](i64 i) { table.pages[i] = int((i + 1) * table.step % table.count); });
}

extern "C" __global__ void fill_rows(const trial_rows_fill fill)
{
    const trial_rows &rows = fill.rows;
    for_each_element(rows, fill.set_count, [&](i64 set, i64 index) {
        index += set * fill.set_bytes / bytes_of(rows.type);
        store(rows.tensor.data, index, rows.type, random_normal(fill.seed + index, rows.type));
    });
}

inline Bits minus_infinity(int type)
{
    if (type == TRIAL_F16)
        return F16_SIGN | F16_EXPONENT;
    return type == TRIAL_BF16 ? F32_MINUS_INFINITY >> 16 : F32_MINUS_INFINITY;
}

// An eighth of the keys are hidden. Some lines hide all, and some their first three quarters.
extern "C" __global__ void fill_mask(const trial_mask_fill fill)
{
    for_each_index(fill.count * fill.set_count, [&](i64 i) {
        i64 index = i % fill.count;
        i64 kind = index / fill.pitch % 29;
        bool hidden = scramble(index) % 8 == 0 || kind == 3 ||
                      (kind == 6 && index % fill.pitch < fill.pitch * 3 / 4);
        store(fill.data + i / fill.count * fill.set_bytes, index, fill.type,
              hidden ? minus_infinity(fill.type) : random_normal(-1 - i, fill.type));
    });
}

// Samples go round the heads. Each head gets its last row, then its first, and then by turns one
// beside a tile's edge and one at random.
inline Place sample_of(const attention_trial &trial, int sample)
{
    const trial_rows &q = trial.q;
    if (trial.samples == count_rows(q))
        return place_of(q, sample);
    i64 matrices = i64(q.batch) * q.heads;
    u64 luck = scramble(sample);
    bool has_all = matrices <= trial.samples;
    i64 matrix =
        has_all ? sample % matrices : (sample * matrices + i64(luck % matrices)) / trial.samples;
    int turn = has_all ? int(sample / matrices) : sample % 8;
    Place place = {int(matrix / q.heads), int(matrix % q.heads), 0};
    int length = larger(length_of(q, place.batch), 1);
    int row = int((luck >> 32) % length);
    int edge = row & -(16 << (luck >> 8 & 3));
    if (turn == 0)
        place.row = length - 1;
    else if (turn > 1)
        place.row = turn % 2 ? row : larger(edge - int(luck >> 16 & 1), 0);
    return place;
}

inline bool is_visible(const attention_trial &trial, Place query, int key)
{
    int keys = length_of(trial.k, query.batch);
    int behind = trial.top_left ? query.row - key
                                : (keys - key) - (length_of(trial.q, query.batch) - query.row);
    if (key >= keys)
        return false;
    return !trial.causal || (behind >= -trial.ahead && (!trial.window || behind < trial.window));
}

// exp(score). The trial's scores are small, so none needs the highest taken off.
inline double weight_of(const attention_trial &trial, Place place, const double *query, Place key)
{
    double bias = 0;
    if (trial.mask.tensor.data) {
        i64 index = index_of(trial.mask, place) + key.row;
        if (load(trial.mask.tensor.data, index, trial.mask.type) == minus_infinity(trial.mask.type))
            return 0;
        bias = element(trial.mask, index);
    }
    const u16 *row = static_cast<const u16 *>(trial.k.tensor.data) + index_of(trial.k, key);
    double score = 0;
#pragma unroll 8
    for (int column = 0; column < trial.q.columns; column++)
        score += query[column] * value_of(row[column], trial.k.type);
    score *= trial.scale;
    if (trial.softcap > 0)
        score = trial.softcap * (1 - 2 / (1 + exp(2 * score / trial.softcap)));
    return exp(score + bias);
}

// Of terms, and of their squares.
struct Sum {
    double value, squares;

    void add(double term)
    {
        value += term;
        squares += term * term;
    }
};

// A key for each thread. A hidden one has no weight, and lends the row of the sequence's first.
struct Chunk {
    double weights[TRIAL_THREADS];
    const u16 *values[TRIAL_THREADS];
};

struct RowSums {
    Sum weights;
    Sum columns[TRIAL_WIDEST / TRIAL_THREADS];

    void add(const Chunk &chunk, int count, const trial_rows &v)
    {
        for (int key = 0; key < count; key++)
            weights.add(chunk.weights[key]);
#pragma unroll
        for (int i = 0; i < TRIAL_WIDEST / TRIAL_THREADS; i++) {
            int column = i * TRIAL_THREADS + int(threadIdx.x);
#pragma unroll 4
            for (int key = 0; key < (column < v.columns ? count : 0); key++)
                columns[i].add(chunk.weights[key] * value_of(chunk.values[key][column], v.type));
        }
    }
};

inline RowSums sum_row(const attention_trial &trial, Place place)
{
    static __shared__ double query[TRIAL_WIDEST];
    static __shared__ Chunk chunk;
    for (int column = int(threadIdx.x); column < trial.q.columns; column += TRIAL_THREADS)
        query[column] = element(trial.q, index_of(trial.q, place) + column);
    int kv_head = int(i64(place.head) * trial.k.heads / trial.q.heads);
    int keys = length_of(trial.k, place.batch);
    RowSums sums = {};
    for (int first = 0; first < keys; first += TRIAL_THREADS) {
        Place key = {place.batch, kv_head, first + int(threadIdx.x)};
        bool visible = is_visible(trial, place, key.row);
        if (!__syncthreads_or(visible))
            continue;
        chunk.weights[threadIdx.x] = visible ? weight_of(trial, place, query, key) : 0;
        key.row = visible ? key.row : 0;
        chunk.values[threadIdx.x] =
            static_cast<const u16 *>(trial.v.tensor.data) + index_of(trial.v, key);
        __syncthreads();
        sums.add(chunk, smaller<int>(keys - first, TRIAL_THREADS), trial.v);
    }
    return sums;
}

inline float2 *references_of(const attention_trial &trial, int sample)
{
    return reinterpret_cast<float2 *>(trial.references) + i64(sample) * (trial.q.columns + 1);
}

// One block for each sample. The weights' errors are independent, so they add as squares. A bound
// on their worst case would pass a long row that lacked whole blocks of keys.
extern "C" __global__ void __launch_bounds__(TRIAL_THREADS) refer(const attention_trial trial)
{
    constexpr float margin = 4; // a rounding's deviation is under 0.6 of its bound
    constexpr float underflow = 0x1p-22f;
    Place place = sample_of(trial, int(blockIdx.x));
    if (place.row >= length_of(trial.q, place.batch))
        return;
    RowSums sums = sum_row(trial, place);
    float2 *references = references_of(trial, int(blockIdx.x));
    auto error = float(trial.weight_error + trial.error_per_key * length_of(trial.k, place.batch));
    double share = sums.weights.value > 0 ? 1 / sums.weights.value : 0;
#pragma unroll
    for (int i = 0; i < TRIAL_WIDEST / TRIAL_THREADS; i++) {
        int column = i * TRIAL_THREADS + int(threadIdx.x);
        auto value = float(sums.columns[i].value * share);
        float spread = sqrtf(float(sums.columns[i].squares * share * share)) +
                       sqrtf(float(sums.weights.squares * share * share)) * fabsf(value);
        float bound = margin * error * spread + float(trial.rounding) * fabsf(value) + underflow;
        if (column < trial.q.columns)
            references[column] = {value, share > 0 ? bound : 0};
    }
    if (threadIdx.x == 0)
        references[trial.q.columns] = {float(log(sums.weights.value)), error};
}

inline void compare_row(const attention_trial &trial, int sample, int lane, attention_tally &tally)
{
    Place place = sample_of(trial, sample);
    if (place.row >= length_of(trial.q, place.batch))
        return;
    const float2 *references = references_of(trial, sample);
    i64 first = index_of(trial.out, place);
#pragma unroll 1
    for (int column = lane; column < trial.out.columns; column += WARP) {
        float2 reference = references[column];
        double error = element(trial.out, first + column) - reference.x;
        tally.compared.wrong += !(fabs(error) <= reference.y);
        tally.compared.squared_error += error * error;
        tally.compared.squared_reference += double(reference.x) * reference.x;
        tally.elements += reference.x != 0;
    }
    if (lane == 0 && trial.lse.tensor.data) {
        float2 reference = references[trial.out.columns];
        double found = element(trial.lse, index_of(trial.lse, place));
        tally.compared.wrong += !(found == reference.x || fabs(found - reference.x) <= reference.y);
    }
}

// Of `count` 16-bit words, those that are no longer poison.
inline int count_written(const void *data, i64 first, int count)
{
    int written = 0;
    for (int i = 0; i < count; i++)
        written += static_cast<const u16 *>(data)[first + i] != u16(TRIAL_POISON * 0x101);
    return written;
}

// Strays are all the words that were written, less those of the outputs' elements.
extern "C" __global__ void judge(const attention_trial trial)
{
    constexpr double largest_lse = 64;
    attention_tally tally = {};
    for_each_index(i64(trial.samples) * WARP,
                   [&](i64 i) { compare_row(trial, int(i / WARP), int(i % WARP), tally); });
    for_each_element(trial.out, 1, [&](i64, i64 index) {
        tally.compared.wrong += !(fabs(element(trial.out, index)) <= LARGEST_NORMAL);
        tally.strays -= count_written(trial.out.tensor.data, index, 1);
    });
    for_each_element(trial.lse, trial.lse.columns, [&](i64, i64 index) {
        tally.compared.wrong += !(element(trial.lse, index) <= largest_lse);
        tally.strays -= count_written(trial.lse.tensor.data, 2 * index, 2);
    });
    for_each_index(trial.written_bytes / 2,
                   [&](i64 i) { tally.strays += count_written(trial.written, i, 1); });
    add_over_warp(&trial.tally->compared.squared_error, tally.compared.squared_error);
    add_over_warp(&trial.tally->compared.squared_reference, tally.compared.squared_reference);
    add_over_warp(&trial.tally->compared.wrong, tally.compared.wrong);
    add_over_warp(&trial.tally->elements, tally.elements);
    add_over_warp(&trial.tally->strays, tally.strays);
}
