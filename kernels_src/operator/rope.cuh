// Rotary position embedding. An item is two runs of a head, which hold whole pairs between them, so
// y may be x.
//
// Parameters: HEAD_DIM, ROTARY_DIM, INTERLEAVED, and those of operator/runs.cuh. Runs are whole.
#pragma once

#include "operator/runs.cuh"

constexpr int HALF = ROTARY_DIM / 2;
constexpr int HEAD_ITEMS = HEAD_DIM / (2 * RUN);
static_assert(HAS_WHOLE_RUNS && HALF % RUN == 0 && HEAD_DIM % (2 * RUN) == 0);

// Turns (a, b) and scales it. sincosf would need a stack for the angles of far positions.
inline void turn(float &a, float &b, float angle, float scale)
{
    constexpr double per_pi = 0.3183098861837907;
    constexpr float high = float(per_pi);
    constexpr float low = float(per_pi - high);
    float whole_turns = rintf(angle * (high / 2));
    float half_turns = fmaf(angle, low, fmaf(angle, high, -2 * whole_turns));
    float sine;
    float cosine;
    if (sizeof(Out) == sizeof(float))
        sincospif(half_turns, &sine, &cosine);
    else // far cheaper, and good to 2^-21
        __sincosf(half_turns * float(1 / per_pi), &sine, &cosine);
    float was = a;
    a = scale * fmaf(was, cosine, -rounded_product(b, sine));
    b = scale * fmaf(b, cosine, rounded_product(was, sine));
}

class Work
{
  public:
    void load(const operator_call &call, Item item, Ends ends)
    {
        i64 head = item.place / HEAD_ITEMS;
        first_pair = int(item.place % HEAD_ITEMS) * RUN;
        bool is_apart = first_pair < HALF && !(INTERLEAVED && RUN == 1);
        i64 column = head * HEAD_DIM + (is_apart ? first_pair : 2 * first_pair);
        gap = is_apart ? HALF : RUN;
        y = ends.y + column;
        window = Window{0, RUN}.only_if(ends.writes);
        turns = ends.writes && first_pair < HALF && head < call.rotary_heads;
        x[0].load(call.x, ends.x, column, window.only_if(ends.reads));
        x[1].load(call.x, ends.x, column + gap, window.only_if(ends.reads));
        position = turns && call.positions ? item.line.index(call, call.positions) : item.line.row;
    }

    void store(const operator_call &call) const
    {
        Values v[2] = {x[0].values(), x[1].values()};
        if (turns) {
#pragma unroll
            for (int i = 0; i < RUN; i++) {
                auto angle = [&](int pair) {
                    return rounded_product(float(position), call.frequencies[pair]);
                };
                if constexpr (INTERLEAVED && RUN > 1) {
                    int run = 2 * i / RUN;
                    int at = 2 * i % RUN;
                    turn(v[run].at[at], v[run].at[at + 1],
                         angle((first_pair + run * HALF + at) / 2), call.scale);
                } else {
                    turn(v[0].at[i], v[1].at[i], angle(first_pair + i), call.scale);
                }
            }
        }
        store_run(y, narrow_run<Out>(v[0]), window);
        store_run(y + gap, narrow_run<Out>(v[1]), window);
    }

  private:
    Out *y;
    Window window;
    int first_pair, gap;
    bool turns;
    i64 position;
    Fetch<FORM_OF_X> x[2];
};
