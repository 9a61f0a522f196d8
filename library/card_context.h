// The calling thread's CUDA context belongs to the caller. The library reads it at every call,
// since anyone may have changed it, and leaves it as it was.
#pragma once

#include <optional>

#include "common/runtime/driver.h"

namespace stepgemm::library {

struct ContextFacts {
  CUcontext handle = nullptr;
  unsigned long long id = 0;
  int card = 0;
  int sm_count = 0;  // a green context has only some of the card's. 0 if the driver does not tell
};

// The thread's context, if it has one.
std::optional<ContextFacts> current_context();

// The SMs of the context in which a launch on this card would run, or 0 for all. Refuses a stream
// of another card.
int context_sms(int card, CUstream stream, const std::optional<ContextFacts>& current);

// While it lives, the thread has a context on the card. That is the caller's own if it is on this
// card, and otherwise the card's primary context.
class OnCard {
 public:
  explicit OnCard(int card);
  // For a caller who has just looked.
  OnCard(int card, bool is_current);
  OnCard(const OnCard&) = delete;
  OnCard& operator=(const OnCard&) = delete;
  ~OnCard();

 private:
  bool pushed_;
};

// Whether work in this stream would go into a graph.
bool is_capturing(CUstream stream);

}  // namespace stepgemm::library
