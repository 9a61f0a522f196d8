// Text in columns, each as wide as its widest cell.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace stepgemm {

class Table {
 public:
  // One < or > for each column: whether it keeps to the left or to the right.
  explicit Table(std::string sides) : sides_(std::move(sides)), widths_(sides_.size()) {}

  void add(const auto&... cells) { add_row({fmt::to_string(cells)...}); }
  void add_row(const std::vector<std::string>& cells) {
    make_room(cells);
    rows_.push_back(cells);
  }
  // For a row that comes after the first ones have been printed.
  void make_room(const std::vector<std::string>& cells) {
    for (size_t i = 0; i < cells.size(); ++i)
      widths_.at(i) = std::max(widths_.at(i), cells[i].size());
  }

  // The lines of the rows that have been added since the last call.
  std::string take() {
    std::string text;
    for (const std::vector<std::string>& cells : std::exchange(rows_, {})) {
      std::string line;
      for (size_t i = 0; i < cells.size(); ++i) {
        line += sides_[i] == '<' ? fmt::format("{:<{}}  ", cells[i], widths_[i])
                                 : fmt::format("{:>{}}  ", cells[i], widths_[i]);
      }
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
  }
  void print() {
    fmt::print("{}", take());
    std::fflush(stdout);
  }

 private:
  std::string sides_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

// A figure's cell, or a dash if there is none.
inline std::string fixed(std::optional<double> figure, int decimals) {
  return figure ? fmt::format("{:.{}f}", *figure, decimals) : "-";
}

inline std::string percent(double fraction) {
  constexpr double kPercent = 100;
  return fmt::format("{:.1f}%", kPercent * fraction);
}

}  // namespace stepgemm
