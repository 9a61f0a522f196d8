#include "library/card_context.h"

#include <fmt/format.h>

#include "common/runtime/memo.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

// Null if there is none, also before the driver has been started.
CUcontext current_context() {
  CUcontext context = nullptr;
  if (have_driver()) DRIVER_FUNCTION(cuCtxGetCurrent)(&context);
  return context;
}

// It is never released, so that it keeps our kernels.
CUcontext primary_context(int card) {
  static auto& contexts = *new Memo<int, CUcontext>;
  return contexts.get(card, [card] {
    CUcontext context = nullptr;
    check_driver(DRIVER_FUNCTION(cuDevicePrimaryCtxRetain)(&context, card), "opening the card");
    return context;
  });
}

struct ContextFacts {
  unsigned long long id = 0;
  int card = 0;
  int sm_count = 0;
};

// A thread seldom changes its context, so it remembers the last. It goes by the ID, because a new
// context may get the handle of one that was destroyed.
std::optional<ContextFacts> facts_of(CUcontext context) {
  static thread_local std::optional<ContextFacts> last;
  ContextFacts facts;
  if (context == nullptr || DRIVER_FUNCTION(cuCtxGetId)(context, &facts.id) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  if (last && last->id == facts.id) return last;
  if (DRIVER_FUNCTION(cuCtxGetDevice_v2)(&facts.card, context) != CUDA_SUCCESS) return std::nullopt;
  CUdevResource sms = {};
  if (DRIVER_FUNCTION(cuCtxGetDevResource)(context, &sms, CU_DEV_RESOURCE_TYPE_SM) ==
      CUDA_SUCCESS) {
    facts.sm_count = static_cast<int>(sms.sm.smCount);
  }
  return last = facts;
}

}  // namespace

std::optional<int> current_card() {
  CUdevice card = 0;
  if (current_context() == nullptr || DRIVER_FUNCTION(cuCtxGetDevice)(&card) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  return card;
}

OnCard::OnCard(int card) : pushed_(current_card() != card) {
  if (!pushed_) return;
  check_driver(DRIVER_FUNCTION(cuCtxPushCurrent)(primary_context(card)), "opening the card");
}

OnCard::~OnCard() {
  CUcontext ours = nullptr;
  if (pushed_) DRIVER_FUNCTION(cuCtxPopCurrent)(&ours);
}

int context_sms(int card, CUstream stream) {
  // A default stream is that of whichever context is current. Any other stream has its own.
  const bool is_default =
      stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  CUcontext context = nullptr;
  if (is_default) {
    context = current_context();
  } else {
    DRIVER_FUNCTION(cuStreamGetCtx)(stream, &context);
  }
  const std::optional<ContextFacts> facts = facts_of(context);
  if (!facts) return 0;
  if (facts->card == card) return facts->sm_count;
  if (is_default) return 0;  // OnCard will replace that context
  refuse("the stream", fmt::format("one of card {}", card),
         fmt::format("one of card {}", facts->card));
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = DRIVER_FUNCTION(cuStreamIsCapturing)(stream, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace stepgemm::library
