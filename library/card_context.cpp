#include "library/card_context.h"

#include <fmt/format.h>

#include "common/runtime/memo.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

// It is never released, so that it keeps our kernels.
CUcontext primary_context(int card) {
  static auto& contexts = *new Memo<int, CUcontext>;
  return contexts.get(card, [card] {
    CUcontext context = nullptr;
    check_driver(DRIVER_FUNCTION(cuDevicePrimaryCtxRetain)(&context, card), "opening the card");
    return context;
  });
}

// A thread seldom changes its contexts, so it remembers the `last`. It goes by the ID, because a
// new context may get the handle of one that was destroyed.
std::optional<ContextFacts> facts_of(CUcontext context, ContextFacts& last) {
  ContextFacts facts = {.handle = context};
  if (context == nullptr || DRIVER_FUNCTION(cuCtxGetId)(context, &facts.id) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  if (last.handle == context && last.id == facts.id) return last;
  if (DRIVER_FUNCTION(cuCtxGetDevice_v2)(&facts.card, context) != CUDA_SUCCESS) return std::nullopt;
  CUdevResource sms = {};
  if (DRIVER_FUNCTION(cuCtxGetDevResource)(context, &sms, CU_DEV_RESOURCE_TYPE_SM) ==
      CUDA_SUCCESS) {
    facts.sm_count = static_cast<int>(sms.sm.smCount);
  }
  return last = facts;
}

}  // namespace

std::optional<ContextFacts> current_context() {
  static thread_local ContextFacts last;
  CUcontext context = nullptr;  // and so it stays before the driver has been started
  if (have_driver()) DRIVER_FUNCTION(cuCtxGetCurrent)(&context);
  return facts_of(context, last);
}

int context_sms(int card, CUstream stream, const std::optional<ContextFacts>& current) {
  // A default stream is that of whichever context is current. Any other stream has its own.
  if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    return current && current->card == card ? current->sm_count : 0;
  }
  static thread_local ContextFacts last;
  CUcontext context = nullptr;
  DRIVER_FUNCTION(cuStreamGetCtx)(stream, &context);
  const auto facts = current && current->handle == context ? current : facts_of(context, last);
  if (!facts) return 0;
  if (facts->card == card) return facts->sm_count;
  refuse("the stream", fmt::format("one of card {}", card),
         fmt::format("one of card {}", facts->card));
}

OnCard::OnCard(int card)
    : OnCard(card, current_context().value_or(ContextFacts{.card = -1}).card == card) {}

OnCard::OnCard(int card, bool is_current) : pushed_(!is_current) {
  if (!pushed_) return;
  check_driver(DRIVER_FUNCTION(cuCtxPushCurrent)(primary_context(card)), "opening the card");
}

OnCard::~OnCard() {
  CUcontext ours = nullptr;
  if (pushed_) DRIVER_FUNCTION(cuCtxPopCurrent)(&ours);
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = DRIVER_FUNCTION(cuStreamIsCapturing)(stream, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace stepgemm::library
