#include "common/emulator/fault.h"

#include <fmt/ranges.h>

#include <sstream>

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

std::string name_of_block(const Grid& grid, int64_t index) {
  if (grid.geometry.grid.is_line()) return std::to_string(index);
  const Place place = grid.geometry.place_of_block(index);
  const int axes = grid.geometry.grid.sides.back() == 1 ? 2 : 3;
  return fmt::format("({})", fmt::join(std::span(place).first(axes), ", "));
}

// A lane is named only where it acts alone.
std::string name_of(const Grid& grid, int64_t cluster, int thread, bool as_warp) {
  const int index = thread % grid.threads;
  return fmt::format("block {}, warp {}{}",
                     name_of_block(grid, cluster * grid.cluster_blocks + thread / grid.threads),
                     index / kWarpLanes,
                     as_warp ? "" : fmt::format(", lane {}", index % kWarpLanes));
}

std::string headline(const Thread& thread, bool as_warp, const Rule& rule) {
  const Cluster& cluster = *thread.cluster;
  return fmt::format("{}, in {}", rule.name,
                     name_of(cluster.grid, cluster.index, thread.id, as_warp));
}

// The rules name the course's wrappers. Other code has only the instructions.
std::string in_words_of(const Grid& grid, std::string_view advice) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kInstructions = {{
      {"fence_mbarrier_init()", "fence.mbarrier_init"},
      {"fence_proxy_async()", "fence.proxy.async"},
      {"mbarrier_arrive_expect_tx", "mbarrier.arrive.expect_tx"},
      {"mbarrier_init that", "mbarrier.init that"},
      {"elect_one()", "elect.sync"},
      {"tma_store_commit_group()", "cp.async.bulk.commit_group"},
      {"tma_store_wait_group_read()", "cp.async.bulk.wait_group"},
      {"wgmma_fence()", "wgmma.fence"},
      {"wgmma_commit_group()", "wgmma.commit_group"},
      {"wgmma_wait_group<0>()", "wgmma.wait_group 0"},
      {"wgmma_wait_group", "wgmma.wait_group"},
      {"griddepcontrol_wait()", "griddepcontrol.wait"},
      {" To read weights early, list them in the launch's constant_inputs.", ""},
      {"ptx::Mbarrier&", "uint64_t&"},
  }};
  std::string text(advice);
  for (const auto& [wrapper, instruction] : kInstructions) {
    const size_t at = grid.is_strict ? std::string::npos : text.find(wrapper);
    if (at != std::string::npos) text.replace(at, wrapper.size(), instruction);
  }
  return text;
}

std::string diagnosis(const std::string& headline, const Rule& rule, std::string_view what) {
  return headline + lay_out(fmt::format("{}\nRule: {}\nLikely fix: {}", what, rule.rule, rule.fix));
}

std::string quote(const Program& program, Site site) {
  std::string text;
  for (const std::string& line : program.source_lines(site)) {
    text += fmt::format("\n{}{}{}", kQuoteIndent, text.empty() ? "" : "  from ", line);
  }
  return text + '\n';
}

[[noreturn]] void fail_at(const Thread& thread, Site site, bool as_warp, const Rule& rule,
                          std::string_view what) {
  const std::string fix = in_words_of(thread.cluster->grid, rule.fix);
  report_fault(headline(thread, as_warp, rule), {rule.name, rule.rule, fix},
               quote(*thread.cluster, site) + std::string(what));
}

void warn_at(const Thread& thread, Site site, const Rule& rule,
             const std::function<std::string()>& what) {
  Grid& grid = thread.cluster->grid;
  if (grid.program->warned_sites.contains(site)) return;
  require_order(grid);
  grid.program->warned_sites.insert(site);
  const std::string fix = in_words_of(grid, rule.fix);
  const std::string text =
      diagnosis(headline(thread, site == thread.warp_site, rule), {rule.name, rule.rule, fix},
                quote(*thread.cluster, site) + what());
  // Unrolled loops and inlined calls give a line many sites.
  if (!grid.program->warned_lines.insert(grid.program->source_lines(site).front()).second) return;
  std::fputs(fmt::format("Kernel warning: {}\n", text).c_str(), stderr);
}

}  // namespace

void report_fault(const std::string& headline, const Rule& rule, std::string_view what) {
  throw stepgemm::KernelFault(diagnosis(headline, rule, what));
}

void warn(const Thread& thread, const Rule& rule, const std::function<std::string()>& what) {
  warn_at(thread, thread.site, rule, what);
}

void fail_if_strict(const Cluster& cluster, const Access& access, const Rule& rule,
                    const std::function<std::string()>& what) {
  if (cluster.grid.is_strict) fail(cluster, access, rule, what());
  warn_at(cluster.threads[access.thread], access.site, rule, what);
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
  for (const auto& [name, first, bytes] : cluster.variables) {
    if (offset - first >= bytes) continue;
    return offset == first ? name : fmt::format("byte {} of {}", offset - first, name);
  }
  return cluster.grid.program->shared_name(offset).value_or(
      fmt::format("shared offset {}", offset));
}

std::string name_of(const Cluster& cluster, const Block& block) {
  return name_of_block(cluster.grid, cluster.block_index(block));
}

std::string name_of_swizzle(int bytes) {
  return bytes == 0 ? "no swizzle" : fmt::format("the {}-byte swizzle", bytes);
}

std::string_view name_of(Access::Kind kind) {
  constexpr std::array kNames = {"a load",      "a wgmma",          "a TMA store",
                                 "a store",     "an mbarrier_init", "a TMA load",
                                 "an st.async", "a cp.async",       "an arrival"};
  return kNames.at(kind);
}

std::string quote(const Cluster& cluster, Site site) { return quote(*cluster.grid.program, site); }

std::string quote(const Cluster& cluster, const Access& access) {
  return quote(cluster.grid, cluster.index, access);
}

std::string quote(const Grid& grid, int64_t cluster, const Access& access) {
  const bool is_atomic = access.strength == Strength::kAtomic && access.kind <= Access::kStore;
  return fmt::format("{} by {}:{}", is_atomic ? "an atomic access" : name_of(access.kind),
                     name_of(grid, cluster, access.thread, access.kind == Access::kWgmma),
                     quote(*grid.program, access.site));
}

}  // namespace emulator
