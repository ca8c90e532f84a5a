// Does nothing, but keeps the rules of dependent launch.
#include "device/sync.cuh"

extern "C" __global__ void relay(int)
{
    let_next_kernel_start();
    wait_for_previous_kernel();
}
