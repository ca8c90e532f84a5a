# Every test here reports itself skipped on a machine with no GPU.

# The support code knows only the public header, so that its users can link an installed library.
gpu_support_needs = [cmocka, cuda_headers, dependency('threads'),
  cc.find_library('dl', required: false), cc.find_library('m')]
gpu_support = declare_dependency(
  link_with: static_library('gpu_support',
    'support/element.c',
    'support/gpu.c',
    'support/graph.c',
    'support/kernels.c',
    'support/matrix.c',
    'support/product.c',
    'support/settings.c',
    dependencies: [gpu_support_needs, jitgemm.partial_dependency(includes: true)]),
  dependencies: gpu_support_needs)

test_families = executable('test_families',
  'families/chains.c',
  'families/draw.c',
  'families/fewer_sms.c',
  'families/forced.c',
  'families/main.c',
  'families/rejection.c',
  'families/schedule.c',
  'families/split_sums.c',
  'families/sweep.c',
  dependencies: [core, gpu_support])
test('families', test_families, suite: 'gpu', is_parallel: false, timeout: 1800)
