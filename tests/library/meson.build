test(
  'library',
  executable(
    'library_test',
    'calls_test.cpp',
    'menu_test.cpp',
    'overlap_test.cpp',
    'rules_test.cpp',
    'values_test.cpp',
    'warm_test.cpp',
    have_cuda ? ['card_test.cpp', 'guest_test.cpp'] : [],
    dependencies: [gtest_dep, library_parts_dep],
    override_options: ['optimization=1'],
  ),
  protocol: 'gtest',
  timeout: 1800,
)

if have_cuda
  test(
    'mock cards',
    executable(
      'mock_cards_test',
      'mock_cards_test.cpp',
      'mock_driver.cpp',
      dependencies: [gtest_dep, library_dep, cudart_dep.partial_dependency(compile_args: true)],
      export_dynamic: true,
      include_directories: root_include,
      link_args: '-Wl,-soname,libcuda.so.1',
    ),
    protocol: 'gtest',
    timeout: 300,
  )
endif
