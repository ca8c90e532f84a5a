// Quantises, dequantises or packs matrices of any size and alignment, on every GPU. Each of the
// three has its own kernel called `convert`. Only memory traffic matters: all threads move
// neighbouring bytes, and read each once unless a scale has to be found first.
//
// Parameters: ACTION; HELD, the runs that a thread has in flight; and those of the files below.
#include "quantise/call.h"

#if ACTION == ACTION_QUANTISE
#include "quantise/quantise.cuh"
#elif ACTION == ACTION_DEQUANTISE
#include "quantise/dequantise.cuh"
#else
#include "quantise/pack.cuh"
#endif
