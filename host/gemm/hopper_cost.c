/* The time of a wgmma kernel among others like it, from the rates of the units that it loads. */
#include <math.h>

#include "host/gemm/hopper.h"
#include "jit/numbers.h"

static double soft_max(double a, double b)
{
    return pow(pow(a, 6) + pow(b, 6), 1.0 / 6);
}

double hopper_cost(const struct hopper_shape *shape, const struct hopper_schedule *schedule,
                   const struct target *target)
{
    const int *v = shape->knobs;
    const struct gemm *g = &shape->gemm;
    int parts = schedule->split * schedule->groups;
    int cluster = shape->team * schedule->split;
    double blocks = (double)shape->units * shape->team * parts;
    double resident = hopper_trades_registers(v)
                          ? 1
                          : fmin(4, floor(228.0 * 1024 / (schedule->shared_bytes + 1024)));
    double sms = (double)hopper_usable_sms(target, cluster);
    double per_sm = ceil(blocks / sms);
    double waves = ceil(per_sm / resident);
    double steps = (double)ceil_div(shape->steps, parts);
    double mma =
        v[TILE_K] / 16.0 * v[TILE_M] / 64 * fmax(v[TILE_N] / 2.0, 16 + v[TILE_N] / 4.0) / 1.6;
    double landing = shape->left.landing_bytes + shape->right.landing_bytes;
    double fetched = (double)shape->left.landing_bytes / v[CLUSTER_N] +
                     (double)shape->right.landing_bytes / v[CLUSTER_M];
    double extra = 0;
    if (schedule->stream.pieces) {
        per_sm = ceil(blocks / sms) - 1 + (double)schedule->stream.owner_steps / steps;
        waves = per_sm;
        extra = 300 + 0.03 * v[TILE_M] * v[TILE_N] * schedule->stream.pieces /
                          schedule->stream.shared_units.value;
    }
    double sm = per_sm * steps * soft_max(mma, landing / 110);
    double latency = waves * steps * fmax(100, 700.0 / (v[STAGES] - 1));
    double l2 = blocks * steps * fetched / 5500;
    double memory = 2.0 * ((double)(g->m + g->n) * (double)g->k + (double)g->m * (double)g->n) /
                    (0.92 * target->memory_bytes_per_ns);
    double area = (double)v[TILE_M] * v[TILE_N];
    double tail = schedule->epilogue == EPILOGUE_DIRECT
                      ? (waves - 1) * 800 + per_sm * area * (schedule->split > 1 ? 0.17 : 0.08) -
                            (schedule->split > 1 ? 200 : 0) - 200
                  : schedule->epilogue == EPILOGUE_DEFERRED
                      ? area * 0.04 + per_sm * (v[PINGPONG] ? 0 : 1000)
                      : waves * 800 + per_sm * area * (schedule->split > 1 ? 0.15 : 0.08) - 800;
    return extra + 1600 + soft_max(soft_max(sm, latency), soft_max(l2, memory)) + tail +
           (schedule->split > 1 ? 400 : 0) + (schedule->groups > 1 ? 2000 : 0) +
           (cluster > 1 ? 100 : 0);
}
