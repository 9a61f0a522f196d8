// `stepgemm exercise`. docs/learn/exercises.md is its manual.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/exercise/check.h"
#include "cli/exercise/choice.h"
#include "cli/exercise/task_file.h"
#include "common/errors.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"
#include "common/table.h"
#include "common/text.h"

namespace stepgemm {
namespace exercise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using Candidates = std::span<const Exercise* const>;

constexpr int kJsonVersion = 1;
constexpr size_t kLineWidth = 96;
constexpr std::array kStatusNames = {"new", "started", "solved", "changed"};

std::string wrapped(std::string_view paragraph) {
  std::string text;
  size_t line = 0;
  for (const std::string_view word : split(paragraph, ' ')) {
    if (text.size() > line && text.size() - line + word.size() >= kLineWidth) {
      text += '\n';
      line = text.size();
    }
    text += fmt::format("{}{}", text.size() > line ? " " : "", word);
  }
  return text;
}

// As one word of a shell's command.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return std::ranges::all_of(text, is_plain) ? text : "'" + replace_all(text, "'", "'\\''") + "'";
}

// What the learner types to run this program: a checkout has run.sh, and an installation has not.
std::string program_name() {
  const fs::path script = source_root() / "run.sh";
  if (!fs::exists(script)) return "stepgemm";
  return fs::equivalent(source_root(), ".") ? "./run.sh" : shell_word(script);
}

std::string lesson_of(const Exercise& exercise) {
  const fs::path lesson = fs::path("steps") / exercise.step_folder / "README.md";
  return fs::equivalent(source_root(), ".") ? lesson : source_root() / lesson;
}

Json summary(const Exercise& exercise) {
  return {{"name", exercise.name},
          {"step", exercise.step},
          {"kind", exercise.kind},
          {"title", exercise.title},
          {"edit", exercise.edited_files()}};
}

void print_json(const Json& document) {
  // A folder's name need not be UTF-8.
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

// One command of a learner's.
class Session {
 public:
  explicit Session(const fs::path& folder)
      : folder_option_(folder.empty() ? "" : " --dir " + shell_word(folder)), workspace_(folder) {}

  [[nodiscard]] const std::vector<Exercise>& catalog() const { return catalog_; }
  [[nodiscard]] const Workspace& workspace() const { return workspace_; }

  void list(Candidates exercises) const;
  void list_as_json(Candidates exercises) const;
  void start(Candidates candidates);
  bool check(const Exercise& exercise);
  void hint(const Exercise& exercise);
  void solution(const Exercise& exercise);

 private:
  [[nodiscard]] std::string command(std::string_view action, const Exercise& exercise) const {
    return fmt::format("{} exercise {} {}{}", program_name(), action, exercise.name,
                       folder_option_);
  }
  [[nodiscard]] const char* status_name(const Exercise& exercise) const {
    return kStatusNames.at(static_cast<size_t>(workspace_.status(exercise)));
  }
  [[nodiscard]] std::vector<std::string> edited_files(const Exercise& exercise) const {
    return files_of_earlier_edition(exercise, workspace_.folder_of(exercise))
        .value_or(exercise.edited_files());
  }
  [[nodiscard]] std::string files_to_edit(const Exercise& exercise) const;
  // Says so, and returns true, if the learner's files are not those that are handed out today.
  bool note_earlier_edition(const Exercise& exercise) const;
  // Says how to go on with an unsolved exercise.
  void advise(const Exercise& exercise) const;
  // And with the course.
  void advise_next(Candidates candidates) const;

  std::vector<Exercise> catalog_ = read_catalog();
  std::string folder_option_;
  Workspace workspace_;
};

std::string Session::files_to_edit(const Exercise& exercise) const {
  std::vector<std::string> paths;
  for (const std::string& name : edited_files(exercise)) {
    const fs::path path = workspace_.folder_of(exercise) / name;
    // While a gap is open, the emulator may blame a line that is right. So the gap is named too.
    const std::string text = try_read_file(path).value_or("");
    const std::string above = text.substr(0, text.find("// TODO"));
    const std::string gap = fmt::format(" (TODO in line {})", std::ranges::count(above, '\n') + 1);
    paths.push_back(path.string() + (above == text ? "" : gap));
  }
  return fmt::format("{}", fmt::join(paths, "\n            "));
}

bool Session::note_earlier_edition(const Exercise& exercise) const {
  const fs::path folder = workspace_.folder_of(exercise);
  if (!files_of_earlier_edition(exercise, folder)) return false;
  fs::path spare = folder;
  while (fs::exists(fs::symlink_status(spare))) spare += ".old";
  fmt::print(
      "{}\n  mv {} {}\n  {}\n\n",
      wrapped(fmt::format(
          "Your files are an earlier edition of {}. You can still solve and check them, and their "
          "task is in their {}. But the hints and the solution are for today's files, in which "
          "names and lines differ. To start afresh with those, and keep your work:",
          exercise.name, kTaskFile)),
      shell_word(folder), shell_word(spare), command("start", exercise));
  return true;
}

void Session::advise(const Exercise& exercise) const {
  if (workspace_.status(exercise) == Status::kNew) {
    fmt::print("Start it:   {}\n", command("start", exercise));
    return;
  }
  fmt::print("Edit:       {}\nThen check: {}\n", files_to_edit(exercise),
             command("check", exercise));
}

void Session::advise_next(Candidates candidates) const {
  const Exercise* next = to_start(candidates, workspace_);
  if (next == nullptr) next = to_start(named(catalog_, ""), workspace_);
  if (next == nullptr) {
    fmt::print("You have solved every exercise.\n");
    return;
  }
  const bool is_new = workspace_.status(*next) == Status::kNew;
  fmt::print("Next: {}\n", command(is_new ? "start" : "check", *next));
}

void Session::list(Candidates exercises) const {
  Table table("<<<<");
  int solved = 0;
  for (const Exercise* exercise : exercises) {
    const Progress progress = workspace_.progress(*exercise);
    const Status status = workspace_.status(*exercise);
    std::string help;
    if (progress.hints > 0) help = fmt::format(" (hints: {})", progress.hints);
    if (progress.solution_shown) help = " (solution shown)";
    if (status == Status::kChanged) help = " (edited since it was solved: check it again)";
    table.add(exercise->name, status == Status::kNew ? "-" : status_name(*exercise), exercise->kind,
              exercise->title + help);
    if (status == Status::kSolved) ++solved;
  }
  fmt::print("{}\n{} of {} solved, in {}\n", table.take(), solved, exercises.size(),
             fs::absolute(workspace_.folder()).lexically_normal().string());
  advise_next(exercises);
}

void Session::list_as_json(Candidates exercises) const {
  Json rows = Json::array();
  for (const Exercise* exercise : exercises) {
    const Progress progress = workspace_.progress(*exercise);
    Json& row = rows.emplace_back(summary(*exercise));
    row["edit"] = edited_files(*exercise);
    row["folder"] = fs::absolute(workspace_.folder_of(*exercise)).lexically_normal().string();
    row["status"] = status_name(*exercise);
    row["hints"] = exercise->hints.size();
    row["hints_shown"] = progress.hints;
    row["solution_shown"] = progress.solution_shown;
  }
  print_json({{"format_version", kJsonVersion}, {"exercises", rows}});
}

void Session::start(Candidates candidates) {
  const Exercise* unsolved = to_start(candidates, workspace_);
  const Exercise& exercise = unsolved != nullptr ? *unsolved : in_work(candidates, workspace_);
  if (note_earlier_edition(exercise)) {
    workspace_.start(exercise, {});  // today's files do not go with the learner's
    unsolved != nullptr ? advise(exercise) : advise_next(candidates);
    return;
  }
  const std::string task =
      fmt::format("{}: {}\n\n{}\n", exercise.name, exercise.title, wrapped(exercise.task));
  Files files = make_handout(exercise).files;
  files[kTaskFile] = task_file_text(exercise, task);
  const std::vector<std::string> created = workspace_.start(exercise, files);

  fmt::print("{}\n", task);
  if (created.size() < files.size()) {
    fmt::print("You had started this exercise, and your files are as you left them.\n");
    if (created.empty()) {
      fmt::print("For a fresh copy of one, move it away and start again.\n\n");
    } else {
      fmt::print("Missing, and handed out again: {}.\n\n", fmt::join(created, ", "));
    }
  }
  if (unsolved == nullptr) {
    fmt::print("It is solved.\n");
    advise_next(candidates);
    return;
  }
  fmt::print("Lesson:     {}\n", lesson_of(exercise));
  advise(exercise);
  fmt::print("If stuck:   {}\n", command("hint", exercise));
  for (const Exercise* other : named(catalog_, exercise.section())) {
    if (workspace_.status(*other) != Status::kNew) continue;
    fmt::print("Another:    {}\n", command("start", *other));
  }
}

bool Session::check(const Exercise& exercise) {
  const fs::path folder = workspace_.folder_of(exercise);
  std::vector<std::string> needed = edited_files(exercise);
  needed.push_back(exercise.source.filename());
  for (const std::string& name : needed) {
    if (fs::is_regular_file(folder / name)) continue;
    throw InputError(fmt::format("there is no file {}. To get it: {}", (folder / name).string(),
                                 command("start", exercise)));
  }
  const fs::path kernel = fs::absolute(folder / exercise.source.filename()).lexically_normal();
  fmt::print("Checking {} on the emulator\n", exercise.name);
  std::fflush(stdout);

  // Taken first, so that an edit during the check does not count as checked.
  const std::string digest = workspace_.digest(exercise);
  const auto record = [&](bool solved) {
    if (workspace_.progress(exercise).solved == (solved ? digest : "")) return;
    workspace_.record(exercise,
                      [&](Progress& progress) { progress.solved = solved ? digest : ""; });
  };
  Verdict verdict = Verdict::kWrong;
  try {
    verdict = exercise::check(exercise, kernel);
  } catch (const InputError& error) {
    record(false);
    throw InputError(fmt::format("{}\nPut that right, then: {}", trim(error.what()),
                                 command("check", exercise)));
  }
  record(verdict == Verdict::kSolved);
  if (verdict != Verdict::kWrong) time_on_gpu(exercise, kernel);

  if (verdict == Verdict::kSolved) {
    fmt::print("\n{} is solved.\n\n{}\n\n", exercise.name, wrapped(exercise.explanation));
    advise_next(named(catalog_, exercise.section()));
    return true;
  }
  fmt::print("\n{} is not solved yet{}.\n", exercise.name,
             verdict == Verdict::kGoalMissed ? ": the result is right, but a goal is missed" : "");
  advise(exercise);
  fmt::print("If stuck:   {}\n", command("hint", exercise));
  return false;
}

void Session::hint(const Exercise& exercise) {
  const int count = static_cast<int>(exercise.hints.size());
  if (workspace_.progress(exercise).hints >= count) {
    fmt::print("You have had every hint.\n\n");
    solution(exercise);
    return;
  }
  workspace_.record(
      exercise, [&](Progress& progress) { progress.hints = std::min(progress.hints + 1, count); });
  const int shown = workspace_.progress(exercise).hints;
  note_earlier_edition(exercise);
  for (int i = 0; i < shown; ++i) {
    fmt::print("Hint {} of {} for {}:\n{}\n\n", i + 1, count, exercise.name,
               wrapped(exercise.hints[i]));
  }
  advise(exercise);
  fmt::print("{} {}\n", shown < count ? "Next hint: " : "Solution:  ",
             command(shown < count ? "hint" : "solution", exercise));
}

void Session::solution(const Exercise& exercise) {
  const Handout handout = make_handout(exercise);
  workspace_.record(exercise, [](Progress& progress) { progress.solution_shown = true; });
  note_earlier_edition(exercise);
  fmt::print("The solution of {}. Lines with - were handed out, and lines with + replace them.\n\n",
             exercise.name);
  fmt::print("{}\n{}\n\nYour files are unchanged.\n", handout.changes,
             wrapped(exercise.explanation));
  advise(exercise);
}

// For instructors and their scripts, so it is no part of a learner's progress.
void solution_as_json(const Exercise& exercise) {
  const Handout handout = make_handout(exercise);
  Json document = {{"format_version", kJsonVersion}};
  document.update(summary(exercise));
  document.update(Json{{"task", exercise.task},
                       {"fails_with", exercise.fails_with},
                       {"hints", exercise.hints},
                       {"changes", handout.changes},
                       {"explanation", exercise.explanation},
                       {"files", handout.solution}});
  print_json(document);
}

}  // namespace
}  // namespace exercise

bool exercise_command(CommandLine& line) {
  using namespace exercise;
  enum Action : uint8_t { kList, kStart, kCheck, kHint, kSolution };
  Action action = kList;
  std::string name;
  std::filesystem::path folder;
  bool json = false;
  line.choice("ACTION", action,
              {{"list", kList},
               {"start", kStart},
               {"check", kCheck},
               {"hint", kHint},
               {"solution", kSolution}},
              "Default: list");
  line.text("EXERCISE", "", name,
            "A name such as 05-ring, a STEP, or capstone (default: the one that you started last)");
  line.text("--dir", "FOLDER", folder, "Your files and progress (default: exercises)");
  line.flag("--json", json, "Print the list or the solution as one JSON object");
  line.parse();

  if (json && action != kList && action != kSolution) {
    throw InputError("--json goes with exercise list and exercise solution");
  }
  Session session(folder);
  const std::vector<const Exercise*> candidates = named(session.catalog(), name);
  const Exercise& current = in_work(candidates, session.workspace());
  switch (action) {
    case kList:
      json ? session.list_as_json(candidates) : session.list(candidates);
      break;
    case kStart:
      session.start(candidates);
      break;
    case kCheck:
      return session.check(current);
    case kHint:
      session.hint(current);
      break;
    case kSolution:
      json ? solution_as_json(current) : session.solution(current);
      break;
  }
  return true;
}

}  // namespace stepgemm
