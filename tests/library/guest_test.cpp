// A guest on a real card: the caller's contexts stay as they are, and any memory will do.
#include <thread>

#include "common/runtime/cuda_calls.h"
#include "common/runtime/driver.h"
#include "tests/library/tensors.h"

#define CALL_DRIVER(name, ...) check_driver(DRIVER_FUNCTION(name)(__VA_ARGS__), #name)

namespace stepgemm {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  CALL_DRIVER(cuCtxGetCurrent, &context);
  return context;
}

void in_a_new_thread(const std::function<void()>& work) {
  std::jthread([&] { EXPECT_NO_THROW(work()); }).join();
}

class Guest : public OnDevice {
 protected:
  static constexpr unsigned kGreenSms = 16;

  static std::shared_ptr<CUgreenCtx_st> green_context() {
    CUdevResource all = {};
    CUdevResource some = {};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CALL_DRIVER(cuDeviceGetDevResource, kCard, &all, CU_DEV_RESOURCE_TYPE_SM);
    CALL_DRIVER(cuDevSmResourceSplitByCount, &some, &parts, &all, nullptr, 0, kGreenSms);
    CALL_DRIVER(cuDevResourceGenerateDesc, &description, &some, 1);
    CALL_DRIVER(cuGreenCtxCreate, &green, description, kCard, CU_GREEN_CTX_DEFAULT_STREAM);
    return {green, DRIVER_FUNCTION(cuGreenCtxDestroy)};
  }

  static std::shared_ptr<CUstream_st> new_stream() {
    CUstream stream = nullptr;
    CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return {stream, DRIVER_FUNCTION(cuStreamDestroy)};
  }

  static std::shared_ptr<CUgraph_st> capture(CUstream stream, const std::function<void()>& work) {
    CUgraph graph = nullptr;
    CALL_DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    EXPECT_NO_THROW(work());
    CALL_DRIVER(cuStreamEndCapture, stream, &graph);
    return {graph, DRIVER_FUNCTION(cuGraphDestroy)};
  }

  static void replay(CUgraph graph, CUstream stream) {
    cudaGraphExec_t ready = nullptr;
    check_cuda(cudaGraphInstantiate(&ready, graph), "instantiating");
    const Owned<cudaGraphExec_t, cudaGraphExecDestroy> owner(ready);
    CALL_DRIVER(cuGraphLaunch, ready, stream);
    CALL_DRIVER(cuStreamSynchronize, stream);
  }

  // Multiplies with copies of A and D in this memory, which has room for both.
  void expect_right_in(void* memory) {
    const Tensors t = tensors_for({70, 136, 272});
    const size_t a_bytes = library::span_bytes(t.a.values);
    Operand a = t.a;
    Tensor d = t.d;
    a.values.data = memory;
    d.data = static_cast<std::byte*>(memory) + a_bytes;
    check_cuda(cudaMemcpy(memory, t.a.values.data, a_bytes, cudaMemcpyDefault), "copying A");
    gemm(a, t.b, d);
    check_cuda(
        cudaMemcpy(const_cast<void*>(t.d.data), d.data, library::span_bytes(d), cudaMemcpyDefault),
        "copying D");
    expect_right(t);
  }
};

TEST_P(Guest, a_thread_s_first_call_leaves_its_green_context_current) {
  const auto green = green_context();
  for (const int64_t m : {8, 1000}) {
    const Tensors t = tensors_for({m, 1032, 2048});
    in_a_new_thread([&] {
      CUcontext context = nullptr;
      CALL_DRIVER(cuCtxFromGreenCtx, &context, green.get());
      CALL_DRIVER(cuCtxSetCurrent, context);
      gemm(t.a, t.b, t.d);
      EXPECT_EQ(current_context(), context);
      CALL_DRIVER(cuStreamSynchronize, nullptr);
      CALL_DRIVER(cuCtxSetCurrent, nullptr);
    });
    expect_right(t);
  }
}

TEST_P(Guest, a_stream_of_a_green_context_gets_a_block_for_each_of_its_sms) {
  const auto green = green_context();
  const Tensors t = tensors_for({1000, 2048, 256});
  CUstream stream = nullptr;
  CALL_DRIVER(cuGreenCtxStreamCreate, &stream, green.get(), CU_STREAM_NON_BLOCKING, 0);
  const std::shared_ptr<CUstream_st> owner(stream, DRIVER_FUNCTION(cuStreamDestroy));
  const auto graph = capture(stream, [&] { gemm(t.a, t.b, t.d, {.stream = stream}); });

  CUgraphNode node = nullptr;
  size_t nodes = 1;
  CUDA_KERNEL_NODE_PARAMS launch = {};
  CALL_DRIVER(cuGraphGetNodes, graph.get(), &node, &nodes);
  CALL_DRIVER(cuGraphKernelNodeGetParams, node, &launch);
  EXPECT_EQ(launch.gridDimX, kGreenSms);
  gemm(t.a, t.b, t.d, {.stream = stream});
  CALL_DRIVER(cuStreamSynchronize, stream);
  expect_right(t);
}

TEST_P(Guest, a_thread_may_have_no_context_or_lose_it) {
  const std::array all = {tensors_for({70, 144, 272}), tensors_for({70, 144, 272}),
                          tensors_for({70, 144, 272})};
  CUcontext primary = current_context();
  in_a_new_thread([&] {
    for (const Tensors& t : all) {
      CUcontext context = &t == &all[1] ? primary : nullptr;
      CALL_DRIVER(cuCtxSetCurrent, context);
      gemm(t.a, t.b, t.d);
      EXPECT_EQ(current_context(), context);
    }
  });
  for (const Tensors& t : all) expect_right(t);
}

TEST_P(Guest, a_graph_may_allocate_d_and_a_later_call_may_use_it) {
  const Tensors t = tensors_for({70, 136, 272});
  const auto stream = new_stream();
  const size_t bytes = library::span_bytes(t.d);
  CUdeviceptr memory = 0;
  Tensor d = t.d;
  const auto multiply_and_copy = [&] {
    gemm(t.a, t.b, d, {.stream = stream.get()});
    CALL_DRIVER(cuMemcpyAsync, reinterpret_cast<CUdeviceptr>(t.d.data), memory, bytes,
                stream.get());
  };
  const auto graph = capture(stream.get(), [&] {
    CALL_DRIVER(cuMemAllocAsync, &memory, bytes, stream.get());
    d.data = reinterpret_cast<const void*>(memory);
    multiply_and_copy();
  });
  replay(graph.get(), stream.get());
  expect_right(t);

  CALL_DRIVER(cuMemsetD8Async, memory, 0, bytes, stream.get());
  multiply_and_copy();
  CALL_DRIVER(cuMemFreeAsync, memory, stream.get());
  CALL_DRIVER(cuStreamSynchronize, stream.get());
  expect_right(t);
}

constexpr size_t kRoom = size_t{2} << 20;  // also the granularity of mapped memory

TEST_P(Guest, managed_memory_will_do) {
  void* memory = nullptr;
  check_cuda(cudaMallocManaged(&memory, kRoom), "allocating");
  const Owned<void*, cudaFree> owner(memory);
  expect_right_in(memory);
}

TEST_P(Guest, pinned_and_registered_host_memory_will_do) {
  void* pinned = nullptr;
  check_cuda(cudaMallocHost(&pinned, kRoom), "allocating");
  const Owned<void*, cudaFreeHost> owner(pinned);
  expect_right_in(pinned);

  std::vector<std::byte> ordinary(kRoom);
  check_cuda(cudaHostRegister(ordinary.data(), kRoom, cudaHostRegisterMapped), "registering");
  const Owned<void*, cudaHostUnregister> registration(ordinary.data());
  void* mapped = nullptr;
  check_cuda(cudaHostGetDevicePointer(&mapped, ordinary.data(), 0), "mapping");
  expect_right_in(mapped);
}

TEST_P(Guest, memory_that_the_caller_has_mapped_will_do) {
  CUmemAllocationProp kind = {};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, kCard};
  const CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory = 0;
  CUdeviceptr address = 0;
  CALL_DRIVER(cuMemCreate, &memory, kRoom, &kind, 0);
  CALL_DRIVER(cuMemAddressReserve, &address, kRoom, 0, 0, 0);
  CALL_DRIVER(cuMemMap, address, kRoom, 0, memory, 0);
  CALL_DRIVER(cuMemSetAccess, address, kRoom, &access, 1);
  expect_right_in(reinterpret_cast<void*>(address));
  CALL_DRIVER(cuMemUnmap, address, kRoom);
  CALL_DRIVER(cuMemAddressFree, address, kRoom);
  CALL_DRIVER(cuMemRelease, memory);
}

TEST_P(Guest, checking_values_spoils_no_capture) {
  const Tensors t = tensors_for({70, 136, 272, {70, 0, 3}, kDefaultAlignment, Layout::kMasked});
  const Tensor other_d = blank(t.d);
  const auto stream = new_stream();
  const auto other_stream = new_stream();
  const auto graph = capture(stream.get(), [&] {
    masked_gemm(t.a, t.b, t.d, t.table, 1, {.stream = stream.get(), .check_values = true});
    masked_gemm(t.a, t.b, other_d, t.table, 1,
                {.stream = other_stream.get(), .check_values = true});
  });
  replay(graph.get(), stream.get());
  CALL_DRIVER(cuStreamSynchronize, other_stream.get());
  expect_right(t);
  EXPECT_EQ(fetch<uint16_t>(other_d), fetch<uint16_t>(t.d));
}

INSTANTIATE_TEST_SUITE_P(On, Guest, testing::Values(DeviceKind::kGpu), device_name);

}  // namespace
}  // namespace stepgemm
