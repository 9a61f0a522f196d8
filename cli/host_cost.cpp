#include "bench/bench.h"
#include "cli/commands.h"
#include "common/files/output_file.h"

namespace stepgemm {

bool host_cost_command(CommandLine& line) {
  std::filesystem::path out;
  line.text("--out", "FILE", out, "Write the figures as JSON");
  line.parse();
  if (!out.empty()) require_writable(out);
  run_host_cost(out);
  return true;
}

}  // namespace stepgemm
