#include "common/emulator/from_cpp/native_program.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>

#include "common/emulator/from_cpp/debug_info.h"
#include "common/emulator/from_cpp/hooks.h"
#include "common/emulator/from_cpp/instructions.h"
#include "common/emulator/machine.h"
#include "common/errors.h"

namespace emulator {
namespace {

// The addresses at which the loader has put the library with this handle.
AddressRange image_of(void* handle) {
  const link_map* loaded = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  AddressRange found = {loaded->l_addr, 0};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* data) {
        auto& image = *static_cast<AddressRange*>(data);
        if (library->dlpi_addr != image.begin) return 0;
        for (int i = 0; i < library->dlpi_phnum; ++i) {
          const auto& segment = library->dlpi_phdr[i];
          image.size = std::max<size_t>(image.size, segment.p_vaddr + segment.p_memsz);
        }
        return 1;
      },
      &found);
  return found;
}

}  // namespace

std::string NativeProgram::trailer(const Lowered& kernel, const std::string& entry) {
  return fmt::format(
      "# 1 \"<the launch of {0}>\"\n"
      "using stepgemm_entry = emulator::Entry<decltype({0})>;\n"
      "extern \"C\" void stepgemm_call(void** arguments) {{ stepgemm_entry::call({0}, arguments); "
      "}}\n"
      "extern \"C\" auto* const stepgemm_kernel = {0};\n"
      "extern \"C\" const int* const stepgemm_parameters = stepgemm_entry::kParameterBytes;\n"
      "extern \"C\" const long stepgemm_bounds[3] = {{{1}}};\n"
      "extern \"C\" [[gnu::weak, gnu::visibility(\"hidden\")]] char __start_stepgemm_variables[], "
      "__stop_stepgemm_variables[];\n"
      "extern \"C\" char* const stepgemm_variable_range[2] = {{__start_stepgemm_variables, "
      "__stop_stepgemm_variables}};\n"
      "extern \"C\" const int stepgemm_static_shared = {2};\n{3}",
      entry, kernel.launch_bounds, kernel.has_shared_variables ? kMaxStaticSharedBytes : 0,
      hook_definitions());
}

NativeProgram::NativeProgram(const std::filesystem::path& file) : file_(file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw stepgemm::InputError(
        fmt::format("the kernel uses something that the emulator lacks: {}", dlerror()));
  }
  library_.reset(library, dlclose);
  fill_hook_table(symbol(kHookTable));
  call_ = reinterpret_cast<decltype(call_)>(symbol("stepgemm_call"));
  image_ = image_of(library);
  const auto* range = static_cast<const uintptr_t*>(symbol("stepgemm_variable_range"));
  variables_ = {range[0], range[1] - range[0]};
  const auto* bounds = static_cast<const long*>(symbol("stepgemm_bounds"));
  bounds_ = {static_cast<int>(bounds[0]), static_cast<int>(bounds[1])};
  shared_layout_.late_bytes = *static_cast<const int*>(symbol("stepgemm_static_shared"));
}

void NativeProgram::run(Thread& thread) const { call_(thread.cluster->grid.arguments.data()); }

void* NativeProgram::symbol(const char* name) const { return dlsym(library_.get(), name); }

std::vector<int> NativeProgram::parameter_bytes() const {
  std::vector<int> sizes;
  for (const int* size = *static_cast<const int* const*>(symbol("stepgemm_parameters")); *size != 0;
       ++size) {
    sizes.push_back(*size);
  }
  return sizes;
}

std::string NativeProgram::location() const {
  const char* start = *static_cast<const char* const*>(symbol("stepgemm_kernel"));
  const std::string line = source_lines(start + 1).back();
  return line.substr(0, line.find(": "));
}

std::vector<std::string> NativeProgram::source_lines(Site site) const {
  if (!image_.holds(site)) return {location() + ": somewhere in this kernel"};
  // A site is a return address, which already belongs to the next instruction.
  const uint64_t offset = reinterpret_cast<uintptr_t>(site) - image_.begin - 1;
  std::vector<std::string> lines;
  for (const auto& [file, number] : lines_at(file_, offset)) {
    if (number != 0 && !is_wrapper(file)) lines.push_back(source_line(file, number));
  }
  if (lines.empty()) lines.push_back(fmt::format("{}+{:#x} (no line)", file_.string(), offset));
  return lines;
}

std::optional<std::string> NativeProgram::shared_name(uint32_t offset) const {
  const auto member = member_at(file_, offset);
  return member ? std::optional("shared" + *member) : std::nullopt;
}

void NativeProgram::show_to_debugger(const Thread& thread) const {
  const Cluster& cluster = *thread.cluster;
  const auto show = [&](const char* name, int64_t x) { static_cast<Dim3*>(symbol(name))->x = x; };
  show("threadIdx", thread.index);
  show("blockIdx", cluster.block_index(*thread.block));
  show("blockDim", cluster.grid.threads);
  show("gridDim", cluster.grid.blocks);
}

}  // namespace emulator
