# Each is fuzz_NAME.c, and starts from the files in seeds/NAME. Only tests/fuzz/run builds them.
fuzz_names = [
  'bundle',
  'config',
  'csv',
  'cublas',
  'cublaslt',
  'entry',
  'kernel',
  'list',
  'problem',
  'record',
  'shapes',
  'tunableop',
  'variant',
]

fuzz_support = static_library('fuzz_support', 'problems.c',
  dependencies: core,
  build_by_default: false)
fuzzers = []
foreach name : fuzz_names
  fuzzers += executable('fuzz_' + name, 'fuzz_' + name + '.c',
    link_with: fuzz_support,
    link_args: '-fsanitize=fuzzer',
    dependencies: core,
    build_by_default: false)
endforeach
alias_target('fuzzers', fuzzers)
