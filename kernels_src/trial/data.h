/* What every operation's trial has. The host and the kernels both read this file. */
#ifndef KERNELS_TRIAL_DATA_H
#define KERNELS_TRIAL_DATA_H

enum { TRIAL_THREADS = 256 };

enum { TRIAL_F16, TRIAL_BF16, TRIAL_F32, TRIAL_F64, TRIAL_I32, TRIAL_I8, TRIAL_E4M3, TRIAL_E5M2 };

struct trial_tally {
    double squared_error, squared_reference;
    unsigned long long wrong;
};

#endif
