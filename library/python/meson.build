python = import('python').find_installation(
  modules: ['nanobind'],
  pure: false,
  required: get_option('python'),
)
if not python.found()
  subdir_done()
endif

# With the stable ABI, one wheel serves every later Python. Before 3.12, nanobind cannot use it.
stable_abi = python.language_version().version_compare('>=3.12') ? '3.12' : ''

# nanobind comes as sources, in a Python package.
nanobind_root = run_command(
  python,
  '-c', 'import nanobind; print(nanobind.__path__[0], end="")',
  check: true,
).stdout()

native_module = python.extension_module(
  '_native',
  'arguments.cpp',
  'emulator.cpp',
  'layouts.cpp',
  'module.cpp',
  '../overlap.cpp',
  nanobind_root / 'src/nb_combined.cpp',
  cpp_args: [
    '-isystem' + nanobind_root / 'include',
    '-isystem' + nanobind_root / 'ext/robin_map/include',
    get_option('dlpack') == '' ? [] : '-isystem' + get_option('dlpack'),
    '-DNB_COMPACT_ASSERTIONS',
    '-fno-strict-aliasing',
  ],
  dependencies: library_dep,
  include_directories: root_include,
  override_options: ['optimization=2', 'unity=off'],
  limited_api: stable_abi,
  build_rpath: '$ORIGIN/../..',  # from its link in the tree below
  install: true,
  install_rpath: '$ORIGIN/lib',
  subdir: 'stepgemm',
)

package_files = files(
  'stepgemm/__init__.py',
  'stepgemm/_gemms.py',
  'stepgemm/_layers.py',
  'stepgemm/_native.pyi',
  'stepgemm/_operators.py',
  'stepgemm/_quantizers.py',
  'stepgemm/_warm_up.py',
  'stepgemm/deep_gemm/__init__.py',
  'stepgemm/deep_gemm/__main__.py',
  'stepgemm/deep_gemm/_cublaslt.py',
  'stepgemm/deep_gemm/_gemms.py',
  'stepgemm/deep_gemm/_gradients.py',
  'stepgemm/deep_gemm/_grouped.py',
  'stepgemm/deep_gemm/_install.py',
  'stepgemm/deep_gemm/_operands.py',
  'stepgemm/deep_gemm/_real.py',
  'stepgemm/deep_gemm/_settings.py',
  'stepgemm/deep_gemm/_unsupported.py',
  'stepgemm/deep_gemm/alias/deep_gemm.py',
  'stepgemm/deep_gemm/alias/stepgemm_on_the_hub/__init__.py',
  'stepgemm/deep_gemm/alias/stepgemm_on_the_hub/metadata.json',
  'stepgemm/deep_gemm/jit_kernels/__init__.py',
  'stepgemm/deep_gemm/jit_kernels/utils.py',
  'stepgemm/deep_gemm/testing/__init__.py',
  'stepgemm/deep_gemm/testing/bench.py',
  'stepgemm/deep_gemm/testing/numeric.py',
  'stepgemm/deep_gemm/testing/utils.py',
  'stepgemm/deep_gemm/utils/__init__.py',
  'stepgemm/deep_gemm/utils/layout.py',
  'stepgemm/deep_gemm/utils/math.py',
  'stepgemm/emulator/__init__.py',
  'stepgemm/emulator/_arguments.py',
  'stepgemm/emulator/_launch.py',
  'stepgemm/emulator/_tensors.py',
  'stepgemm/emulator/_triton.py',
  'stepgemm/nn.py',
  'stepgemm/py.typed',
)
python.install_sources(package_files, preserve_path: true)

# The package as a tree of links, so that PYTHONPATH=build/library/python finds it uninstalled.
custom_target(
  'python_package',
  input: native_module,
  output: 'stepgemm',
  command: [
    'sh',
    '-c', 'rm -rf "$3" && cp -rs "$1" "$3" && ln -sr "$2" "$3"',
    'link',
    meson.current_source_dir() / 'stepgemm',
    '@INPUT@',
    '@OUTPUT@',
  ],
  depend_files: package_files,
  build_by_default: true,
)
