// Does nothing. A race puts it between calls, so that they cannot overlap.
extern "C" __global__ void idle(int)
{
}
