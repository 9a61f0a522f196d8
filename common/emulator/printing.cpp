#include "common/emulator/printing.h"

#include <bit>
#include <cstdio>
#include <string_view>

#include "common/emulator/fault.h"
#include "common/emulator/memory.h"

namespace emulator {
namespace {

// About what a card's buffer holds.
constexpr size_t kMostPrintedBytes = size_t{8} << 20;

using Arguments = std::function<uint64_t(PrintedType)>;

template <typename Value>
std::string as_c_prints(const std::string& conversion, Value value) {
  std::array<char, BUFSIZ> text = {};
  std::snprintf(text.data(), text.size(), conversion.c_str(), value);
  return text.data();
}

// `conversion` runs from a % to its letter.
std::string converted(const Thread& thread, std::string conversion, const Arguments& next) {
  constexpr auto kNone = std::string::npos;
  for (size_t star = 0; (star = conversion.find('*')) != kNone;) {
    conversion.replace(star, 1, std::to_string(static_cast<int>(next(PrintedType::kInt))));
  }
  const auto ends_in = [&](std::string_view letters) {
    return letters.find(conversion.back()) != kNone;
  };
  if (ends_in("diouxXc")) {
    if (conversion.find_first_of("lzjt") != kNone) {
      return as_c_prints(conversion, next(PrintedType::kLong));
    }
    return as_c_prints(conversion, static_cast<int>(next(PrintedType::kInt)));
  }
  if (ends_in("aAeEfFgG")) {
    return as_c_prints(conversion, std::bit_cast<double>(next(PrintedType::kDouble)));
  }
  if (!ends_in("ps") || conversion.find_first_of("hlzjt") != kNone) {
    fail(thread, rules::kOperand, fmt::format("A kernel's printf does not know {}.", conversion));
  }
  const auto* pointer = reinterpret_cast<const void*>(next(PrintedType::kLong));
  if (ends_in("p")) return as_c_prints(conversion, pointer);
  return as_c_prints(conversion,
                     pointer == nullptr ? "(null)" : read_string(thread, pointer).c_str());
}

}  // namespace

std::string read_string(const Thread& thread, const void* address) {
  std::string text;
  for (const auto* at = static_cast<const char*>(address);; text += *at++) {
    if (!is_readable(thread, at)) {
      fail(thread, rules::kOperand,
           fmt::format("This needs a string, and is given {}, where there is none.", address));
    }
    if (*at == '\0') return text;
  }
}

int print(Thread& thread, const char* format, const Arguments& next) {
  constexpr int64_t kNanoseconds = 2000;
  Grid& grid = thread.cluster->grid;
  require_order(grid);
  thread.spend(kNanoseconds);
  if (grid.printed.size() >= kMostPrintedBytes) return 0;

  int count = 0;
  const Arguments counting = [&](PrintedType type) {
    ++count;
    return next(type);
  };
  const std::string pattern = read_string(thread, format);
  for (size_t at = 0; at < pattern.size(); ++at) {
    const bool is_conversion = pattern[at] == '%';
    if (is_conversion) ++at;
    if (!is_conversion || pattern[at] == '%') {
      grid.printed += pattern[at];
      continue;
    }
    const size_t letter = pattern.find_first_not_of("+- #.*0123456789hlzjt", at);
    const size_t end = std::min(letter, pattern.size() - 1);
    grid.printed += converted(thread, pattern.substr(at - 1, end - at + 2), counting);
    at = end;
  }
  if (grid.is_debugged) {
    show_printed(grid);
    grid.printed.clear();
  }
  return count;
}

void show_printed(const Grid& grid) {
  constexpr int kFewLines = 10;
  constexpr size_t kFewBytes = 1000;
  const std::string& text = grid.printed;
  size_t shown = text.size();
  if (grid.is_endless) {
    shown = 0;
    for (int lines = 0; shown < std::min(text.size(), kFewBytes) && lines < kFewLines; ++shown) {
      lines += static_cast<int>(text[shown] == '\n');
    }
  }
  std::fwrite(text.data(), 1, shown, stdout);
  if (shown < text.size() || shown >= kMostPrintedBytes) {
    std::fputs("\n(The rest of what the kernel printed is left out.)\n", stdout);
  }
  if (shown > 0) std::fflush(stdout);
}

}  // namespace emulator
