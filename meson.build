project(
  'stepgemm',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.7',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

root_include = include_directories('.')
fmt_dep = dependency('fmt', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
cli11_dep = dependency('CLI11', include_type: 'system')
threads_dep = dependency('threads')
