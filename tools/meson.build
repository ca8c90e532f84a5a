# The peers are opened at run time, so only their headers are needed here.
have_cublas = get_option('cublas').require(
  cc.check_header('cublasLt.h', dependencies: cuda_headers),
  error_message: 'cublasLt.h, or a header that it needs, is not in ' + cuda_include_dir).allowed()

command_sources = files(
  'cli/bench.c',
  'cli/cache.c',
  'cli/cache_covers.c',
  'cli/cache_export.c',
  'cli/cache_import.c',
  'cli/cache_list.c',
  'cli/cache_remove.c',
  'cli/cache_verify.c',
  'cli/cargo.c',
  'cli/chart.c',
  'cli/command.c',
  'cli/info.c',
  'cli/match.c',
  'cli/options.c',
  'cli/output.c',
  'cli/packing.c',
  'cli/planning.c',
  'cli/progress.c',
  'cli/ptx.c',
  'cli/report_csv.c',
  'cli/report_json.c',
  'cli/report_table.c',
  'cli/run.c',
  'cli/scores.c',
  'cli/shapes.c',
  'cli/shard.c',
  'cli/unserved.c',
  'cli/warmup.c',
  'cli/workload.c',
  'peers/peers.c',
)
if have_cublas
  command_sources += files(
    'peers/cublas_gemm.c',
    'peers/cublas_library.c',
    'peers/cublas_terms.c',
    'peers/cublaslt_gemm.c',
  )
else
  command_sources += files('peers/cublas_absent.c')
endif

# Everything but main(), so that tests can link it.
command_library = static_library('jitgemm_command', command_sources,
  c_args: [
    '-DJITGEMM_VERSION="@0@"'.format(meson.project_version()),
    '-DJITGEMM_CUDA_ROOT="@0@"'.format(cuda_prefix),
  ],
  dependencies: core)
command_core = declare_dependency(link_with: command_library, dependencies: core)

jitgemm_command = executable('jitgemm', 'cli/main.c', dependencies: command_core, install: true)

if fs.is_file('examples/meson.build')
  subdir('examples')
endif
