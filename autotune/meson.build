autotune_sources = files(
  'candidates.c',
  'dispatch.c',
  'plan.c',
  'planner.c',
  'problem.c',
  'quoting.c',
  'race.c',
  'record.c',
  'texts.c',
  'trial.c',
  'tuner.c',
  'variant.c',
)
