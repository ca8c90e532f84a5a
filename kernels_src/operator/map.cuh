// y = the caller's text, of activation(scale * x). An item is a run. Packed matrices count as one
// long line, so that no row's end breaks a run.
//
// Parameters: HELD, those of operator/runs.cuh, and those of gemm/epilogue.cuh, from which the
// activation and the text come.
#pragma once

#include "gemm/epilogue.cuh"
#include "operator/runs.cuh"

constexpr bool IS_FLAT = SPACING == SPACING_PACKED;

// An element's place in the batch.
struct Place {
    Line line;
    i64 column;

    static Place of(const operator_call &call, Line line, i64 column)
    {
        if (!IS_FLAT)
            return {line, column};
        i64 lines = i64(u64(column) / u64(call.columns));
        return {Line::numbered(call, u32(lines)), column - lines * call.columns};
    }

    void advance(const operator_call &call)
    {
        bool ends_row = ++column == call.columns && IS_FLAT;
        column = ends_row ? 0 : column;
        line.row += ends_row;
        bool ends_matrix = IS_FLAT && BATCHED && line.row == call.rows;
        line.row = ends_matrix ? 0 : line.row;
        line.batch += ends_matrix;
    }
};

// An extra input. In a flat run, a vector's elements are found one by one.
template <int SLOT, int FORM>
class Extra
{
  public:
    void load(const operator_call &call, Line line, i64 column, Window window)
    {
        const operator_matrix &matrix = call.inputs[SLOT];
        if constexpr (!ONE_BY_ONE)
            fetch.load(matrix, start_of<FORM>(matrix, line.batch, line.row), column, window);
    }

    float at(const operator_call &call, int i, Place place, Window window) const
    {
        if constexpr (ONE_BY_ONE) {
            auto *start = start_of<FORM>(call.inputs[SLOT], place.line.batch, place.line.row);
            return window.has(i) ? widen(start[PER == PER_COLUMN ? place.column : 0]) : 0;
        } else {
            return fetch.values().at[i];
        }
    }

  private:
    static constexpr int PER = INPUT_PER(FORM);
    static constexpr bool ONE_BY_ONE = IS_FLAT && PER > PER_ELEMENT;

    Fetch<FORM> fetch;
};

class Work
{
  public:
    void load(const operator_call &call, Item item, Ends ends)
    {
        line = item.line;
        column = item.place * RUN - (IS_FLAT ? 0 : lead_of(ends.y));
        y = ends.y + column;
        window = Window::at(column, IS_FLAT ? call.batch * call.rows * call.columns : call.columns)
                     .only_if(ends.writes);
        x.load(call.x, ends.x, column, window.only_if(ends.reads));
        in0.load(call, line, column, window);
        in1.load(call, line, column, window);
        in2.load(call, line, column, window);
        in3.load(call, line, column, window);
    }

    void store(const operator_call &call) const
    {
#if DTYPE == OUT_DTYPE && !ACTIVATION && !OWN_EPILOGUE
        Raw<Out> results = call.scale == 1 ? x.raw() : compute(call);
#else
        Raw<Out> results = compute(call);
#endif
        store_run(y, bits_as<Run<Out, RUN>>(results), window);
    }

  private:
    Raw<Out> compute(const operator_call &call) const
    {
        Values values = x.values();
        [[maybe_unused]] Place place = Place::of(call, line, column);
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            values.at[i] = activate(rounded_product(call.scale, values.at[i]));
#if OWN_EPILOGUE
            const float *s = call.scalars;
            float own =
                own_epilogue(values.at[i], place.line.row, place.column, place.line.batch,
                             {in0.at(call, i, place, window), in1.at(call, i, place, window),
                              in2.at(call, i, place, window), in3.at(call, i, place, window)},
                             {s[0], s[1], s[2], s[3]});
            values.at[i] = call.skips_own_epilogue ? values.at[i] : own;
            place.advance(call);
#endif
        }
        return Raw<Out>::of(values);
    }

    Line line;
    i64 column;
    Window window;
    Out *y;
    Fetch<FORM_OF_X> x;
    Extra<0, IN0> in0;
    Extra<1, IN1> in1;
    Extra<2, IN2> in2;
    Extra<3, IN3> in3;
};
