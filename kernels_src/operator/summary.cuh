// What an operator must know of a whole row. Each Summary is made `of` a thread's values, and
// `merged` with others in a fixed order. Its default stands for no values.
//
// Parameters: OP, HELD, SUM_FORM, which is 0 if no sum is stored, and those of operator/runs.cuh.
#pragma once

#include "device/activation.cuh"
#include "operator/runs.cuh"

// Where a thread's runs are in a row: from `column` on, `gap` apart.
struct Span {
    i64 column;
    int gap;
    Window window; // of the first

    Window window_of(int run) const
    {
        return {run ? 0 : window.first, window.end - run * gap};
    }
};

constexpr int WEIGHT_FORM = IN0, BIAS_FORM = IN1, RESIDUAL_FORM = IN2;
static_assert(SLOT_WEIGHT == 0 && SLOT_BIAS == 1 && SLOT_RESIDUAL == 2);

// A norm's values wait for the row's summary in the narrowest type that holds them exactly.
using Exact = Either<SUM_FORM != 0, TypeOf<SUM_FORM>, Either<RESIDUAL_FORM != 0, float, Element>>;
#define WAITS_NARROW ((OP == OP_LAYER_NORM || OP == OP_RMS_NORM) && RUN > 1)

struct Held : Span {
    Values runs[HELD];
    Raw<Exact> exact[HELD];

    // visit(value, whether it is in the row, its number)
    template <bool BACKWARDS = false, class Visit>
    void each(Visit visit)
    {
#pragma unroll
        for (int turn = 0; turn < HELD * RUN; turn++) {
            int i = BACKWARDS ? HELD * RUN - 1 - turn : turn;
            visit(runs[i / RUN].at[i % RUN], window_of(i / RUN).has(i % RUN), i);
        }
    }
};

#if OP == OP_SOFTMAX
struct Summary {
    float peak = MINUS_INFINITY;
    float total = 0; // of exp(value - peak)

    // A peak of minus infinity gives zeros, not NaN.
    static float fall(float value, float peak)
    {
        return power_of_two((value - (peak == MINUS_INFINITY ? 0 : peak)) * float(LOG2_E));
    }

    // Leaves those exponentials in place of the values.
    static Summary of(Held &held, const operator_call &call)
    {
        Summary own;
        // ptxas would read the parameter again for each value that counts.
        float scale = bits_as<float>(bits_as<u32>(call.scale) ^ unforeseen_zero());
        held.each([&](float &value, bool counts, int) {
            if (HAS_WHOLE_RUNS) // one that does not count is 0
                value = fmaf(call.scale, value, counts ? -0.0f : MINUS_INFINITY);
            else
                value = counts ? rounded_product(scale, value) : MINUS_INFINITY;
            own.peak = fmaxf(own.peak, value);
        });
        held.each([&](float &value, bool, int) { own.total += value = fall(value, own.peak); });
        return own;
    }

    Summary merged(Summary other) const
    {
        float both = fmaxf(peak, other.peak);
        return {both, total * fall(peak, both) + other.total * fall(other.peak, both)};
    }

    // A value becomes (value - centre) * factor.
    float centre() const
    {
        return 0;
    }

    float factor(Summary own, const operator_call &) const
    {
        return total == 0 ? 0 : fall(own.peak, peak) * reciprocal(total);
    }
};

#elif OP == OP_LAYER_NORM
// Merged as Chan, Golub and LeVeque do, so that a large mean costs the variance no accuracy.
struct Summary {
    float count = 0, mean = 0;
    float squares = 0; // about the mean

    static Summary of(Held &held, const operator_call &)
    {
        float pivot = 0;
        int count = 0;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            pivot = held.window.has(i) ? held.runs[0].at[i] : pivot;
#pragma unroll
        for (int run = 0; run < HELD; run++)
            count += held.window_of(run).count();
        float sum = 0;
        float squares = 0;
        held.each([&](float value, bool counts, int) {
            float step = counts ? value - pivot : 0;
            sum += step;
            squares = fmaf(step, step, squares);
        });
        float shift = sum * reciprocal(float(max(count, 1)));
        return {float(count), pivot + shift, fabsf(fmaf(-sum, shift, squares))};
    }

    Summary merged(Summary other) const
    {
        float both = count + other.count;
        float share = count == 0 ? 1 : other.count * reciprocal(both);
        float step = other.mean - mean;
        return {both, fmaf(step, share, mean),
                fmaf(step, step * (count * share), squares + other.squares)};
    }

    float centre() const
    {
        return mean;
    }

    float factor(Summary, const operator_call &call) const
    {
        return rsqrtf(fmaf(squares, reciprocal(float(call.columns)), call.epsilon));
    }
};

#elif OP == OP_MAX
struct Summary {
    float result = MINUS_INFINITY;

    static Summary of(Held &held, const operator_call &)
    {
        Summary own;
        held.each([&](float value, bool counts, int) {
            own = own.merged({counts ? value : MINUS_INFINITY});
        });
        return own;
    }

    Summary merged(Summary other) const
    {
        return {(other.result > result) | (other.result != other.result) ? other.result : result};
    }
};

#elif OP == OP_ARGMAX
struct Summary {
    float peak = MINUS_INFINITY;
    int result = -1; // which as unsigned comes after every column

    static Summary of(Held &held, const operator_call &)
    {
        Summary own;
        held.each<true>([&](float value, bool counts, int i) {
            bool wins = counts & ((value >= own.peak) | (value != value)); // with no branch
            own.peak = wins ? value : own.peak;
            own.result = wins ? i : own.result;
        });
        int column = int(held.column + own.result / RUN * held.gap + own.result % RUN);
        return {own.peak, own.result < 0 ? -1 : column};
    }

    Summary merged(Summary other) const
    {
        bool is_nan = peak != peak;
        bool other_is_nan = other.peak != other.peak;
        bool ties = other.peak == peak || (is_nan && other_is_nan);
        bool loses = ties ? u32(other.result) < u32(result) : other.peak > peak || other_is_nan;
        return loses ? other : *this;
    }
};

#else
// The sum of the values or, for the RMS norm, of their squares. A dot's values are its products.
struct Summary {
    float result = 0;

    static Summary of(Held &held, const operator_call &)
    {
        Summary own;
        held.each([&](float value, bool counts, int) {
            float term = counts ? value : 0;
            own.result = OP == OP_RMS_NORM ? fmaf(term, term, own.result) : own.result + term;
        });
        return own;
    }

    Summary merged(Summary other) const
    {
        return {result + other.result};
    }

    float centre() const
    {
        return 0;
    }

    float factor(Summary, const operator_call &call) const
    {
        return rsqrtf(fmaf(result, reciprocal(float(call.columns)), call.epsilon));
    }
};
#endif
