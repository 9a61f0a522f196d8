// Count a byte of the first view up from its start, and a byte of the second down from its end.
// They are the same byte if the two offsets add up to the distance from that start to that end. So
// the question is whether some choice of indices, each times its stride, has that sum.
#include "library/overlap.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

// It adds `stride` bytes from 0 to `most` times.
struct Term {
  int64_t stride = 0;
  int64_t most = 0;
};

// `terms` are sorted by stride, and the first has the stride 1. Together they add up to `reach` at
// most, and that is no less than `sum`.
bool has_sum(std::span<const Term> terms, int64_t reach, int64_t sum) {
  if (terms.size() == 1) return true;
  const auto [stride, most] = terms.back();
  const int64_t rest = reach - stride * most;
  const int64_t fewest = (std::max<int64_t>(sum - rest, 0) + stride - 1) / stride;
  for (int64_t times = fewest; times <= std::min(most, sum / stride); ++times) {
    if (has_sum(terms.first(terms.size() - 1), rest, sum - times * stride)) return true;
  }
  return false;
}

// Makes one term of two wherever the smaller fills the steps of the larger. The rows of two slices
// of one matrix become one term, which leaves nothing to search. Returns how many remain.
size_t merge(std::span<Term> terms) {
  std::ranges::sort(terms, {}, &Term::stride);
  size_t count = 0;
  for (const Term next : terms) {
    Term* const last = count == 0 ? nullptr : &terms[count - 1];
    if (last != nullptr && next.stride % last->stride == 0 &&
        next.stride / last->stride <= last->most + 1) {
      last->most += next.stride / last->stride * next.most;
    } else {
      terms[count++] = next;
    }
  }
  return count;
}

}  // namespace

int64_t last_byte(const Footprint& view) {
  int64_t last = 0;
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i] == 0) return -1;
    last += (view.shape[i] - 1) * view.strides[i];
  }
  return (last + 1) * view.element_bytes - 1;
}

Footprint footprint_of(const Tensor& tensor) {
  return {reinterpret_cast<uintptr_t>(tensor.data), type_bytes(tensor.type),
          std::span(tensor.shape).first(tensor.rank), std::span(tensor.strides).first(tensor.rank)};
}

bool overlap(const Footprint& first, const Footprint& second) {
  const int64_t first_last = last_byte(first);
  const int64_t second_last = last_byte(second);
  const int64_t reach = first_last + second_last;
  const auto sum = static_cast<int64_t>(second.address + second_last - first.address);
  if (sum < 0 || sum > reach || first_last < 0 || second_last < 0) return false;

  std::array<Term, 1 + 2 * Tensor::kMaxRank> terms;
  size_t count = 0;
  terms[count++] = {1, first.element_bytes - 1 + second.element_bytes - 1};
  for (const Footprint* view : {&first, &second}) {
    for (size_t i = 0; i < view->shape.size(); ++i) {
      if (view->shape[i] == 1 || view->strides[i] == 0) continue;
      terms.at(count++) = {view->strides[i] * view->element_bytes, view->shape[i] - 1};
    }
  }
  count = merge(std::span(terms).first(count));
  return has_sum(std::span(terms).first(count), reach, sum);
}

void refuse_overlap(std::string_view output, std::string_view other) {
  throw std::invalid_argument(
      std::string(output) + " overlaps " + std::string(other) +
      ": an output may share no byte with an input, or with another output");
}

}  // namespace stepgemm::library
