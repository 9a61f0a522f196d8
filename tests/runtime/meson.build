runtime_tests = files('cache_test.cpp', 'gpu_probe_test.cpp', 'source_test.cpp')
if have_cuda
  runtime_tests += files('gpu_device_test.cpp', 'nvrtc_test.cpp')
endif
test(
  'runtime',
  executable(
    'runtime_test',
    runtime_tests,
    dependencies: [gtest_dep, runtime_dep],
    override_options: ['optimization=0'],
  ),
  protocol: 'gtest',
  timeout: 300,
)
