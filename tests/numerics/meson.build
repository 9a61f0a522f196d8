test(
  'numerics',
  executable(
    'numerics_test',
    'check_test.cpp',
    'formats_test.cpp',
    'quantize_test.cpp',
    'test_data_test.cpp',
    dependencies: [gtest_dep, numerics_dep],
  ),
  protocol: 'gtest',
  timeout: 300,
)
