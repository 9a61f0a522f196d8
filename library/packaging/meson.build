# What is installed, and where. Every file finds the others by a relative path, so the whole can move.

# The Python package holds the same tree as any other prefix.
if get_option('wheel')
  packages = import('python').find_installation(pure: false).get_install_dir()
  install_data('_stepgemm_command.py', install_dir: packages)
  home = packages / 'stepgemm'
  folders = {
    'bin': home / 'bin',
    'include': home / 'include',
    'lib': home / 'lib',
    'data': home / 'share',
  }
else
  folders = {}
  foreach name : ['bin', 'include', 'lib', 'data']
    folders += {name: get_option(name + 'dir')}
  endforeach
endif
private_folder = folders['lib'] / 'stepgemm'
from_bin = '$ORIGIN' / fs.relative_to(folders['lib'], folders['bin'])

# For the `kwargs` of the targets.
install_library = {
  'install': true,
  'install_dir': folders['lib'],
  'install_rpath': '$ORIGIN/stepgemm',
  # A wheel cannot hold links, so the file itself has the soname.
  'soversion': '0',
}
install_program = {
  'install': true,
  'install_dir': folders['bin'],
  'install_rpath': ':'.join(from_bin, from_bin / 'stepgemm'),
}

install_data('../include/stepgemm.h', install_dir: folders['include'])
foreach library : get_option('private_libraries')
  install_data(library, install_dir: private_folder, follow_symlinks: true)
  # Given pkg-config's answer, Meson would add a run-time path to the original, and a wheel keep it.
  name = fs.name(library).split('.')[0].substring(3) + '_dep'
  if name in ['benchmark_dep', 'dw_dep']
    headers = get_variable(name).partial_dependency(compile_args: true)
    set_variable(name, declare_dependency(dependencies: headers, link_args: library))
  endif
endforeach

# Kernels are compiled at run time, and the program also reads lessons, shapes and plans.
foreach folder : [
  'steps',
  'common',
  'sass_tools',
  'bench',
  'docs/pictures',
  'docs/timelines',
  'cli/export/host',
  'cli/facts/probes',
]
  install_subdir(
    meson.project_source_root() / folder,
    install_dir: folders['data'] / 'stepgemm' / folder,
    strip_directory: true,
  )
endforeach
install_data('../../results/h100-ladder.json', install_dir: folders['data'] / 'stepgemm/results')
install_data('../../LICENSE', install_dir: folders['data'] / 'stepgemm')

foreach template, folder : {
  'stepgemm.pc.in': folders['lib'] / 'pkgconfig',
  'stepgemmConfig.cmake.in': folders['lib'] / 'cmake/stepgemm',
  'stepgemmConfigVersion.cmake.in': folders['lib'] / 'cmake/stepgemm',
}
  configure_file(
    input: template,
    output: '@BASENAME@',
    configuration: {
      'VERSION': meson.project_version(),
      'SONAME': 'libstepgemm.so.' + install_library['soversion'],
      'TO_INCLUDE': fs.relative_to(folders['include'], folder),
    },
    install_dir: folder,
  )
endforeach
