host_sources = files(
  'gemm/call.c',
  'gemm/hopper.c',
  'gemm/hopper_cost.c',
  'gemm/operation.c',
  'gemm/persistent.c',
  'gemm/plain.c',
  'gemm/split.c',
  'gemm/tiny.c',
  'gemm/trial.c',
  'library.c',
  'operations.c',
  'pattern.c',
)
