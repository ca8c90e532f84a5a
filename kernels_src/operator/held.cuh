// The runs of a row that a thread has in its registers.
//
// Parameters: OP, HELD, SUM_FORM, which is 0 if no sum is stored, and those of operator/runs.cuh.
#pragma once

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

// Values wait in the narrowest type that holds them exactly, where that saves registers.
constexpr bool WAITS_WIDE =
    OP == OP_SOFTMAX || OP == OP_DOT || RUN == 1 || (RESIDUAL_FORM && !SUM_FORM);
using Waiting = Either<WAITS_WIDE, float, Either<SUM_FORM != 0, TypeOf<SUM_FORM>, Element>>;

struct Held : Span {
    Raw<Waiting> runs[HELD];

    // Puts the filler wherever the row is not, so that no element needs a test later. Few threads
    // have such places, and only at their ends. Returns how many elements are in the row.
    int pad(Waiting filler)
    {
        Raw<Waiting> fillers = {};
#pragma unroll
        for (int i = 0; i < RUN; i++)
            fillers.set(i, filler);
        int count = HELD * RUN;
#pragma unroll
        for (int run = HELD - 1; run >= 0; run--) {
            Window inside = {0, window_of(run).end};
            if (inside.has_all())
                break;
            // Were it a known 0, each way out of the loop would fill all the runs so far again.
            int kept = int(disguised(HAS_WHOLE_RUNS ? 0 : inside.count()));
            runs[run] = Raw<Waiting>::spliced(runs[run], kept, fillers);
            count -= RUN - kept;
        }
        if (!HAS_WHOLE_RUNS && window.first > 0) {
            runs[0] = Raw<Waiting>::spliced(fillers, int(disguised(window.first)), runs[0]);
            count -= window.first;
        }
        return max(count, 0);
    }

    template <class Visit>
    void each(Visit visit) const
    {
#pragma unroll
        for (int i = 0; i < HELD * RUN; i++)
            visit(widen(runs[i / RUN].element(i % RUN)));
    }

    template <class Change>
    void replace_each(Change change)
    {
#pragma unroll
        for (int run = 0; run < HELD; run++) {
            Values values = runs[run].values();
#pragma unroll
            for (float &value : values.at)
                value = change(value);
            runs[run] = Raw<Waiting>::of(values);
        }
    }
};
