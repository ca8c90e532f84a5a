// Does nothing. A benchmark puts it between calls, so that they cannot overlap.
extern "C" __global__ void idle(int)
{
}
