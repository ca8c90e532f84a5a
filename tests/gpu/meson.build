# Every test here reports itself skipped on a machine with no GPU.

# The support code knows only the public header, so that its users can link an installed library.
gpu_support_needs = [cmocka, cuda_headers, dependency('threads'),
  cc.find_library('dl', required: false), cc.find_library('m'),
  declare_dependency(include_directories: include_directories('../..'))]
gpu_support = declare_dependency(
  link_with: static_library('gpu_support',
    'support/accuracy.c',
    'support/bounded.c',
    'support/call.c',
    'support/call_text.c',
    'support/element.c',
    'support/far.c',
    'support/fenced.c',
    'support/formula.c',
    'support/gpu.c',
    'support/graph.c',
    'support/guarded.c',
    'support/kernels.c',
    'support/matrix.c',
    'support/motif.c',
    'support/packer.c',
    'support/process.c',
    'support/product.c',
    'support/reference.c',
    'support/settings.c',
    'support/shape.c',
    'support/suite.c',
    'support/values.c',
    dependencies: [gpu_support_needs, jitgemm.partial_dependency(includes: true)]),
  dependencies: gpu_support_needs)

test_families = executable('test_families',
  'families/beta_zero.c',
  'families/chain.c',
  'families/chains.c',
  'families/draw.c',
  'families/draw_placement.c',
  'families/draw_sizes.c',
  'families/fewer_sms.c',
  'families/forced.c',
  'families/large_batches.c',
  'families/main.c',
  'families/offers.c',
  'families/picker.c',
  'families/rejection.c',
  'families/schedule.c',
  'families/split_precision.c',
  'families/spy.c',
  'families/stream_k.c',
  'families/subject.c',
  'families/sweep.c',
  'families/traits.c',
  'families/variants.c',
  'families/workspaces.c',
  dependencies: [core, gpu_support])
test('families', test_families, suite: 'gpu', is_parallel: false, timeout: 1800)

# What the other operations' sweeps take from GEMM's.
sweep_support = static_library('sweep_support',
  'families/docket.c',
  'families/picker.c',
  'families/subject.c',
  'families/variants.c',
  dependencies: [core, gpu_support])

# The reference is most of a sweep's time, so it is optimised in any build.
attention_reference = static_library('attention_reference',
  'attention/arena.c',
  'attention/draw.c',
  'attention/image.c',
  'attention/judge.c',
  'attention/known.c',
  'attention/places.c',
  'attention/spec.c',
  'attention/truth.c',
  override_options: ['optimization=3'],
  dependencies: [gpu_support_needs, jitgemm.partial_dependency(includes: true)])

test_attention = executable('test_attention',
  'attention/agenda.c',
  'attention/hard.c',
  'attention/large.c',
  'attention/main.c',
  'attention/ordering.c',
  'attention/reproducible.c',
  'attention/resources.c',
  'attention/route.c',
  'attention/scene.c',
  'attention/sweep.c',
  link_with: [attention_reference, sweep_support],
  dependencies: [core, gpu_support])
test('attention', test_attention, suite: 'gpu', is_parallel: false, timeout: 1800)

# This one needs no GPU.
test('host/attention_reference',
  executable('test_attention_reference', 'attention/test_reference.c',
    link_with: attention_reference,
    dependencies: [core, gpu_support]),
  suite: 'host', timeout: 600)

quantised_reference = static_library('quantised_reference',
  'quantised/codes.c',
  'quantised/draw.c',
  'quantised/factor.c',
  'quantised/image.c',
  'quantised/spec.c',
  'quantised/truth.c',
  override_options: ['optimization=3'],
  dependencies: [gpu_support_needs, jitgemm.partial_dependency(includes: true)])

test_quantised = executable('test_quantised',
  'quantised/agenda.c',
  'quantised/end_to_end.c',
  'quantised/groups.c',
  'quantised/known.c',
  'quantised/main.c',
  'quantised/reproducible.c',
  'quantised/run.c',
  'quantised/scene.c',
  'quantised/sweep.c',
  link_with: [quantised_reference, sweep_support],
  dependencies: [core, gpu_support])
test('quantised', test_quantised, suite: 'gpu', is_parallel: false, timeout: 1800)

test('host/quantised_reference',
  executable('test_quantised_reference',
    'families/variants.c', 'quantised/scene.c', 'quantised/test_reference.c',
    link_with: quantised_reference,
    dependencies: [core, gpu_support]),
  suite: 'host', timeout: 600)

quantise_reference = static_library('quantise_reference',
  'quantise/image.c',
  'quantise/packer.c',
  'quantise/reference.c',
  'quantise/rounding.c',
  override_options: ['optimization=3'],
  dependencies: [gpu_support_needs, jitgemm.partial_dependency(includes: true)])

test_quantise = executable('test_quantise',
  'families/subject.c',
  'families/variants.c',
  'quantise/calls.c',
  'quantise/main.c',
  'quantise/scene.c',
  'quantise/sweep.c',
  link_with: quantise_reference,
  dependencies: [core, gpu_support])
test('quantise', test_quantise, suite: 'gpu', is_parallel: false, timeout: 1800)

# This one needs no GPU.
test('host/quantise_reference',
  executable('test_quantise_reference', 'quantise/test_reference.c',
    c_args: paths,
    link_with: quantise_reference,
    dependencies: [core, gpu_support]),
  suite: 'host', timeout: 600)

operator_reference = static_library('operator_reference',
  'operator/draw.c',
  'operator/image.c',
  'operator/reference.c',
  'operator/spec.c',
  'operator/truth.c',
  override_options: ['optimization=3'],
  dependencies: [gpu_support_needs, jitgemm.partial_dependency(includes: true)])

test_operator = executable('test_operator',
  'operator/agenda.c',
  'operator/calls.c',
  'operator/large.c',
  'operator/long_rows.c',
  'operator/main.c',
  'operator/ordering.c',
  'operator/scene.c',
  'operator/sweep.c',
  link_with: [operator_reference, sweep_support],
  dependencies: [core, gpu_support])
test('operator', test_operator, suite: 'gpu', is_parallel: false, timeout: 1800)

# This one needs no GPU.
test('host/operator_reference',
  executable('test_operator_reference', 'operator/test_reference.c',
    link_with: operator_reference,
    dependencies: [core, gpu_support]),
  suite: 'host', timeout: 600)

test_api = executable('test_api',
  'api/batches.c',
  'api/epilogues.c',
  'api/main.c',
  'api/precision.c',
  'api/repacking.c',
  'api/resources.c',
  'api/restarts.c',
  'api/results.c',
  'api/streams.c',
  'api/tuning.c',
  dependencies: [jitgemm, gpu_support])
test('api', test_api, suite: 'gpu', is_parallel: false, timeout: 1800)

test_service = executable('test_service',
  'families/forced.c',
  'families/offers.c',
  'families/variants.c',
  'service/lives.c',
  'service/loaded.c',
  'service/main.c',
  'service/reproducible.c',
  'service/tuning.c',
  dependencies: [core, gpu_support])
test('service', test_service, suite: 'gpu', is_parallel: false, timeout: 1800)

test_probe = executable('test_probe', 'acceptance/test_probe.c',
  dependencies: [command_core, gpu_support])
test('probe', test_probe, suite: 'gpu', is_parallel: false, timeout: 600)

saxpy_examples = is_variable('saxpy_example') ? [saxpy_example] : []
test_own = executable('test_own', 'own/main.c', 'own/workshop.c',
  c_args: [
    '-DEXAMPLE_FOLDER="@0@"'.format(meson.project_source_root() / 'tools/examples/kernels'),
    '-DJITGEMM_COMMAND="@0@"'.format(jitgemm_command.full_path()),
    '-DSAXPY_EXAMPLE="@0@"'.format(saxpy_examples.length() > 0 ? saxpy_example.full_path() : ''),
  ],
  dependencies: [jitgemm, gpu_support, dependency('jansson')])
test('own', test_own, depends: [jitgemm_command] + saxpy_examples, suite: 'gpu', is_parallel: false,
  timeout: 1800)

test('torch_linear', find_program('python3'), args: [files('python/test_torch_linear.py'), libjitgemm],
  protocol: 'tap', suite: 'gpu', is_parallel: false, timeout: 600)

test_shapes = executable('test_shapes', 'acceptance/test_shapes.c',
  dependencies: [jitgemm, gpu_support])
test('shapes', test_shapes, args: files('../../tools/shapes/gemm.csv'),
  env: {'JITGEMM_CACHE_DIR': meson.current_build_dir() / 'cache', 'JITGEMM_TUNE': 'estimate'},
  suite: 'gpu', is_parallel: false, timeout: 1800)

latency_has_peer = cc.check_header('cublas_v2.h', dependencies: cuda_headers,
  required: get_option('cublas'))
latency = executable('latency', 'acceptance/blas_peer.c', 'acceptance/latency.c',
  c_args: latency_has_peer ? '-DHAVE_CUBLAS' : [],
  build_rpath: cuda_prefix / 'lib64' + ':' + cuda_prefix / 'lib',
  dependencies: [jitgemm, gpu_support])
benchmark('latency', latency, suite: 'gpu', timeout: 600, verbose: true)

buckets = executable('buckets', 'acceptance/buckets.c', dependencies: [core, gpu_support])
benchmark('buckets', buckets, args: ['*x2048x1024', '2048x*x1024', '1024x2048x*'], suite: 'gpu',
  timeout: 1800, verbose: true)

# Not linked to the library, whose loading it times.
startup = executable('startup', 'acceptance/startup.c',
  build_rpath: meson.project_build_root(),
  dependencies: [jitgemm.partial_dependency(includes: true), gpu_support])
benchmark('startup', startup, depends: libjitgemm, suite: 'gpu', timeout: 600, verbose: true)

subdir('llama')

subdir('dropin')
