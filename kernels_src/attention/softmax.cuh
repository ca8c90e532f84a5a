// The running softmax of a band.
#pragma once

#include "attention/scores.cuh"
#include "device/power.cuh"

// A row's weights are exp(score - peak), and add up to `total`.
struct Tally {
    float peak, total;

    // What turns the row's weighted sums into its output.
    float normaliser() const
    {
        return total == 0 ? 0 : reciprocal(total);
    }

    void store_log(const attention_call &call, const Sequence &sequence, Query query,
                   bool wanted) const
    {
        if (LSE)
            store_if(sequence.query_row<float>(call.lse, query.head, query.position),
                     fmaf(peak, score_unit(call), __logf(total)), wanted);
    }
};

class Softmax
{
  public:
    // Turns scores into weights. A peak is raised only once a score is well above it, and so most
    // steps need no `rescale`.
    template <int COUNT>
    void weigh(float (&scores)[COUNT], const attention_call &call)
    {
        constexpr int CHAINS = 4; // of dependent instructions: two for each row
        float rate = score_unit(call) * float(LOG2_E);
        float chains[CHAINS];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            chains[i % CHAINS] = i < CHAINS ? scores[i] : fmaxf(chains[i % CHAINS], scores[i]);
        float highest[] = {fmaxf(chains[0], chains[1]), fmaxf(chains[2], chains[3])};
        raised =
            __any_sync(ALL_LANES, outgrows(0, highest[0], rate) | outgrows(1, highest[1], rate));
        if (raised)
            raise(highest, rate);
        if (any_is_far) {
            const float far[] = {is_far(0, rate) ? peaks[0] : 0, is_far(1, rate) ? peaks[1] : 0};
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                scores[i] -= far[half_of(i)];
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            scores[i] = power_of_two(fmaf(scores[i], rate, -offsets[half_of(i)]));
            totals[half_of(i)] += scores[i];
        }
    }

    // Brings sums that were made with earlier weights up to date.
    template <int COUNT>
    void rescale(float (&sums)[COUNT]) const
    {
        if (!raised)
            return;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] *= shrinkages[half_of(i)];
    }

    Tally tally(int half) const
    {
        float total = totals[half];
#pragma unroll
        for (int other = 1; other < ROW_LANES; other *= 2)
            total += __shfl_xor_sync(ALL_LANES, total, other);
        return {peaks[half], total};
    }

  private:
    // Beyond this, rounding peak * rate would show. Such a peak is subtracted from the scores
    // first.
    static constexpr float FAR = 1 << 12;

    bool outgrows(int half, float score, float rate) const
    {
        constexpr float headroom = 8; // in powers of two; weights must fit in f16
        return (score - peaks[half]) * rate > headroom;
    }

    bool is_far(int half, float rate) const
    {
        return (peaks[half] != MINUS_INFINITY) & (fabsf(peaks[half] * rate) > FAR);
    }

    void raise(float (&highest)[2], float rate)
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
#pragma unroll
            for (int other = 1; other < ROW_LANES; other *= 2)
                highest[half] =
                    fmaxf(highest[half], __shfl_xor_sync(ALL_LANES, highest[half], other));
            bool grows = outgrows(half, highest[half], rate);
            float shrinkage = power_of_two((peaks[half] - highest[half]) * rate);
            shrinkages[half] = grows ? shrinkage : 1;
            peaks[half] = grows ? highest[half] : peaks[half];
            offsets[half] = fabsf(peaks[half] * rate) > FAR ? 0 : peaks[half] * rate;
            totals[half] *= shrinkages[half];
        }
        any_is_far = __any_sync(ALL_LANES, is_far(0, rate) | is_far(1, rate));
    }

    float peaks[2] = {MINUS_INFINITY, MINUS_INFINITY};
    float offsets[2] = {}; // what is taken from score * rate
    float totals[2] = {};  // of this thread's columns
    float shrinkages[2] = {};
    int raised = 0, any_is_far = 0; // the same throughout the warp
};

// The weights of 16 keys as the left operand of a product.
inline uint4 pack_weights(const float *w)
{
    return {narrow_pair(w[0], w[1], Element{}), narrow_pair(w[2], w[3], Element{}),
            narrow_pair(w[4], w[5], Element{}), narrow_pair(w[6], w[7], Element{})};
}
