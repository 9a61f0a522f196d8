runtime_tests = files('cache_test.cpp', 'gpu_probe_test.cpp', 'guest_test.cpp', 'process_test.cpp', 'source_test.cpp')
if have_cuda
  runtime_tests += files('gpu_device_test.cpp', 'nvrtc_test.cpp')
endif
guest = shared_module('guest', 'guest.cpp', dependencies: runtime_dep)
test(
  'runtime',
  executable(
    'runtime_test',
    runtime_tests,
    cpp_args: '-DGUEST_LIBRARY="@0@"'.format(guest.full_path()),
    dependencies: [gtest_dep, runtime_dep],
  ),
  depends: guest,
  protocol: 'gtest',
  timeout: 300,
)
