cli_sources = files(
  'accuracy.cpp',
  'bench.cpp',
  'command_line.cpp',
  'counter_totals.cpp',
  'device_choice.cpp',
  'diff.cpp',
  'doctor.cpp',
  'emulate/allocations.cpp',
  'emulate/emulate.cpp',
  'emulate/nvcc.cpp',
  'emulate/session.cpp',
  'exercise/catalog.cpp',
  'exercise/check.cpp',
  'exercise/check_hints.cpp',
  'exercise/choice.cpp',
  'exercise/exercise.cpp',
  'exercise/handout.cpp',
  'exercise/task_file.cpp',
  'exercise/workspace.cpp',
  'facts/encodings.cpp',
  'facts/facts.cpp',
  'facts/layouts.cpp',
  'facts/probe.cpp',
  'facts/schedules.cpp',
  'host_cost.cpp',
  'json_output.cpp',
  'ladder.cpp',
  'list.cpp',
  'options.cpp',
  'reproduce.cpp',
  'run.cpp',
  'sass.cpp',
  'trace/timeline.cpp',
  'trace/timeline_output.cpp',
  'trace/trace.cpp',
  'tune.cpp',
)

cli_dep = declare_dependency(
  link_with: static_library(
    'cli',
    cli_sources,
    cpp_args: ['-DSTEPGEMM_VERSION="@0@"'.format(meson.project_version())],
    dependencies: [bench_dep, cli11_dep, interpreter_dep],
    override_options: ['unity_size=18'],  # so that an edit rebuilds a part
  ),
  dependencies: [bench_dep, interpreter_dep],
  link_args: '-Wl,--export-dynamic-symbol=stepgemm_card',  # for the programs that it emulates
)

stepgemm_exe = executable('stepgemm', 'main.cpp', dependencies: cli_dep, kwargs: install_program)
