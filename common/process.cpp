#include "common/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

namespace stepgemm {
namespace {

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : added) entries.push_back(name + '=' + value);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!added.contains({*entry, std::strcspn(*entry, "=")})) entries.emplace_back(*entry);
  }
  return entries;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& options) {
  ProcessResult result;
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return result;
  const auto [reading, writing] = ends;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!options.inherits_output) {
    posix_spawn_file_actions_adddup2(&actions, writing, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, writing, STDERR_FILENO);
  }
  pid_t child = 0;
  result.started =
      posix_spawnp(&child, command[0].c_str(), &actions, nullptr, null_terminated(command).data(),
                   null_terminated(environment_with(options.environment)).data()) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(writing);

  std::array<char, BUFSIZ> buffer = {};
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(reading, buffer.data(), buffer.size()));
    if (count <= 0) break;
    result.output.append(buffer.data(), count);
  }
  close(reading);
  int status = 0;
  if (result.started) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFEXITED(status)) result.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  return result;
}

bool is_debugged() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (int tracer = 0; word == "TracerPid:" && status >> tracer) return tracer != 0;
  }
  return false;
}

}  // namespace stepgemm
