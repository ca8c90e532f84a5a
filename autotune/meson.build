autotune_sources = files(
  'candidates.c',
  'dispatch.c',
  'plan.c',
  'planner.c',
  'problem.c',
  'race.c',
  'record.c',
  'trial.c',
  'tuner.c',
  'variant.c',
)
