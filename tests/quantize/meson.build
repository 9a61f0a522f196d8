test(
  'quantize',
  executable(
    'quantize_test',
    'cast_test.cpp',
    'kernels_test.cpp',
    have_cuda ? ['cuda_fp8_test.cpp'] : [],
    dependencies: [gtest_dep, cli_dep, cudart_dep],
  ),
  protocol: 'gtest',
  timeout: 600,
)
