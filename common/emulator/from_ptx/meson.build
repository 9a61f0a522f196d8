interpreter_sources = files(
  'context.cpp',
  'contraction.cpp',
  'decoder.cpp',
  'instructions/barriers.cpp',
  'instructions/bits.cpp',
  'instructions/comparisons.cpp',
  'instructions/control.cpp',
  'instructions/conversions.cpp',
  'instructions/copies.cpp',
  'instructions/floats.cpp',
  'instructions/integers.cpp',
  'instructions/matrices.cpp',
  'instructions/memory.cpp',
  'instructions/updates.cpp',
  'instructions/warp.cpp',
  'kernel.cpp',
  'module.cpp',
  'parser.cpp',
  'scanner.cpp',
  'special_registers.cpp',
  'symbols.cpp',
  'type.cpp',
)

interpreter_lib = static_library(
  'interpreter',
  interpreter_sources,
  cpp_args: ['-ffp-contract=off', '-fno-semantic-interposition'],
  dependencies: emulator_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=2'],
)

interpreter_dep = declare_dependency(link_with: interpreter_lib, dependencies: emulator_dep)
