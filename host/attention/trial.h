/* Attention's trial. Each set of operands is a struct attention_call. */
#ifndef HOST_ATTENTION_TRIAL_H
#define HOST_ATTENTION_TRIAL_H

#include "host/attention/problem.h"

struct recipe attention_trial_recipe(const struct problem *problem, const struct target *target);
status attention_trial_open(struct trial *trial, const struct binary *binary);
status attention_trial_reset(struct trial *trial);
status attention_trial_judge(struct trial *trial, struct verdict *verdict);

#endif
