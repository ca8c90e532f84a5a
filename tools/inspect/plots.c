#include "tools/inspect/plots.h"

#include <string.h>

#include "tools/inspect/highlight.h"
#include "tools/inspect/wording.h"

/* In pixels, before the page scales them. */
enum {
    WIDTH = 1100,
    HEIGHT = 360,
    LEFT = 64,
    RIGHT = WIDTH - 24,
    TOP = 52,
    BOTTOM = HEIGHT - 44,
    WIDEST_PITCH = 56,
    ROUND_GAP = 14,
    LETTER_WIDTH = 8,
    COLOURS = 8,
};

static void open_plot(FILE *out, const char *across, const char *up)
{
    fprintf(out, "<svg viewBox='0 0 %d %d' role=img aria-label='%s by %s'>\n", WIDTH, HEIGHT, up,
            across);
    fprintf(out, "<text x=%d y=%d class=mid>%s</text>", (LEFT + RIGHT) / 2, HEIGHT - 6, across);
    fprintf(out, "<text transform='translate(14 %d) rotate(-90)' class=mid>%s</text>\n",
            (TOP + BOTTOM) / 2, up);
}

static void draw_level(FILE *out, double y, double value)
{
    fprintf(out, "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f class=end>%g</text>\n", LEFT,
            y, RIGHT, LEFT - 8, y + 4, value);
}

static void draw_tick(FILE *out, double x, double value)
{
    fprintf(out, "<text x=%.1f y=%d class=mid>%g</text>", x, BOTTOM + 18, value);
}

/* 1, 2 or 5 times a power of ten, which divides the range into at most so many parts. */
static double round_step(double range, double parts)
{
    double power = pow(10, floor(log10(range / parts)));
    double least = range / parts / power;
    return power * (least <= 1 ? 1 : least <= 2 ? 2 : least <= 5 ? 5 : 10);
}

/* The family's place in the order of first appearance. */
static int colour_of(json_t *seen, const char *family)
{
    if (!json_object_get(seen, family))
        json_object_set_new(seen, family, json_integer((json_int_t)json_object_size(seen)));
    return (int)json_integer_value(json_object_get(seen, family)) % COLOURS;
}

static void draw_legend(FILE *out, json_t *families, bool has_dots, bool has_rejected)
{
    int x = LEFT;
    const char *family = NULL;
    const json_t *unused = NULL;
    json_object_foreach (families, family, unused) {
        fprintf(out, "<path class=f%d d='M%d 4h12v12h-12z'/><text x=%d y=14>",
                colour_of(families, family), x, x + 17);
        highlight_plain(out, family);
        fputs("</text>", out);
        x += 32 + LETTER_WIDTH * (int)strlen(family);
    }
    fprintf(out, "<text x=%d y=14 class=end>&#9660; chosen%s%s</text>\n", RIGHT,
            has_dots ? " &#8195; &#9679; the model's estimate" : "",
            has_rejected ? " &#8195; &#215; rejected" : "");
}

struct bars {
    const json_t *candidates;
    const char *key; /* of the time that is drawn */
    double highest, pitch;
    json_t *families;
    double left, round_left; /* of the next bar, and of its round's first */
};

static const char *round_of(const json_t *candidates, size_t index)
{
    return text_in(json_array_get(candidates, index), "round");
}

static bool opens_round(const json_t *candidates, size_t index)
{
    return index == 0 || strcmp(round_of(candidates, index), round_of(candidates, index - 1)) != 0;
}

/* Times compare only within a round, so each stands apart under its name. */
static void open_round(FILE *out, struct bars *bars, size_t index)
{
    if (index > 0) {
        double name = LETTER_WIDTH * (double)strlen(round_of(bars->candidates, index - 1));
        bars->left = ROUND_GAP + fmax(bars->left, bars->round_left + name);
        fprintf(out, "<path class=divider d='M%.1f %dV%d'/>", bars->left - ROUND_GAP / 2.0,
                TOP - 18, BOTTOM);
    }
    bars->round_left = bars->left;
    fprintf(out, "<text x=%.1f y=%d class=strong>", bars->left, TOP - 7);
    highlight_plain(out, round_of(bars->candidates, index));
    fputs("</text>\n", out);
}

/* Leaves room for the gaps, and for names that are wider than their rounds. */
static double pitch_of(const json_t *candidates)
{
    size_t count = json_array_size(candidates);
    double room = RIGHT - LEFT;
    double least_pitch = room / 2 / (double)count;
    for (size_t i = 1, first = 0; i <= count; i++) {
        if (i < count && !opens_round(candidates, i))
            continue;
        double name = LETTER_WIDTH * (double)strlen(round_of(candidates, first));
        room -= (i < count ? ROUND_GAP : 0) + fmax(0, name - least_pitch * (double)(i - first));
        first = i;
    }
    return fmin(fmax(room / (double)count, least_pitch), WIDEST_PITCH);
}

static double height_of(const struct bars *bars, double us)
{
    return BOTTOM - (BOTTOM - TOP) * fmin(us / bars->highest, 1);
}

static void draw_bar(FILE *out, const struct bars *bars, size_t index)
{
    const json_t *candidate = json_array_get(bars->candidates, index);
    double middle = bars->left + bars->pitch / 2;
    double us = number_in(candidate, bars->key);
    double top = isnan(us) ? BOTTOM : height_of(bars, us);
    bool rejected = text_in(candidate, "rejected")[0];
    fprintf(out, "<a href='#c%zu'><title>#%zu, %s us\n", index + 1, index + 1,
            wording_cell(candidate, &(struct column){"", bars->key, 2}).text);
    highlight_plain(out, wording_variant(bars->candidates, index).text);
    fputs("</title>", out);
    if (rejected)
        fprintf(out, "<text x=%.1f y=%d class='mid bad'>&#215;</text>", middle, BOTTOM - 4);
    else
        fprintf(out, "<path class=f%d d='M%.2f %dV%.1fh%.2fV%dz'/>",
                colour_of(bars->families, text_in(candidate, "family")), middle - 0.4 * bars->pitch,
                BOTTOM, top, 0.8 * bars->pitch, BOTTOM);
    if (us > bars->highest)
        fprintf(out, "<path class=cut d='M%.2f %dh%.2fm0 8h%.2f'/>", bars->left, TOP + 8,
                bars->pitch, -bars->pitch);
    double model = number_in(candidate, "model_us");
    if (!isnan(us) && strcmp(bars->key, "us") == 0 && model > 0 && model <= bars->highest)
        fprintf(out, "<circle class=ink cx=%.1f cy=%.1f r=%.1f></circle>", middle,
                height_of(bars, model), fmin(3, 0.3 * bars->pitch));
    if (flag_in(candidate, "chosen"))
        fprintf(out, "<path class=ink d='M%.1f %.1fl-6 -10h12z'/>", middle,
                fmin(top, model <= bars->highest ? height_of(bars, model) : top) - 5);
    fputs("</a>\n", out);
}

void plot_candidates(FILE *out, const json_t *explanation)
{
    /* A far slower candidate is cut off, so that the others can be told apart. */
    const double most_over_best = 4;
    const json_t *candidates = json_object_get(explanation, "candidates");
    bool timed = wording_has_column(candidates, &(struct column){"", "us"});
    double count = (double)json_array_size(candidates);
    struct bars bars = {candidates, timed ? "us" : "model_us", 0, pitch_of(candidates),
                        .left = LEFT};
    double best = INFINITY;
    size_t index = 0;
    const json_t *candidate = NULL;
    json_array_foreach (candidates, index, candidate) {
        double us = number_in(candidate, bars.key);
        best = fmin(best, us);
        bars.highest =
            fmax(bars.highest, isnan(us) ? 0 : fmax(us, number_in(candidate, "model_us")));
    }
    bars.highest = fmin(bars.highest, most_over_best * best);
    if (!(bars.highest > 0))
        return;
    double step = round_step(bars.highest, 7);
    int levels = (int)ceil(bars.highest / step);
    bars.highest = levels * step;

    open_plot(out, "candidate", timed ? "us, in its last round" : "us, by the model");
    for (int i = 0; i <= levels; i++)
        draw_level(out, height_of(&bars, i * step), i * step);
    size_t every = (size_t)fmax(1, round_step(count, 20));
    bars.families = json_object();
    json_array_foreach (candidates, index, candidate) {
        if (opens_round(candidates, index))
            open_round(out, &bars, index);
        draw_bar(out, &bars, index);
        if (index == 0 || (index + 1) % every == 0)
            draw_tick(out, bars.left + bars.pitch / 2, (double)index + 1);
        bars.left += bars.pitch;
    }
    draw_legend(out, bars.families,
                timed && wording_has_column(candidates, &(struct column){"", "model_us"}),
                wording_has_column(candidates, &(struct column){"", "rejected"}));
    json_decref(bars.families);
    fputs("</svg>\n", out);
}

/* Logarithmic, between whole powers of ten. */
struct axis {
    int low, high;
    double from, to; /* pixels */
};

static double along(struct axis axis, double value)
{
    return axis.from + (axis.to - axis.from) * (log10(value) - axis.low) / (axis.high - axis.low);
}

/* Rates are in TFLOP/s, and what is not known is NaN. */
struct roofs {
    double slope, peak; /* the rate at 1 FLOP a byte, and the most */
    double intensity, reached;
    struct axis x, y;
};

static void draw_roofs(FILE *out, const struct roofs *r, const json_t *roofline)
{
    double first = fmax(pow(10, r->x.low), pow(10, r->y.low) / r->slope);
    double last = fmin(pow(10, r->x.high), fmin(r->peak, pow(10, r->y.high)) / r->slope);
    double x0 = along(r->x, first);
    double y0 = along(r->y, first * r->slope);
    double x1 = along(r->x, last);
    double y1 = along(r->y, last * r->slope);
    fprintf(out, "<path class=roof d='M%.1f %.1fL%.1f %.1fH%.1f'/>\n", x0, y0, x1, y1,
            isnan(r->peak) ? x1 : RIGHT);
    fprintf(out,
            "<text transform='translate(%.1f %.1f) rotate(%.1f)' y=-8 class=mid>memory: %.0f GB/s, "
            "%s</text>\n",
            (x0 + x1) / 2, (y0 + y1) / 2, atan2(y1 - y0, x1 - x0) * 180 / M_PI,
            number_in(roofline, "gb_per_second"), text_in(roofline, "ceilings"));
    if (!isnan(r->peak))
        fprintf(out, "<text x=%d y=%.1f class=end>%s: %.1f TFLOP/s, measured</text>\n", RIGHT - 4,
                y1 - 8, text_in(roofline, "arithmetic"), r->peak);
}

static void draw_problem(FILE *out, const struct roofs *r, const json_t *roofline)
{
    double x = along(r->x, r->intensity);
    bool timed = !isnan(r->reached);
    double y = along(r->y, timed ? r->reached : r->slope * r->intensity);
    fprintf(out, "<path class=guide d='M%.1f %.1fV%d'/>", x, y, BOTTOM);
    if (timed)
        fprintf(out, "<circle class='f0 spot' cx=%.1f cy=%.1f r=6></circle>", x, y);
    fprintf(out, "<text transform='translate(%.1f %.1f)' class=strong>", x + 10,
            fmin(y + 22, BOTTOM - 24));
    if (timed)
        fprintf(out, "%.4g TFLOP/s<tspan x=0 dy=17>%.0f%% of the roof", r->reached,
                100 * number_in(roofline, "share"));
    else
        fputs("this problem,<tspan x=0 dy=17>not timed", out);
    fputs("</tspan></text>\n", out);
}

void plot_roofline(FILE *out, const json_t *explanation)
{
    const json_t *roofline = json_object_get(explanation, "roofline");
    struct roofs r = {number_in(roofline, "gb_per_second") / 1e3, number_in(roofline, "tflops"),
                      number_in(roofline, "intensity"), number_in(explanation, "tflops")};
    if (!(r.intensity > 0 && r.slope > 0))
        return;
    double ridge = r.peak / r.slope;
    r.x = (struct axis){(int)floor(log10(fmin(r.intensity / 2, fmin(ridge / 20, 1)))),
                        (int)ceil(log10(fmax(6 * r.intensity, 3 * ridge))), LEFT, RIGHT};
    double top = isnan(r.peak) ? r.slope * r.intensity : r.peak;
    r.y = (struct axis){(int)floor(log10(fmin(r.slope * pow(10, r.x.low), r.reached / 2))),
                        (int)ceil(log10(fmax(top, r.reached))), BOTTOM, TOP};

    open_plot(out, "FLOP a byte of memory traffic", "TFLOP/s");
    for (int power = r.y.low; power <= r.y.high; power++)
        draw_level(out, along(r.y, pow(10, power)), pow(10, power));
    for (int power = r.x.low; power <= r.x.high; power++) {
        double x = along(r.x, pow(10, power));
        fprintf(out, "<path class=grid d='M%.1f %dV%d'/>", x, TOP, BOTTOM);
        draw_tick(out, x, pow(10, power));
    }
    draw_roofs(out, &r, roofline);
    draw_problem(out, &r, roofline);
    fputs("</svg>\n", out);
}
