gtest_main_dep = dependency('gtest', main: true, include_type: 'system', required: get_option('tests'))
gmock_dep = dependency('gmock', include_type: 'system', required: get_option('tests'))
if not (gtest_main_dep.found() and gmock_dep.found())
  subdir_done()
endif
gtest_dep = declare_dependency(dependencies: [gtest_main_dep, gmock_dep])
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']

subdir('numerics')
subdir('emulator')
subdir('runtime')
subdir('steps')
subdir('quantize')
subdir('library')
subdir('gpu')
subdir('sass')

if have_cuda
  subdir('emulate')
  check_kernel = find_program('../scripts/check_kernel.sh')
  foreach kernel : kernel_files
    test(
      'nvcc ' + fs.name(fs.parent(kernel)) / fs.stem(kernel),
      check_kernel,
      args: kernel,
      env: {'STEPGEMM_NVCC': cuda_root / 'bin/nvcc', 'NVCC_CCBIN': host_cxx},
      suite: 'nvcc',
      timeout: 300,
    )
  endforeach
endif
