ptx_files = []
foreach name : ['ampere', 'reduce', 'specialized']
  ptx_files += custom_target(
    input: 'programs' / name + '.cu',
    output: name + '.ptx',
    command: [
      cuda_root / 'bin/nvcc',
      ['-ccbin', host_cxx, '-std=c++20', '-arch=sm_90a', '-lineinfo', '-w'],
      ['-ptx', '@INPUT@', '-o', '@OUTPUT@'],
    ],
    build_by_default: true,
  )
endforeach

# The interpreter is compiled again, so that its parser and its decoder run under the sanitizers.
test(
  'damaged PTX',
  executable(
    'ptx_fuzz_test',
    'ptx_fuzz_test.cpp',
    interpreter_sources,
    cpp_args: sanitizers + [
      '-D_GLIBCXX_ASSERTIONS',
      '-DPTX_FOLDER="@0@"'.format(meson.current_build_dir()),
    ],
    link_args: sanitizers,
    dependencies: [gtest_dep, emulator_dep, runtime_dep],
  ),
  depends: ptx_files,
  protocol: 'gtest',
  timeout: 300,
)
