#include "common/emulator/fault.h"

#include <sstream>

#include "common/emulator/storage_names.h"
#include "common/errors.h"

namespace emulator {
namespace {

constexpr size_t kColumns = 100;
constexpr std::string_view kIndent = "  ";
constexpr std::string_view kQuoteIndent = "    ";

// Indents and wraps each paragraph, and leaves quoted source lines as they are.
std::string lay_out(const std::string& text) {
  std::string page;
  std::istringstream paragraphs(text);
  for (std::string paragraph; std::getline(paragraphs, paragraph);) {
    if (paragraph.starts_with(kQuoteIndent)) {
      page += '\n' + paragraph;
      continue;
    }
    size_t column = kColumns;
    std::istringstream words(paragraph);
    for (std::string word; words >> word; column += word.size()) {
      const bool fits = ++column + word.size() <= kColumns;
      if (!fits) column = kIndent.size();
      page += (fits ? " " : '\n' + std::string(kIndent)) + word;
    }
  }
  return page;
}

// A lane is named only where it acts alone.
std::string name_of(const Thread& thread, bool as_warp) {
  return fmt::format("block {}, warp {}{}", thread.cluster->block_index(*thread.block),
                     thread.index / kWarpLanes,
                     as_warp ? "" : fmt::format(", lane {}", thread.lane()));
}

[[noreturn]] void fail_at(const Thread& thread, Site site, bool as_warp, const Rule& rule,
                          std::string_view what) {
  report_fault(fmt::format("{}, in {}", rule.name, name_of(thread, as_warp)), rule,
               quote(*thread.cluster, site) + std::string(what));
}

}  // namespace

void report_fault(const std::string& headline, const Rule& rule, std::string_view what) {
  throw stepgemm::KernelFault(
      headline + lay_out(fmt::format("{}\nRule: {}\nLikely fix: {}", what, rule.rule, rule.fix)));
}

void fail(const Rule& rule, std::string_view what) {
  report_fault(std::string(rule.name), rule, what);
}

void fail(const Program& program, const Rule& rule, std::string_view what) {
  report_fault(fmt::format("{}, in the launch of {}", rule.name, program.location()), rule, what);
}

void fail(const Thread& thread, const Rule& rule, std::string_view what) {
  fail_at(thread, thread.site, thread.site == thread.warp_site, rule, what);
}

void fail(const Cluster& cluster, const Access& access, const Rule& rule, std::string_view what) {
  fail_at(cluster.threads[access.thread], access.site, access.kind == Access::kWgmma, rule, what);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_at(const Cluster& cluster, uint32_t offset) {
  const auto member = member_at(cluster.grid.program->file(), offset);
  return member ? "shared" + *member : fmt::format("shared offset {}", offset);
}

std::string name_of_swizzle(int bytes) {
  return bytes == 0 ? "no swizzle" : fmt::format("the {}-byte swizzle", bytes);
}

std::string_view name_of(Access::Kind kind) {
  constexpr std::array kNames = {"a load",           "a wgmma",    "a TMA store", "a store",
                                 "an mbarrier_init", "a TMA load", "an st.async", "an arrival"};
  return kNames.at(kind);
}

std::string quote(const Cluster& cluster, Site site) {
  std::string text;
  for (const std::string& line : cluster.grid.program->source_lines(site)) {
    text += fmt::format("\n{}{}{}", kQuoteIndent, text.empty() ? "" : "  from ", line);
  }
  return text + '\n';
}

std::string quote(const Cluster& cluster, const Access& access) {
  return fmt::format("{} by {}:{}", name_of(access.kind),
                     name_of(cluster.threads[access.thread], access.kind == Access::kWgmma),
                     quote(cluster, access.site));
}

}  // namespace emulator
