// A thread's view of one row of all the operands of a softmax, a norm or a reduction.
//
// Parameters:
//   LANES, TEAM, LOOPS   as in operator/rows.cu
//   AT_ONCE   runs whose weights and biases are loaded together, since no load can pass a store
//   those of operator/summary.cuh
#pragma once

#include "device/shared.cuh"
#include "operator/summary.cuh"

constexpr bool REDUCES = OP >= OP_SUM;

// A weight, a bias or a residual. A thread keeps its part of a vector that serves several rounds:
// single elements in registers, and runs in shared memory.
template <int SLOT, int FORM>
class Input
{
  public:
    const TypeOf<FORM> *start;

    void move_to(const operator_call &call, Line line)
    {
        start = start_of<FORM>(call.inputs[SLOT], line.batch, line.row);
    }

    // With `already`, shared memory still has this span from an earlier row, and nothing is loaded.
    void keep(const operator_arguments &a, const Span &span, bool already = false)
    {
        shared =
            reinterpret_cast<Kept *>(shared_memory + a.grid.shared_offsets[SHARED_INPUTS + SLOT]);
        is_kept = PER == PER_COLUMN;
        if (already || !is_kept)
            return;
        // Beside what a crew holds, there are no registers for all the words at once.
        constexpr int BATCH = KEEPS && !HAS_WHOLE_RUNS ? 4 : HELD;
#pragma unroll
        for (int first = 0; first < HELD; first += BATCH) {
            Fetch<FORM> runs[BATCH];
#pragma unroll
            for (int run = first; run < smaller(first + BATCH, HELD); run++)
                runs[run - first] = load(a.call, span, run);
#pragma unroll
            for (int run = first; run < smaller(first + BATCH, HELD); run++)
                (LANES ? own[run] : shared[place_of(run)]) = runs[run - first].raw();
        }
    }

    Fetch<FORM> fetch(const operator_call &call, const Span &span, int run) const
    {
        if (!is_kept)
            return load(call, span, run);
        return Fetch<FORM>::of(LANES ? own[run] : shared[place_of(run)]);
    }

  private:
    using Kept = Raw<TypeOf<FORM>>;
    static constexpr int PER = INPUT_PER(FORM);

    Fetch<FORM> load(const operator_call &call, const Span &span, int run) const
    {
        Fetch<FORM> fetched;
        const operator_matrix &matrix = call.inputs[SLOT];
        auto *first = start + (PER == PER_ELEMENT || PER == PER_COLUMN ? span.column : 0);
        fetched.load(matrix, first, run * span.gap, span.window_of(run));
        return fetched;
    }

    static u32 place_of(int run)
    {
        return run * (TEAM ? TEAM : blockDim.x) + threadIdx.x;
    }

    bool is_kept = false; // known to the compiler wherever it is used
    Kept own[HELD];
    Kept *shared;
};

struct Row {
    const operator_call &call;
    Ends ends;
    TypeOf<SUM_FORM> *sum;
    Input<SLOT_WEIGHT, WEIGHT_FORM> weight;
    Input<SLOT_BIAS, BIAS_FORM> bias;
    Input<SLOT_RESIDUAL, RESIDUAL_FORM> residual;

    Row(const operator_call &call, u32 line) : call(call)
    {
        move_to(line);
    }

    void move_to(u32 number)
    {
        Line line = Line::numbered(call, number);
        ends = Ends::of(call, line, true);
        sum = const_cast<TypeOf<SUM_FORM> *>(start_of<SUM_FORM>(call.sum, line.batch, line.row));
        weight.move_to(call, line);
        bias.move_to(call, line);
        residual.move_to(call, line);
    }

    int lead() const
    {
        return !FRAMED ? 0 : REDUCES ? lead_of(ends.x) : lead_of(ends.y);
    }

    void keep_vectors(const operator_arguments &a, const Span &span)
    {
        weight.keep(a, span);
        bias.keep(a, span);
        residual.keep(a, span);
    }

    // What is loaded for the LAST time is the first to leave the L2.
    template <bool LAST>
    void fetch_x(const Span &span, Fetch<FORM_OF_X> (&x)[HELD]) const
    {
        auto load_x = [&](bool roomy) {
#pragma unroll
            for (int run = 0; run < HELD; run++)
                x[run].template load<LAST>(call.x, ends.x + span.column, run * span.gap,
                                           span.window_of(run).only_if(ends.reads), roomy);
        };
        has_room(call.x, ends.x + span.column, HELD * span.gap) ? load_x(true) : load_x(false);
    }

    // x, x + residual, or x * weight.
    Held hold(const Span &span, const Fetch<FORM_OF_X> (&x)[HELD]) const
    {
        Fetch<OP == OP_DOT ? WEIGHT_FORM : RESIDUAL_FORM> other[HELD];
#pragma unroll
        for (int run = 0; run < HELD; run++) {
#if OP == OP_DOT
            other[run] = weight.fetch(call, span, run);
#else
            other[run] = residual.fetch(call, span, run);
#endif
        }
        Held held = {span};
#pragma unroll
        for (int run = 0; run < HELD; run++)
            held.runs[run] = combine(x[run], other[run].values());
        return held;
    }

    // Brings the same runs of x, so many rows further on, into the L2.
    void prefetch(const Span &span, int rows) const
    {
        prefetch_runs(ends.x + rows * call.x.ld, span);
    }

    // Brings in all that `fetch_x` and `hold` read.
    void prefetch_all(const Span &span) const
    {
        if (ends.reads)
            prefetch_runs(ends.x, span);
        if (INPUT_PER(RESIDUAL_FORM) == PER_ELEMENT)
            prefetch_runs(residual.start, span);
    }

#if OP < OP_SUM
    // `own` is the summary of what is held, and `whole` that of the row.
    void store(const Held &held, Summary own, Summary whole) const
    {
        u32 zero = WAITS_WIDE ? 0 : unforeseen_zero();
        float centre = whole.centre();
        float factor = whole.factor(own, call);
        Fetch<WEIGHT_FORM> weight_runs[AT_ONCE];
        Fetch<BIAS_FORM> bias_runs[AT_ONCE];
#pragma unroll
        for (int run = 0; run < HELD; run++) {
#pragma unroll
            for (int i = 0; run % AT_ONCE == 0 && i < smaller(AT_ONCE, HELD - run); i++) {
                weight_runs[i] = weight.fetch(call, held, run + i);
                bias_runs[i] = bias.fetch(call, held, run + i);
            }
            Window window = held.window_of(run);
            int step = run * held.gap;
            [[maybe_unused]] Values weights = weight_runs[run % AT_ONCE].values();
            [[maybe_unused]] Values biases = bias_runs[run % AT_ONCE].values();
            Values values = held.runs[run].held_back(zero).values();
            if constexpr (SUM_FORM != 0)
                store_run(sum + held.column + step, narrow_run<TypeOf<SUM_FORM>>(values), window);
#pragma unroll
            for (int i = 0; i < RUN; i++) {
                float value = rounded_product(values.at[i] - centre, factor);
                float times = WEIGHT_FORM ? weights.at[i] : 1;
                values.at[i] = BIAS_FORM ? fmaf(value, times, biases.at[i]) : value * times;
            }
            store_run<LOOPS>(ends.y + held.column + step, narrow_run<Out>(values),
                             window.only_if(ends.writes));
        }
    }
#else
    void store(Summary whole) const
    {
        if (!ends.writes)
            return;
#if OP == OP_ARGMAX
        *ends.y = whole.result;
#else
        narrow(whole.result, *ends.y);
#endif
    }
#endif

  private:
    template <class T>
    static void prefetch_runs(const T *start, const Span &span)
    {
        const T *first = start + span.column;
        compute_now(first);
#pragma unroll
        for (int run = 0; run < HELD; run++)
            if (span.window_of(run).end >= RUN)
                prefetch_line(first + run * span.gap);
    }

    static Raw<Waiting> combine(const Fetch<FORM_OF_X> &x, [[maybe_unused]] Values other)
    {
#if OP != OP_SOFTMAX && OP != OP_DOT && RUN > 1 && !IN2 && !SUM_FORM
        return x.raw();
#else
        Values values = x.values();
#pragma unroll
        for (int i = 0; i < RUN; i++)
            values.at[i] = OP == OP_DOT ? values.at[i] * other.at[i]
                           : RESIDUAL_FORM ? values.at[i] + other.at[i]
                                           : values.at[i];
        if constexpr (SUM_FORM != 0 && WAITS_WIDE)
            values = Raw<TypeOf<SUM_FORM>>::of(values).values();
        return Raw<Waiting>::of(values);
#endif
    }
};
