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
  ),
  protocol: 'gtest',
  timeout: 1800,
)

foreach name, header : {'its own header': 'release_0.1.0', 'this header': '../../library/include'}
  test(
    'a program of release 0.1.0, with ' + name,
    executable(
      'release_program_' + fs.name(header),
      'release_program.cpp',
      include_directories: header,
      link_with: stepgemm_lib,
      override_options: ['cpp_std=c++17'],
    ),
    timeout: 600,
  )
endforeach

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
