#include "library/card_memory.h"

#include <fmt/format.h>

#include <array>

#include "library/card_context.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

struct Place {
  unsigned type = 0;  // a CUmemorytype, or 0 if the driver does not know the address
  int card = -1;
};

// Every warm call asks this of every tensor, so it asks for no more than it must.
Place place_of(const void* address) {
  std::array wanted = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  Place place;
  std::array<void*, wanted.size()> answers = {&place.type, &place.card};
  const CUresult result = DRIVER_FUNCTION(cuPointerGetAttributes)(
      wanted.size(), wanted.data(), answers.data(), reinterpret_cast<CUdeviceptr>(address));
  if (result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_INVALID_CONTEXT) return {};
  check_driver(result, "asking where a tensor lies");
  return place;
}

// Zero if the driver has no answer.
template <typename Value>
Value attribute_of(const void* address, CUpointer_attribute attribute) {
  Value value = {};
  const CUresult result = DRIVER_FUNCTION(cuPointerGetAttribute)(
      static_cast<void*>(&value), attribute, reinterpret_cast<CUdeviceptr>(address));
  return result == CUDA_SUCCESS ? value : Value{};
}

// Pinned, registered or managed memory, or a peer's. Some host memory is mapped at another address
// than the host's, and the kernel must be given that one.
bool is_mapped_here(const void* address) {
  const auto* const mapped = attribute_of<void*>(address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
  if (mapped != nullptr) return mapped == address;
  return attribute_of<unsigned>(address, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS) != 0;
}

// As a GH200 does, and any card under Linux's HMM.
bool reaches_all_host_memory(int card) {
  int reaches = 0;
  DRIVER_FUNCTION(cuDeviceGetAttribute)(&reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, card);
  return reaches != 0;
}

}  // namespace

std::optional<int> card_holding(const void* address) {
  const Place place = address != nullptr && have_driver() ? place_of(address) : Place{};
  return place.type == CU_MEMORYTYPE_DEVICE ? std::optional(place.card) : std::nullopt;
}

void require_reachable(const char* name, const void* address, int card, CUstream stream) {
  const Place place = place_of(address);
  if (place.type == CU_MEMORYTYPE_DEVICE && place.card == card) return;
  std::string got = "host memory that is not mapped for the card: pin it, or copy it there";
  if (place.type != 0) {
    if (is_mapped_here(address)) return;
    if (place.type == CU_MEMORYTYPE_DEVICE) {
      got = fmt::format("memory of card {}: enable peer access, or copy it", place.card);
    }
  } else {
    const std::optional<bool> on_host = is_host_readable(address);
    // What a graph allocates gets its memory only when the graph is launched.
    if (on_host != true && is_capturing(stream)) return;
    if (on_host != false && reaches_all_host_memory(card)) return;
    if (on_host == false) got = "an address that is not allocated";
  }
  refuse(name, fmt::format("memory of card {}", card), got);
}

void copy_to_host(void* to, const Rows& from, CUstream stream) {
  CUDA_MEMCPY2D copy = {};  // NOLINT(bugprone-invalid-enum-default-initialization): set below
  copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = reinterpret_cast<CUdeviceptr>(from.first);
  copy.srcPitch = from.pitch;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = to;
  copy.dstPitch = copy.WidthInBytes = from.bytes;
  copy.Height = from.count;

  // In any other mode, waiting would invalidate a graph that another stream is capturing.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode)(&mode);
  CUresult result = DRIVER_FUNCTION(cuMemcpy2DAsync)(&copy, stream);
  if (result == CUDA_SUCCESS) result = DRIVER_FUNCTION(cuStreamSynchronize)(stream);
  DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode)(&mode);
  check_driver(result, "reading values to check them");
}

}  // namespace stepgemm::library
