// What an operator must know of a whole row. Each Summary is made `of` a thread's values, and is
// `merged` with another, or `across` lanes, in a fixed order. Its default stands for no values.
//
// Parameters: those of operator/held.cuh.
#pragma once

#include "device/activation.cuh"
#include "operator/held.cuh"
#include "operator/lanes.cuh"

inline Waiting waiting(float value)
{
    Waiting rounded;
    narrow(value, rounded);
    return rounded;
}

// NaN counts as the greatest.
inline float greater(float a, float b)
{
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a != a ? a : b != b ? b : fmaxf(a, b);
#endif
}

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
        held.replace_each([&](float value) { return rounded_product(call.scale, value); });
        held.pad(MINUS_INFINITY);
        held.each([&](float value) { own.peak = fmaxf(own.peak, value); });
        held.replace_each([&](float value) { return fall(value, own.peak); });
        held.each([&](float value) { own.total += value; });
        return own;
    }

    Summary merged(Summary other) const
    {
        float both = fmaxf(peak, other.peak);
        return {both, total * fall(peak, both) + other.total * fall(other.peak, both)};
    }

    Summary across(Lanes lanes) const
    {
        float top = lanes.fold(peak, [](float a, float b) { return fmaxf(a, b); });
        return {top, lanes.sum(rounded_product(total, fall(peak, top)))};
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
        Waiting filler = held.runs[0].element(RUN - 1);
        if (held.window.end < RUN) {
            filler = {};
            held.window.each([&](int i) { filler = held.runs[0].element(i); });
        }
        int count = held.pad(filler);
        float pivot = widen(filler);
        float sum = 0;
        float squares = 0;
        held.each([&](float value) {
            float step = value - pivot;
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

    Summary across(Lanes lanes) const
    {
        float pivot = lanes.first(mean);
        float step = mean - pivot;
        auto [all, steps] = lanes.sum(Run<float, 2>{count, rounded_product(count, step)}).at;
        float shift = rounded_product(steps, reciprocal(fmaxf(all, 1)));
        step -= shift;
        return {all, pivot + shift, lanes.sum(fmaf(count * step, step, squares))};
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
        held.pad(waiting(MINUS_INFINITY));
        held.each([&](float value) { own = own.merged({value}); });
        return own;
    }

    Summary merged(Summary other) const
    {
        return {greater(result, other.result)};
    }

    Summary across(Lanes lanes) const
    {
        return {lanes.fold(result, greater)};
    }
};

#elif OP == OP_ARGMAX
// Tells with one comparison whether a value is at a peak, which may be NaN.
class Bar
{
  public:
    // Below minus infinity comes a NaN, which nothing is at or under.
    explicit Bar(float peak)
        : below(peak != peak ? -MINUS_INFINITY
                : peak > 0   ? bits_as<float>(bits_as<u32>(peak) - 1)
                             : bits_as<float>(bits_as<u32>(-fabsf(peak)) + 1))
    {
    }

    bool is_reached_by(float value) const
    {
        return !(value <= below);
    }

  private:
    const float below;
};

struct Summary {
    float peak = MINUS_INFINITY;
    int result = -1; // which as unsigned comes after every column

    // Finds the first run with the peak, and then the first place in that.
    static Summary of(Held &held, const operator_call &call)
    {
        held.pad(waiting(MINUS_INFINITY));
        float peak = MINUS_INFINITY;
        float tops[HELD];
#pragma unroll
        for (int run = 0; run < HELD; run++) {
            Values values = held.runs[run].values();
            tops[run] = values.at[0];
#pragma unroll
            for (int i = 1; i < RUN; i++)
                tops[run] = greater(tops[run], values.at[i]);
            peak = greater(peak, tops[run]);
        }
        const Bar bar(peak);
        Raw<Waiting> best = held.runs[HELD - 1];
        int best_run = HELD - 1;
#pragma unroll
        for (int run = HELD - 2; run >= 0; run--) {
            bool wins = bar.is_reached_by(tops[run]);
            best_run = wins ? run : best_run;
#pragma unroll
            for (int i = 0; i < Raw<Waiting>::WORDS; i++)
                best.words.at[i] = wins ? held.runs[run].words.at[i] : best.words.at[i];
        }
        int place = RUN - 1;
#pragma unroll
        for (int i = RUN - 2; i >= 0; i--)
            place = bar.is_reached_by(widen(best.element(i))) ? i : place;
        // A filler before the row wins only where its first element would.
        i64 column = max(held.column + (best_run * held.gap + place), i64(0));
        return {peak, column < call.columns ? int(column) : -1};
    }

    Summary merged(Summary other) const
    {
        float top = greater(peak, other.peak);
        return {top, int(min(claim(top), other.claim(top)))};
    }

    Summary across(Lanes lanes) const
    {
        float top = lanes.fold(peak, greater);
        return {top, int(lanes.fold(claim(top), [](u32 a, u32 b) { return min(a, b); }))};
    }

  private:
    u32 claim(float top) const
    {
        return peak >= top || peak != peak ? result : -1;
    }
};

#else
// The sum of the values or, for the RMS norm, of their squares. A dot's values are its products.
struct Summary {
    float result = 0;

    static Summary of(Held &held, const operator_call &)
    {
        Summary own;
        held.pad({});
        held.each([&](float term) {
            own.result = OP == OP_RMS_NORM ? fmaf(term, term, own.result) : own.result + term;
        });
        return own;
    }

    Summary merged(Summary other) const
    {
        return {result + other.result};
    }

    Summary across(Lanes lanes) const
    {
        return {lanes.sum(result)};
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
