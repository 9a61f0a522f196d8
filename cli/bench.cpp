#include "bench/bench.h"

#include <array>

#include "cli/commands.h"
#include "cli/options.h"
#include "common/files/output_file.h"

namespace stepgemm {

bool bench_command(CommandLine& line) {
  BenchOptions options;
  ShapeList shapes;
  line.texts("STEP", "", options.contenders, "STEP, auto, or STEP:NAME=VALUE,... (default: all)");
  shapes.add_options(line, "May be repeated (default: 4096x4096x4096)");
  line.text("--kernel", "FILE", options.kernel, "Time this in place of the step's kernel.cu");
  line.text("--plan", "FILE", options.plan, "Groups of shapes and steps to time");
  line.excludes("--plan", {"STEP", "--shape", "--shapes", "--kernel"});
  line.text("--out", "FILE", options.out, "Write the result file");
  line.flag("--sustained", options.sustained, "Also time each contender without pauses");
  add_seed(line, options.seed);
  options.benchmark_flags =
      line.parse_with_rest("Options that begin with --benchmark_ go to Google Benchmark.");

  options.shapes = shapes.read();
  if (!options.out.empty()) {
    require_writable(options.out, std::array{shapes.file, options.plan, options.kernel});
  }
  return run_bench(options);
}

}  // namespace stepgemm
