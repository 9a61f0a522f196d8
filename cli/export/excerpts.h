// Source text that needs none of the project's headers: as much of them as it uses is pasted in.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace stepgemm {

// The parts of one file. A header goes into the first part that includes it.
class Excerpts {
 public:
  // The declarations of `text` and of its headers that the code in `user` needs, directly or not,
  // as a card's compiler sees them. `title` names `text`. Throws InputError if a header is missing.
  std::string take(const std::string& title, const std::string& text, std::string_view user);

  // The lines `#include <...>` that all parts so far need.
  [[nodiscard]] const std::set<std::string>& system_includes() const { return system_includes_; }

 private:
  std::set<std::string> pasted_;
  std::set<std::string> system_includes_;
};

}  // namespace stepgemm
