# The library is compiled again, so that every test of it runs under the sanitizers.
test(
  'sass_tools',
  executable(
    'sass_tools_test',
    'cubin_test.cpp',
    'fuzz_test.cpp',
    'interleave_test.cpp',
    'listing_test.cpp',
    sass_sources,
    include_directories: root_include,
    cpp_args: sanitizers + ['-D_GLIBCXX_ASSERTIONS'],
    link_args: sanitizers,
    dependencies: [gtest_dep, fmt_dep],
  ),
  protocol: 'gtest',
  timeout: 300,
)

if have_cuda
  test(
    'patched kernels',
    executable(
      'patch_test',
      'patch_test.cpp',
      dependencies: [gtest_dep, bench_dep],
    ),
    protocol: 'gtest',
    timeout: 600,
  )
endif
