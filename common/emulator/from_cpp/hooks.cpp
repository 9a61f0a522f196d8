#include "common/emulator/from_cpp/hooks.h"

#include <fmt/format.h>

#include <string_view>
#include <vector>

#include "common/emulator/from_cpp/access_hooks.h"
#include "common/emulator/from_cpp/instructions.h"

namespace emulator {
namespace {

// A jump leaves the return address alone, from which the emulator learns the kernel's line.
#ifdef __x86_64__
constexpr std::string_view kJump = "jmp *.Lhook{0}(%rip)";
#else
constexpr std::string_view kJump = "adrp x16, .Lhook{0}; ldr x16, [x16, :lo12:.Lhook{0}]; br x16";
#endif

struct Hook {
  template <typename Function>
  Hook(std::string_view symbol, Function* function)
      : name(symbol), address(reinterpret_cast<void*>(function)) {}

  std::string_view name;
  void* address;
};

#define INSTRUCTION(name) Hook(#name, name)
#define ACCESS_HOOKS(bytes)                                                         \
  {"__tsan_read" #bytes, on_read##bytes}, {"__tsan_write" #bytes, on_write##bytes}, \
      {"__tsan_volatile_read" #bytes, on_volatile_read##bytes},                     \
      {"__tsan_volatile_write" #bytes, on_volatile_write##bytes},

std::vector<Hook> all_hooks() {
  return {INSTRUCTION(thread_in_block),
          INSTRUCTION(block_in_grid),
          INSTRUCTION(threads_in_block),
          INSTRUCTION(blocks_in_grid),
          INSTRUCTION(syncwarp),
          INSTRUCTION(syncthreads),
          INSTRUCTION(warp_uniform),
          INSTRUCTION(shfl_xor),
          INSTRUCTION(shfl),
          INSTRUCTION(vote),
          INSTRUCTION(elect_one),
          INSTRUCTION(bar_sync),
          INSTRUCTION(bar_arrive),
          INSTRUCTION(setmaxnreg_dec),
          INSTRUCTION(setmaxnreg_inc),
          INSTRUCTION(cluster_ctarank),
          INSTRUCTION(cluster_sync),
          INSTRUCTION(cluster_sync_relaxed),
          INSTRUCTION(griddepcontrol_wait),
          INSTRUCTION(griddepcontrol_launch_dependents),
          INSTRUCTION(threadfence),
          INSTRUCTION(begin_atomic),
          INSTRUCTION(end_atomic),
          INSTRUCTION(shared_storage),
          INSTRUCTION(static_shared),
          INSTRUCTION(shared_address),
          INSTRUCTION(stmatrix),
          INSTRUCTION(st_async),
          INSTRUCTION(fence_proxy_async),
          INSTRUCTION(cp_async),
          INSTRUCTION(cp_async_mbarrier_arrive),
          INSTRUCTION(mbarrier_init),
          INSTRUCTION(fence_mbarrier_init),
          INSTRUCTION(mbarrier_arrive),
          INSTRUCTION(mbarrier_arrive_expect_tx),
          INSTRUCTION(mbarrier_arrive_cluster),
          INSTRUCTION(mbarrier_wait),
          INSTRUCTION(prefetch_tensormap),
          INSTRUCTION(retarget_tensormap),
          INSTRUCTION(tma_prefetch),
          INSTRUCTION(tma_load),
          INSTRUCTION(tma_load_multicast),
          INSTRUCTION(tma_store),
          INSTRUCTION(tma_reduce_add),
          INSTRUCTION(tma_store_commit_group),
          INSTRUCTION(tma_store_wait_group_read),
          INSTRUCTION(wgmma_fence),
          INSTRUCTION(wgmma_e4m3),
          INSTRUCTION(wgmma_bf16),
          INSTRUCTION(wgmma_16bit),
          INSTRUCTION(wgmma_commit_group),
          INSTRUCTION(wgmma_wait_group),
          INSTRUCTION(cvt_bf16x2),
          INSTRUCTION(cvt_f16x2),
          INSTRUCTION(cvt_f32_f16),
          INSTRUCTION(cvt_e4m3x2),
          INSTRUCTION(print_formatted),
          INSTRUCTION(assert_failed),
          INSTRUCTION(uninitialized_sum),
          INSTRUCTION(trap),
          {"__assert_fail", assert_failed},
          {"memcpy", checked_move},
          {"memmove", checked_move},
          {"memset", checked_set},
          {"__ubsan_handle_out_of_bounds_abort", on_bad_index},
          {"__tsan_read_range", on_read_range},
          {"__tsan_write_range", on_write_range},
          FOR_EACH_ACCESS_SIZE(ACCESS_HOOKS)};
}

}  // namespace

std::string hook_definitions() {
  // The loader runs a kernel's initializers before the table is filled, so at first it leads here.
  std::string jumps = ".globl __tsan_init; .hidden __tsan_init; __tsan_init: ret\n";
  std::string table;
  for (const Hook& hook : all_hooks()) {
    // Arm's linker would give all local labels of a section the same entry in the GOT.
    jumps += fmt::format(".balign 8; .globl {0}; .hidden {0}; {0}: {1}\n", hook.name,
                         fmt::format(kJump, hook.name));
    table += fmt::format(".Lhook{}: .quad __tsan_init\n", hook.name);
  }
  return fmt::format(
      "asm(R\"(.pushsection .text\n{0}.popsection\n"
      ".pushsection .data; .balign 8; .globl {1}; {1}:\n{2}.popsection)\");\n",
      jumps, kHookTable, table);
}

void fill_hook_table(void* table) {
  auto* entry = static_cast<void**>(table);
  for (const Hook& hook : all_hooks()) {
    // The same kernel may be running already, for another owner.
    if (*entry != hook.address) *entry = hook.address;
    ++entry;
  }
}

}  // namespace emulator
