project(
  'stepgemm',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.7',
  default_options: {
    'cpp_std': 'c++20',
    'warning_level': '2',
    # Most of the compiler's time goes to the standard headers, so a target's files are compiled
    # together. Two of them therefore cannot give one name to different things.
    'unity': 'on',
    'unity_size': 100,
    # Nothing is optimized but the targets that ask for it.
    'buildtype': 'plain',
  },
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

# Kernels are compiled at run time, from these sources and, for the emulator, by this compiler.
host_cxx = find_program(cpp.cmd_array()[-1]).full_path()
add_project_arguments(
  '-DSTEPGEMM_HOST_CXX="@0@"'.format(host_cxx),
  '-DSTEPGEMM_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  language: 'cpp',
)

root_include = include_directories('.')
fmt_headers = dependency('fmt', include_type: 'system').partial_dependency(compile_args: true)
fmt_dep = declare_dependency(
  link_with: static_library(
    'fmt',
    'library/packaging/fmt.cpp',
    dependencies: fmt_headers,
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=1'],
  ),
  dependencies: fmt_headers,
)
json_dep = dependency('nlohmann_json', include_type: 'system')
cli11_dep = dependency('CLI11', include_type: 'system')
threads_dep = dependency('threads')
boost_context_dep = dependency('boost', modules: ['context'], include_type: 'system')
dw_dep = dependency('libdw', include_type: 'system')

# No CUDA source is part of the program, so it needs the toolkit's libraries but not nvcc.
# NVIDIA's installers and conda keep them under targets/, and other packagers at the top.
cuda_root = get_option('toolkit')
cuda_target = cuda_root / 'targets' / host_machine.cpu_family() + '-linux'
if not fs.is_dir(cuda_target)
  cuda_target = cuda_root
endif
cuda = get_option('cuda').require(
  fs.is_file(cuda_target / 'include/nvrtc.h'),
  error_message: 'no CUDA toolkit in @0@: set -Dtoolkit'.format(cuda_root),
)
have_cuda = cuda.allowed()
# All that is linked. NVRTC and cuBLASLt are loaded at their first use, and the driver by cudart, so
# a build with CUDA also starts on a machine without.
cudart_dep = dependency('', required: false)
if have_cuda
  cudart_dep = declare_dependency(
    dependencies: [
      cpp.find_library('cudart_static', dirs: [cuda_target / 'lib64', cuda_target / 'lib']),
      cpp.find_library('rt'),
      dependency('dl'),
      threads_dep,
    ],
    compile_args: ['-isystem' + cuda_target / 'include'],
  )
endif
benchmark_dep = dependency('benchmark', required: cuda.enable_auto_if(true), include_type: 'system')

subdir('library/packaging')
subdir('sass_tools')
subdir('common')
subdir('steps')
subdir('library')
subdir('bench')
subdir('cli')
if is_variable('stepgemm_exe')
  custom_target(
    'program',
    input: stepgemm_exe,
    output: 'stepgemm',
    command: ['ln', '-sf', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
  )
endif
subdir('tests')

summary('GPU support', have_cuda, bool_yn: true)
