// The commands, each in a file or folder of its name. See docs/reference/command-line.md.
#pragma once

#include "cli/command_line.h"

namespace stepgemm {

bool ladder_command(CommandLine& line);
bool list_command(CommandLine& line);
bool run_command(CommandLine& line);
bool emulate_command(CommandLine& line);
bool export_command(CommandLine& line);
bool trace_command(CommandLine& line);
bool bench_command(CommandLine& line);
bool tune_command(CommandLine& line);
bool accuracy_command(CommandLine& line);
bool reproduce_command(CommandLine& line);
bool host_cost_command(CommandLine& line);
bool diff_command(CommandLine& line);
bool sass_command(CommandLine& line);
bool exercise_command(CommandLine& line);
bool facts_command(CommandLine& line);
bool doctor_command(CommandLine& line);

}  // namespace stepgemm
