test(
  'emulator',
  executable(
    'emulator_test',
    'global_memory_test.cpp',
    'instructions_test.cpp',
    'launch_test.cpp',
    'schedule_test.cpp',
    'tensor_core_test.cpp',
    dependencies: [gtest_dep, bench_dep],
  ),
  protocol: 'gtest',
  timeout: 900,
)
