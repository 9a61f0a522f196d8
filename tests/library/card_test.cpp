// Streams, graphs and the card's memory.
#include <atomic>
#include <thread>

#include "common/runtime/cuda_calls.h"
#include "library/menu.h"
#include "tests/library/tensors.h"

namespace stepgemm {
namespace {

class Card : public OnDevice {
 protected:
  cudaStream_t use_own_stream() {
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    streams_.emplace_back(stream);
    options_.stream = stream;
    return stream;
  }

 private:
  std::vector<Owned<cudaStream_t, cudaStreamDestroy>> streams_;
};

TEST_P(Card, a_call_does_not_wait_for_its_stream) {
  const Tensors t = tensors_for({300, 256, 512});
  cudaStream_t stream = use_own_stream();
  gemm(t.a, t.b, blank(t.d), options_);

  std::atomic<bool> go = false;
  const auto block = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
  ASSERT_EQ(cudaLaunchHostFunc(stream, block, &go), cudaSuccess);
  gemm(t.a, t.b, t.d, options_);
  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));
  go = true;
  go.notify_all();
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  expect_right(t);
}

TEST_P(Card, a_graph_can_capture_even_a_first_call) {
  const Tensors t = tensors_for({40, 264, 528, {40, 0, 7}, kDefaultAlignment, Layout::kMasked});
  cudaStream_t stream = use_own_stream();
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  masked_gemm(t.a, t.b, t.d, t.table, 16, options_);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph_owner(graph);
  cudaGraphExec_t ready = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&ready, graph), cudaSuccess);
  const Owned<cudaGraphExec_t, cudaGraphExecDestroy> ready_owner(ready);

  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));
  ASSERT_EQ(cudaGraphLaunch(ready, stream), cudaSuccess);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  expect_right(t);
}

TEST_P(Card, memory_of_the_wrong_device_is_refused) {
  const Tensors t = tensors_for({5, 40, 128});
  Operand on_host = t.b;
  on_host.values.data = t.operands.b.data();
  int reaches_host = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, kCard),
            cudaSuccess);
  if (reaches_host != 0) {
    gemm(t.a, on_host, t.d);
    expect_right(t);
  } else {
    EXPECT_THAT([&] { gemm(t.a, on_host, t.d); },
                is_refused("B: expected memory of card 0, got host"));
  }
  EXPECT_THAT([&] { gemm(t.a, t.b, t.d, {.device = kEmulator}); },
              is_refused("A: expected host memory"));
  EXPECT_THAT([&] { gemm(t.a, t.b, t.d, {.device = 99}); }, is_refused("a card from 0 to"));
  gemm(t.a, t.b, t.d, {.device = 0});
  expect_right(t);
}

TEST_P(Card, every_kernel_of_a_menu_is_right_wherever_it_serves) {
  for (int64_t m = 1; m <= 4096; m += 1 + m / 3) {
    for (const Recipe recipe : {Recipe::kBlock, Recipe::kBf16}) {
      const Tensors t = tensors_for({m, 2112, 784}, recipe);
      gemm(t.a, t.b, t.d);
      expect_right(t);
    }
  }
}

TEST_P(Card, calls_that_split_k_give_the_same_bits_on_several_streams_at_once) {
  constexpr int kStreams = 4;
  constexpr int kRounds = 50;
  const Shape shape = {640, 512, 7168};
  ASSERT_EQ(library::choose_kernel({shape, Recipe::kBlock, 132}).step->number, 21);
  const Tensors t = tensors_for(shape);
  gemm(t.a, t.b, t.d);
  expect_right(t);

  std::vector<std::pair<cudaStream_t, Tensor>> calls;
  for (int i = 0; i < kStreams; ++i) calls.emplace_back(use_own_stream(), blank(t.d));
  for (int round = 0; round < kRounds; ++round) {
    for (const auto& [stream, d] : calls) gemm(t.a, t.b, d, {.stream = stream});
  }
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (const auto& [stream, d] : calls) EXPECT_EQ(fetch<uint16_t>(d), fetch<uint16_t>(t.d));
}

INSTANTIATE_TEST_SUITE_P(On, Card, testing::Values(DeviceKind::kGpu), device_name);

}  // namespace
}  // namespace stepgemm
