gtest_dep = declare_dependency(
  dependencies: [
    dependency('gtest', main: true, include_type: 'system'),
    dependency('gmock', include_type: 'system'),
  ],
)

subdir('numerics')
subdir('emulator')
subdir('runtime')
subdir('steps')
subdir('gpu')
