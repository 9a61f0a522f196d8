#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/json_output.h"
#include "common/table.h"
#include "steps/step.h"

namespace stepgemm {

bool list_command(CommandLine& line) {
  bool json = false;
  line.flag("--json", json, "Print a JSON array");
  line.parse();
  if (json) {
    fmt::print("{}\n", steps_json());
    return true;
  }
  Table table("<<");
  for (const Step* step : all_steps()) table.add(step->folder_name(), step->idea);
  table.print();
  return true;
}

}  // namespace stepgemm
