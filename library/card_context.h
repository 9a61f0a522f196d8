// The calling thread's CUDA context belongs to the caller. The library reads it at every call,
// since anyone may have changed it, and leaves it as it was.
#pragma once

#include <optional>

#include "common/runtime/driver.h"

namespace stepgemm::library {

// That of the thread's context, if it has one.
std::optional<int> current_card();

// While it lives, the thread has a context on the card. That is the caller's own if it is on this
// card, and otherwise the card's primary context.
class OnCard {
 public:
  explicit OnCard(int card);
  OnCard(const OnCard&) = delete;
  OnCard& operator=(const OnCard&) = delete;
  ~OnCard();

 private:
  bool pushed_;
};

// The SMs of the context in which a launch on this card would run: a green context has only some
// of the card's. 0 if the driver does not tell. Refuses a stream of another card.
int context_sms(int card, CUstream stream);

// Whether work in this stream would go into a graph.
bool is_capturing(CUstream stream);

}  // namespace stepgemm::library
