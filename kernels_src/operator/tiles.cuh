// The kernel of operator/tiles.cu.
#pragma once

#include "operator/runs.cuh"

constexpr int HALO = HAS_WHOLE_RUNS || WHOLE == WHOLE_Y ? 0 : RUN;
constexpr int HELD_ROWS = TILE_ROWS + HALO;
constexpr int ROW_RUNS = ceil_div(TILE_COLUMNS, RUN);

// Rows of x are loaded as the aligned pieces that cover them, and so may take one more.
constexpr int PIECES = HELD_ROWS * TILE_COLUMNS / RUN;
constexpr int LAST_PIECES = HAS_WHOLE_RUNS ? 0 : WHOLE == WHOLE_X ? 1 : HELD_ROWS;
constexpr int RUNS_OF_Y = TILE_ROWS * TILE_COLUMNS / RUN + (WHOLE == WHOLE_Y);

// A tile of whole rows lies in shared memory as it does in their matrix. For y, there is room on
// both sides for what the pieces hold beyond the tile.
constexpr int MARGIN = WHOLE == WHOLE_Y ? RUN * TILE_ROWS : 0;
constexpr int PITCH = TILE_COLUMNS + HALO;

// In these two, a run is left empty now and then, so that lanes that are runs apart meet other
// banks.
constexpr u32 start_of_row(u32 row)
{
    return row * PITCH + row / RUN * RUN;
}

constexpr u32 skewed(u32 index)
{
    return index + index / (8 * RUN) * RUN;
}

constexpr int TILE_ELEMENTS =
    WHOLE ? skewed((PIECES + 2) * RUN + 2 * MARGIN) : start_of_row(HELD_ROWS);

// A row or a column of a tile, as a thread's own part and a constant for its turn. With the two
// apart, the compiler sees what the turns have in common.
struct Place {
    u32 own, step;

    u32 whole() const
    {
        return own + step;
    }
};

// A thread's run in a turn, where lines have that many runs, a power of two.
template <int RUNS>
struct Turn {
    Place line, element;

    explicit Turn(int turn)
        : line{threadIdx.x / RUNS, u32(turn) * OPERATOR_THREADS / RUNS},
          element{threadIdx.x % RUNS * RUN, u32(turn) * OPERATOR_THREADS % RUNS * RUN}
    {
    }
};

class Tile
{
  public:
    Tile(const operator_arguments &a, Element *elements) : call(a.call), elements(elements)
    {
        // Tiles go down a band and then across, so that those at work are near in both matrices.
        const operator_grid &grid = a.grid;
        u32 tiles = grid.tiles_down * grid.tiles_across;
        u32 batch = BATCHED ? blockIdx.x / tiles : 0;
        u32 tile = blockIdx.x - batch * tiles;
        u32 top = tile / (grid.band * grid.tiles_across) * grid.band;
        u32 height = min(grid.band, grid.tiles_down - top);
        tile -= top * grid.tiles_across;
        first_row = i64(top + tile % height) * TILE_ROWS;
        first_column = i64(tile / height) * TILE_COLUMNS;
        x = start_of<FORM_OF_X>(call.x, batch, 0);
        y = static_cast<Out *>(const_cast<void *>(call.y.data)) + batch * call.y.stride;
    }

    bool is_roomy() const
    {
        i64 top = first_row - HALO;
        return has_room(call.x, x + top * call.x.ld + first_column,
                        (min(i64(HELD_ROWS), call.rows - top) - 1) * call.x.ld + width());
    }

    void load(bool roomy) const
    {
        constexpr int turns = ceil_div<int>(PIECES, OPERATOR_THREADS);
        constexpr int last_turns = ceil_div<int>(LAST_PIECES, OPERATOR_THREADS);
        auto each_piece = [](auto visit) {
#pragma unroll
            for (int turn = 0; turn < turns + last_turns; turn++) {
                bool is_last = turn >= turns;
                Place number = {threadIdx.x, u32(is_last ? turn - turns : turn) * OPERATOR_THREADS};
                u32 count = is_last ? LAST_PIECES : PIECES;
                bool exists = number.step + OPERATOR_THREADS <= count || number.whole() < count;
                Turn<ROW_RUNS> at(turn);
                if (WHOLE == WHOLE_X)
                    visit(turn, Piece{{}, {0, (is_last ? PIECES : number.whole()) * RUN}, exists});
                else
                    visit(turn, is_last ? Piece{number, {0, ROW_RUNS * RUN}, exists}
                                        : Piece{at.line, at.element, exists});
            }
        };
        Fetch<FORM_OF_X> pieces[turns + last_turns];
        each_piece([&](int turn, Piece piece) { pieces[turn] = fetch(piece, roomy); });
        each_piece([&](int turn, Piece piece) {
            if (piece.exists)
                put(piece, pieces[turn].raw());
        });
    }

    void store() const
    {
#pragma unroll
        for (int turn = 0; turn < ceil_div<int>(RUNS_OF_Y, OPERATOR_THREADS); turn++) {
            u32 run = turn * OPERATOR_THREADS + threadIdx.x;
            if ((turn + 1) * OPERATOR_THREADS > RUNS_OF_Y && run >= RUNS_OF_Y)
                break;
            Turn<ceil_div(TILE_ROWS, RUN)> at(turn);
            if (WHOLE != WHOLE_Y && !HAS_WHOLE_RUNS && int(at.line.whole()) >= width())
                break;
            WHOLE == WHOLE_Y ? store_across_rows(run * RUN) : store_in_row(at.line, at.element);
        }
    }

  private:
    struct Piece {
        Place row, column;
        bool exists;
    };

    // Tiles start a multiple of RUN rows and columns into a matrix, so a lead is as in the first.
    template <class T>
    static u32 lead_in(const T *matrix, i64 ld, Place row)
    {
        return HAS_WHOLE_RUNS ? 0 : (lead_of(matrix) + (row.own + row.step % RUN) * u32(ld)) % RUN;
    }

    static Out converted(Element element)
    {
#if DTYPE == OUT_DTYPE
        return element;
#else
        Out out;
        narrow(widen(element), out);
        return out;
#endif
    }

    Fetch<FORM_OF_X> fetch(Piece piece, bool roomy) const
    {
        Fetch<FORM_OF_X> fetched;
        i64 top = first_row - HALO;
        int at = int(piece.column.whole() - lead_in(x, call.x.ld, piece.row));
        if constexpr (WHOLE == WHOLE_X) {
            i64 index = top * call.columns + at;
            i64 end = min(first_row + TILE_ROWS, call.rows) * call.columns;
            fetched.load(call.x, x, index,
                         Window::at(index, end).only_if(piece.exists && index > -RUN), roomy);
        } else {
            Window window = {max(-at, 0), width() - at};
            u32 above = first_row == 0 ? HALO : 0;
            u32 rows = u32(min(call.rows - top, i64(HELD_ROWS))) - above;
            const Element *own = x + (top + piece.row.own) * call.x.ld + first_column + at;
            fetched.load(call.x, own, piece.row.step * call.x.ld,
                         window.only_if(piece.exists && piece.row.whole() - above < rows), roomy);
        }
        return fetched;
    }

    void put(Piece piece, Raw<Element> raw) const
    {
        if constexpr (WHOLE == WHOLE_Y) {
            u32 rows = u32(call.rows);
            u32 column = piece.column.whole() - lead_in(x, call.x.ld, piece.row);
            u32 index = MARGIN + lead_of(y) + column * rows + piece.row.whole();
#pragma unroll
            for (int i = 0; i < RUN; i++)
                if (piece.row.whole() < rows)
                    elements[skewed(index + i * rows)] = raw.element(i);
        } else {
            Element *to =
                WHOLE ? elements + skewed(piece.column.whole()) : find(piece.row, piece.column);
            *reinterpret_cast<Raw<Element> *>(to) = raw;
        }
    }

    // Unless rows are whole. They are not yet shifted by their leads.
    Element *find(Place row, Place column) const
    {
        Element *own = elements + (start_of_row(row.own + row.step % RUN) + column.own);
        return own + (start_of_row(row.step / RUN * RUN) + column.step);
    }

    Out read(Place row, Place column) const
    {
        if constexpr (WHOLE == WHOLE_X)
            return converted(
                elements[skewed(lead_of(x) + row.whole() * u32(call.columns) + column.whole())]);
        else
            return converted(*find(row, {column.own + lead_in(x, call.x.ld, row), column.step}));
    }

    int width() const
    {
        return int(min(call.columns - first_column, i64(TILE_COLUMNS)));
    }

    // Each row of y is shifted back by its own lead, into the halo.
    void store_in_row(Place column, Place row) const
    {
        bool is_inside = int(column.whole()) < width();
        u32 lead = lead_in(y, call.y.ld, column);
        Run<Out, RUN> run;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            run.at[i] = read({HALO - lead + row.own + i, row.step}, column);
        i64 at = first_row + int(row.whole() - lead);
        Out *own = y + (first_column + column.own) * call.y.ld + at;
        store_run(own + column.step * call.y.ld, run, Window::at(at, call.rows).only_if(is_inside));
    }

    void store_across_rows(u32 index) const
    {
        int at = int(index) - lead_of(y);
        auto raw = *reinterpret_cast<const Raw<Element> *>(elements + skewed(MARGIN + index));
        Run<Out, RUN> run;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            run.at[i] = converted(raw.element(i));
        store_run(y + first_column * call.rows + at, run, Window::at(at, width() * call.rows));
    }

    const operator_call &call;
    Element *elements;
    const Element *x;
    Out *y;
    i64 first_row, first_column;
};

extern "C" __global__ void __launch_bounds__(OPERATOR_THREADS)
    apply(const __grid_constant__ operator_arguments a)
{
    __shared__ Raw<Element> runs[ceil_div(TILE_ELEMENTS, RUN)];
    const Tile tile(a, reinterpret_cast<Element *>(runs));
    wait_for_previous_kernel();
    let_next_kernel_start();
    tile.is_roomy() ? tile.load(true) : tile.load(false);
    __syncthreads();
    tile.store();
}
