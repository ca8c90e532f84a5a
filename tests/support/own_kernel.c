#include "tests/support/own_kernel.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "kernels_src/kernel/trial.h"

struct own_launch own_last;

struct path own_write(const char *threads, int reference)
{
    char text[1024];
    snprintf(text, sizeof text,
             "#pragma jitgemm arguments int n = 53760, out float y[n][256]\n"
             "#pragma jitgemm tune THREADS = %s\n"
             "#pragma jitgemm require n %% THREADS == 0\n"
             "#pragma jitgemm kernel space::own<THREADS> grid(n / THREADS) block(THREADS / 2, 2)\n"
             "#pragma jitgemm reference space::own<1> grid(n) block(%d)\n"
             "namespace space { template <int COUNT> __global__ void own(int n, float *y) {\n"
             "    static_assert(COUNT != %d, \"refused\"); } }\n",
             threads, reference, OWN_REFUSED);
    return scratch_write("own.cu", text);
}

double own_run(const struct fake_run *run)
{
    enum { CALLS_BEFORE_A_FAULT = 100 };
    static int calls;
    if (strcmp(run->kernel, "judge") == 0) {
        const struct trial_array *array = run->arguments;
        struct array_tally *tally = fake_memory((CUdeviceptr)array->tally, sizeof *tally);
        tally->judged.wrong = own_last.threads == OWN_WRONG;
    }
    if (!strstr(run->kernel, "3own"))
        return 1000;
    if (!run->graph)
        own_last = (struct own_launch){run->blocks[0], run->threads, *(const int *)run->arguments};
    if (run->threads == OWN_FAULTS ||
        (run->threads == OWN_FAULTS_LATER && ++calls > CALLS_BEFORE_A_FAULT))
        fake_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
    if (run->threads == OWN_HANGS)
        pause();
    if (run->threads == OWN_DIES)
        raise(SIGKILL);
    return run->threads == OWN_SLOW ? 9e4 : run->threads == OWN_WRONG ? 1e4 : 2e4;
}
