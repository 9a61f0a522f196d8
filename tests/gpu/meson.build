gpu_tests = files(
  'device_check_test.cpp',
  'measure_test.cpp',
  'plan_test.cpp',
  'result_file_test.cpp',
  'sweep_test.cpp',
)
if have_cuda
  gpu_tests += files('precompiler_test.cpp')
endif
test(
  'gpu',
  executable(
    'gpu_test',
    gpu_tests,
    dependencies: [gtest_dep, cli_dep, cudart_dep],
  ),
  protocol: 'gtest',
  timeout: 600,
)
