// A command declares its options, and then has them parsed. CLI11 does the work, behind this
// header because it is slow to compile.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/errors.h"
#include "common/text.h"

namespace CLI {
class App;
}

namespace stepgemm {

// A name without dashes is a positional argument. An option that is not given leaves its target
// as it was.
class CommandLine {
 public:
  CommandLine(CLI::App& command, std::span<const char* const> words)
      : command_(&command), words_(words) {}

  // An option whose value `take` parses. An empty value is refused, so that an unset shell variable
  // cannot pass for an option that was left out.
  void value(const std::string& name, const std::string& type, const std::string& help,
             const std::function<void(const std::string&)>& take);
  void flag(const std::string& name, bool& target, const std::string& help);
  // An option that may be repeated.
  void texts(const std::string& name, const std::string& type, std::vector<std::string>& target,
             const std::string& help);

  template <typename Text>
  void text(const std::string& name, const std::string& type, Text& target,
            const std::string& help) {
    value(name, type, help, [&target](const std::string& given) { target = given; });
  }

  // CLI11's own conversion reads 010 as octal, and lets a large number wrap.
  template <typename Number, typename Target>
  void number(const std::string& name, Target& target, Number least, Number most,
              const std::string& help) {
    value(name, "N", help, [=, &target](const std::string& given) {
      const std::optional<Number> parsed = parse_number<Number>(given);
      const Number read = parsed.value_or(least);
      if (!parsed || read < least || read > most) {
        throw InputError(fmt::format("{} takes a whole number from {} to {}, not '{}'", name, least,
                                     most, given));
      }
      target = read;
    });
  }

  template <typename Value>
  void choice(const std::string& name, Value& target, const std::map<std::string, Value>& choices,
              const std::string& help) {
    std::string names;
    for (const auto& named : choices) names += (names.empty() ? "" : "|") + named.first;
    value(name, names, help, [=, &target](const std::string& given) {
      const auto named = choices.find(lower_case(given));
      if (named == choices.end()) {
        throw InputError(fmt::format("{} takes {}, not '{}'", name, names, given));
      }
      target = named->second;
    });
  }

  void require(const std::string& name);
  void needs(const std::string& name, const std::string& other);
  void excludes(const std::string& name, const std::vector<std::string>& others);

  // After --help or a mistake, these do not return: run_command_line ends the command.
  void parse();
  // Returns the words that no option took. `help` says what becomes of them.
  std::vector<std::string> parse_with_rest(const std::string& help);
  // The same, and returns the words after `--`.
  std::vector<std::string> parse_until_dashes();

  // Throws InputError if an option was given that `subject` has no use for.
  void allow_only(std::string_view subject, const std::set<std::string>& names) const;

 private:
  CLI::App* command_;
  std::span<const char* const> words_;
};

struct Command {
  const char* name;
  const char* help;
  // Says whether every result was correct. Throws InputError before it writes any file.
  bool (*run)(CommandLine& line);
};

enum ExitCode : uint8_t { kExitCorrect = 0, kExitWrong = 1, kExitBadInput = 2 };

// Runs the command that `words` name, or else the first. They begin with the program's name.
ExitCode run_command_line(std::span<const Command> commands, std::span<const char* const> words);

}  // namespace stepgemm
