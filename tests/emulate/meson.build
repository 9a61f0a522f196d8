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

# `emulate` compiles these with the user's program. Here they meet the warnings and the linter.
folder = meson.project_source_root() / 'common/emulator/stand_in'
static_library(
  'stand_in',
  [folder / 'device.cpp', folder / 'driver.cpp', folder / 'kernels.cpp', folder / 'memory.cpp'],
  include_directories: root_include,
  # GCC does not believe that a virtual function never returns.
  cpp_args: '-Wno-return-type',
  dependencies: cudart_dep,
  override_options: ['unity=off'],
)
