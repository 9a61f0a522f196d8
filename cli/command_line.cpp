#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>

namespace stepgemm {

void CommandLine::value(const std::string& name, const std::string& type, const std::string& help,
                        const std::function<void(const std::string&)>& take) {
  const auto checked = [=](const std::string& given) {
    if (given.empty()) throw InputError(fmt::format("{} needs a value", name));
    take(given);
  };
  command_->add_option_function<std::string>(name, checked, help)->type_name(type);
}

void CommandLine::flag(const std::string& name, bool& target, const std::string& help) {
  command_->add_flag(name, target, help);
}

void CommandLine::texts(const std::string& name, const std::string& type,
                        std::vector<std::string>& target, const std::string& help) {
  CLI::Option* const option = command_->add_option(name, target, help)->type_name(type);
  if (option->nonpositional()) option->allow_extra_args(false);
}

void CommandLine::require(const std::string& name) { command_->get_option(name)->required(); }

void CommandLine::needs(const std::string& name, const std::string& other) {
  command_->get_option(name)->needs(command_->get_option(other));
}

void CommandLine::excludes(const std::string& name, const std::vector<std::string>& others) {
  for (const std::string& other : others) {
    command_->get_option(name)->excludes(command_->get_option(other));
  }
}

void CommandLine::parse() {
  command_->get_parent()->parse(static_cast<int>(words_.size()), words_.data());
}

std::vector<std::string> CommandLine::parse_with_rest(const std::string& help) {
  command_->allow_extras()->footer(help);
  parse();
  return command_->remaining();
}

std::vector<std::string> CommandLine::parse_until_dashes() {
  const auto dashes = std::ranges::find(words_, std::string_view("--"));
  std::vector<std::string> rest(std::ranges::next(dashes, 1, words_.end()), words_.end());
  words_ = {words_.begin(), dashes};
  parse();
  return rest;
}

void CommandLine::allow_only(std::string_view subject, const std::set<std::string>& names) const {
  for (const CLI::Option* option : command_->parse_order()) {
    if (!option->nonpositional() || names.contains(option->get_name())) continue;
    throw InputError(fmt::format("{} does not take {}", subject, option->get_name()));
  }
}

ExitCode run_command_line(std::span<const Command> commands, std::span<const char* const> words) {
  CLI::App app("An FP8 GEMM for NVIDIA Hopper, step by step.", "stepgemm");
  for (const Command& command : commands) app.add_subcommand(command.name, command.help);
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "stepgemm " STEPGEMM_VERSION);
  app.footer(
      "Exit codes: 0 correct, 1 wrong result or kernel fault, 2 bad input or missing requirement.");

  const Command* chosen = nullptr;
  for (const std::string_view word : words.subspan(1)) {
    const auto named = std::ranges::find(commands, word, &Command::name);
    if (chosen == nullptr && named != commands.end()) chosen = &*named;
  }
  if (chosen == nullptr) chosen = &commands.front();
  try {
    CommandLine line(*app.get_subcommand(chosen->name), words);
    return chosen->run(line) ? kExitCorrect : kExitWrong;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitCorrect : kExitBadInput;
  }
}

}  // namespace stepgemm
