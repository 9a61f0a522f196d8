test(
  'steps',
  executable(
    'steps_test',
    'grouped_test.cpp',
    'guard_test.cpp',
    'hard_cases.cpp',
    'hard_cases_test.cpp',
    'selector_test.cpp',
    'timeline_test.cpp',
    'trace_test.cpp',
    'trials.cpp',
    have_cuda ? ['graph_test.cpp', 'trace_compile_test.cpp'] : [],
    dependencies: [gtest_dep, bench_dep],
    override_options: ['optimization=1'],
  ),
  protocol: 'gtest',
  timeout: 1800,
)
