#include "cli/exercise/handout.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "common/errors.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"
#include "common/text.h"

namespace stepgemm::exercise {
namespace {

constexpr int kContextLines = 2;

// The start of the line that holds `at`, and the start of the next.
size_t line_start(std::string_view text, size_t at) {
  return at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
}
size_t line_end(std::string_view text, size_t at) {
  return std::min(text.find('\n', at), text.size() - 1) + 1;
}

void add_source(const Exercise& exercise, const std::string& name, Files& files) {
  if (files.contains(name)) return;
  const std::filesystem::path path = exercise.source.parent_path() / name;
  const std::optional<std::string> original = try_read_file(path);
  if (!original) throw InputError(fmt::format("cannot read {}", path.string()));
  // Git may have checked the sources out with Windows' line ends.
  std::string& text = files[name] = replace_all(*original, "\r\n", "\n");

  // That line would run the step's kernel, and not the learner's.
  if (const size_t usage = text.find("//   ./run.sh "); usage != std::string::npos) {
    text.erase(usage, line_end(text, usage) - usage);
  }
  if (exercise.is_capstone()) return;  // whose headers stay where they are
  const std::string own = fmt::format("#include \"steps/{}/", exercise.step_folder);
  for (size_t at = text.find(own); at != std::string::npos; at = text.find(own)) {
    const size_t first = at + own.size();
    add_source(exercise, text.substr(first, text.find('"', first) - first), files);
    text.replace(at, own.size(), "#include \"");
  }
}

[[noreturn]] void refuse_stale(const Exercise& exercise, const Edit& edit, std::string_view cause) {
  throw InputError(fmt::format(
      "cannot make the exercise {}: {} {}. If you have edited that file, undo the edit. Otherwise "
      "bring steps/{}/exercises.json up to date",
      exercise.name, (exercise.source.parent_path() / edit.file).string(), cause,
      exercise.step_folder));
}

// The whole lines that an edit changes, and what they become.
struct Splice {
  size_t begin = 0;
  size_t end = 0;
  std::string lines;
};

Splice locate(const Exercise& exercise, const Edit& edit, const std::string& text) {
  const size_t at = text.find(edit.find);
  if (at == std::string::npos) refuse_stale(exercise, edit, fmt::format("lacks {:?}", edit.find));
  if (text.find(edit.find, at + 1) != std::string::npos) {
    refuse_stale(exercise, edit, fmt::format("has {:?} more than once", edit.find));
  }
  const size_t through = text.find(edit.through, at + edit.find.size());
  if (through == std::string::npos) {
    refuse_stale(exercise, edit, fmt::format("lacks {:?} after {:?}", edit.through, edit.find));
  }
  const size_t begin = line_start(text, at);
  const size_t end = line_end(text, through + edit.through.size() - 1);
  if (!edit.lines) {
    return {begin, end,
            text.substr(begin, end - begin).replace(at - begin, edit.find.size(), edit.with)};
  }
  const std::string indent = text.substr(begin, text.find_first_not_of(' ', begin) - begin);
  std::string lines;
  for (const std::string& line : *edit.lines) lines += (line.empty() ? "" : indent) + line + '\n';
  return {begin, end, lines};
}

// All are found in the text as it is, so that no edit depends on another.
std::vector<Splice> splices_of(const Exercise& exercise, const std::vector<Edit>& edits,
                               const std::string& name, const std::string& text) {
  std::vector<Splice> splices;
  for (const Edit& edit : edits) {
    if (edit.file != name) continue;
    const Splice splice = locate(exercise, edit, text);
    for (const Splice& other : splices) {
      if (splice.begin < other.end && other.begin < splice.end) {
        refuse_stale(exercise, edit, fmt::format("has {:?} in another edit's lines", edit.find));
      }
    }
    splices.push_back(splice);
  }
  std::ranges::sort(splices, {}, &Splice::begin);
  return splices;
}

std::string marked(char mark, std::string_view lines) {
  std::vector<std::string_view> parts = split(lines, '\n');
  parts.pop_back();  // what follows the last line's end
  std::string text;
  for (const std::string_view line : parts) {
    text += line.empty() && mark == ' ' ? "\n" : fmt::format("{}{}\n", mark, line);
  }
  return text;
}

// The hunks of a unified diff that undoes the splices.
std::string undoing(std::string_view text, std::span<const Splice> splices) {
  const auto part = [&](size_t begin, size_t end) { return text.substr(begin, end - begin); };
  const auto count = [](std::string_view lines) { return std::ranges::count(lines, '\n'); };
  const auto context_before = [&](size_t at) {
    for (int line = 0; line < kContextLines && at > 0; ++line) at = line_start(text, at - 1);
    return at;
  };
  const auto context_after = [&](size_t at) {
    for (int line = 0; line < kContextLines; ++line) at = line_end(text, at);
    return at;
  };

  std::string hunks;
  int64_t shift = 0;  // the lines that the splices so far have added
  for (auto splice = splices.begin(); splice != splices.end();) {
    const size_t begin = context_before(splice->begin);
    const int64_t shift_before = shift;
    std::string body;
    size_t at = begin;
    // Splices whose contexts touch share a hunk.
    for (; splice != splices.end() && context_before(splice->begin) <= context_after(at);
         ++splice) {
      const std::string_view original = part(splice->begin, splice->end);
      body +=
          marked(' ', part(at, splice->begin)) + marked('-', splice->lines) + marked('+', original);
      shift += count(splice->lines) - count(original);
      at = splice->end;
    }
    const size_t end = context_after(at);
    const int64_t first = count(part(0, begin)) + 1;
    const int64_t length = count(part(begin, end));
    hunks +=
        fmt::format("@@ -{},{} +{},{} @@\n{}{}", first + shift_before,
                    length + shift - shift_before, first, length, body, marked(' ', part(at, end)));
  }
  return hunks;
}

// Edits the files, and returns the diff that undoes it.
std::string make_edits(const Exercise& exercise, const std::vector<Edit>& edits, Files& files) {
  for (const Edit& edit : edits) {
    if (!files.contains(edit.file)) refuse_stale(exercise, edit, "is no part of the step's kernel");
  }
  std::string diff;
  for (auto& [name, text] : files) {
    const std::vector<Splice> splices = splices_of(exercise, edits, name, text);
    if (splices.empty()) continue;
    diff += fmt::format("--- {0}\n+++ {0}\n{1}", name, undoing(text, splices));
    // From the end, so that the others' places stay as they are.
    for (auto splice = splices.rbegin(); splice != splices.rend(); ++splice) {
      text.replace(splice->begin, splice->end - splice->begin, splice->lines);
    }
  }
  return diff;
}

// The files of steps/capstones/NAME take the place of the solution's.
void start_blank(const Exercise& exercise, Handout& handout) {
  const std::filesystem::path folder =
      source_root() / "steps/capstones" / exercise.name.substr(exercise.name.find('-') + 1);
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const std::string& blank = handout.files[name] =
        replace_all(try_read_file(entry.path()).value_or(""), "\r\n", "\n");
    const auto [solved, is_given] = handout.solution.emplace(name, blank);
    if (is_given) continue;
    const Splice all = {0, solved->second.size(), blank};
    handout.changes +=
        fmt::format("--- {0}\n+++ {0}\n{1}", name, undoing(solved->second, {&all, 1}));
  }
}

}  // namespace

Handout make_handout(const Exercise& exercise) {
  Handout handout;
  add_source(exercise, exercise.source.filename(), handout.solution);
  make_edits(exercise, exercise.setup, handout.solution);
  handout.files = handout.solution;
  handout.changes = make_edits(exercise, exercise.edits, handout.files);
  if (exercise.is_capstone()) start_blank(exercise, handout);
  return handout;
}

}  // namespace stepgemm::exercise
