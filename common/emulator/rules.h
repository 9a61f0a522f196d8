// Every rule that a kernel can break: the name of the fault, the rule, and the likely fix.
#pragma once

#include <string_view>

namespace emulator {

struct Rule {
  std::string_view name;
  std::string_view rule;
  std::string_view fix;
};

namespace rules {

constexpr Rule kDeadlock{
    "deadlock", "A wait ends only when every arrival and every expected byte is in.",
    "Look for an arrival, a load or a barrier that some path skips, and check each wait's parity."};
constexpr Rule kEndlessLoop{
    "endless loop", "A kernel must end. This one has run far longer than its buffers can explain.",
    "Check that the loops around this line advance."};
constexpr Rule kSpin{
    "deadlock: waits for a flag",
    "A loop that waits for a flag ends only if a thread that is running, or can start, sets it.",
    "Check who sets the flag, and to what. Blocks that wait for each other must all fit on the "
    "card "
    "at once."};
constexpr Rule kDivergence{
    "divergent warp",
    "All lanes of a warp run a .sync instruction together, and a wgmma is the same in all four "
    "warps of a warpgroup.",
    "Move the instruction out of the branch, or make its condition and operands uniform."};

constexpr Rule kExpectTx{
    "wrong expect_tx count",
    "A phase expects exactly the bytes that land in its block: whole boxes, padding included, "
    "whichever block asked for them.",
    "Pass the sum of those boxes to mbarrier_arrive_expect_tx, and issue every one of the loads."};
constexpr Rule kArrivalCount{
    "wrong arrival count",
    "A phase takes exactly the arrivals that mbarrier_init named, and a wait must see it complete "
    "before the next phase gets one.",
    "Count the threads that arrive, in all blocks of the cluster, and give mbarrier_init that "
    "number. If it is right, an arrival or the wait before one is missing."};
constexpr Rule kBarrierReuse{
    "named barrier reused too early",
    "A warp arrives on a named barrier again only after its last arrival has been used up.",
    "Let the two sides take turns, through a second barrier in the other direction."};
constexpr Rule kClusterBarrier{"cluster barrier out of turn",
                               "On the cluster barrier, each warp arrives and waits by turns.",
                               "Pair every barrier.cluster.arrive with one barrier.cluster.wait."};
constexpr Rule kPhase{
    "wrong phase",
    "A wait for parity P returns once the current phase's parity differs from P. On a fresh "
    "mbarrier, parity 0 blocks and parity 1 does not.",
    "Flip the parity on each lap of the ring. On the first lap, wait on a full barrier with parity "
    "0, and on an empty barrier with parity 1."};
constexpr Rule kBarrierUninitialized{
    "uninitialized mbarrier", "An mbarrier is used only after mbarrier_init has certainly run.",
    "Initialize each barrier in one thread, then run __syncthreads(), or a cluster barrier if "
    "other blocks use it. If that is done, check the index."};
constexpr Rule kBarrierOutside{
    "mbarrier outside shared memory",
    "An mbarrier works only in its own place in shared memory. A copy of it is no barrier.",
    "Take it by reference, as in `ptx::Mbarrier& full = shared.full[stage];`."};
constexpr Rule kInitFence{
    "missing barrier-init fence",
    "TMA and the other blocks of a cluster see an mbarrier_init only through a fence.",
    "Call fence_mbarrier_init() after the last mbarrier_init, before the barrier that follows."};

constexpr Rule kReadBeforeLoad{
    "read before the load completed",
    "What TMA or st.async writes may be read only after a wait on its mbarrier.",
    "Wait on the stage's full barrier first, and check that this copy completes on that barrier."};
constexpr Rule kOverwrittenLoad{
    "overwritten while a load writes it",
    "What a copy writes may be overwritten only after a wait on its mbarrier.",
    "Wait on the stage's empty barrier before loading it again. After a multicast, that barrier "
    "must count the readers in every block. If it does, check that the boxes do not overlap."};
constexpr Rule kCpAsyncWait{
    kReadBeforeLoad.name,
    "What cp.async writes may be read only after a wait that covers its group. cp.async.wait_group "
    "N leaves the N latest groups in flight.",
    "Commit the copies, and wait with a count that leaves only later groups in flight."};
constexpr Rule kCpAsyncBarrier{"missing barrier",
                               "cp.async.wait_group waits only for the thread's own copies.",
                               "Put a __syncthreads() after the wait, before the reads."};
constexpr Rule kOverwrittenCpAsync{
    kOverwrittenLoad.name,
    "What cp.async writes may be overwritten only after a wait for its group.",
    "Check the index of the stage, and the count of the wait before this."};
constexpr Rule kManyIssuers{
    "load issued by several threads",
    "Each thread that runs a TMA instruction starts a whole copy of its own.",
    "Let one thread issue the loads and their expect_tx: pick a warp, and in it use elect_one()."};
constexpr Rule kOverwrittenOperand{
    "overwritten while a wgmma reads it",
    "A wgmma reads its tiles until the wgmma_wait_group that covers it returns.",
    "Let each reader finish wgmma_wait_group before it releases the tile, and let the writer wait "
    "for all of them, on the empty barrier or at a __syncthreads()."};
constexpr Rule kOverwrittenStore{
    "overwritten while a TMA store reads it",
    "A TMA store reads its tile until the thread that issued it has committed it and waited.",
    "Call tma_store_commit_group() and tma_store_wait_group_read() in that thread, then "
    "synchronize it with the writers."};
constexpr Rule kMissingBarrier{
    "missing barrier",
    "Two threads touch the same shared memory, and one writes, only with a barrier in between.",
    "Put a __syncthreads() between the two, a __syncwarp() within one warp, or an mbarrier's "
    "arrival and wait."};
constexpr Rule kOverwrittenRead{
    kMissingBarrier.name, "Shared memory is overwritten only after all its readers are done.",
    "Put a __syncthreads() after the reads, before the next store, or let the writer wait on an "
    "mbarrier that the readers arrive on."};
constexpr Rule kInStep{
    "lanes assumed to run in step",
    "Volatile accesses work between the lanes of a warp as long as they run in step, which they "
    "usually do, and do here. The PTX manual does not promise it.",
    "Put a __syncwarp() between each store and the loads around it, or use shuffles."};
constexpr Rule kProxyFence{
    "missing proxy fence", "wgmma and TMA see an ordinary store only through fence.proxy.async.",
    "Call fence_proxy_async() in each writer, after its stores and before the barrier."};
constexpr Rule kLoadProxyFence{
    kProxyFence.name,
    "An arrival does not wait for an ordinary load whose value is not needed yet, so TMA can "
    "overwrite the bytes before that load has read them.",
    "Load earlier, so that the values are used before the stage is released, or call "
    "fence_proxy_async() between the loads and the arrival."};
constexpr Rule kUninitialized{
    "uninitialized shared memory", "Shared memory holds nothing until the block writes it.",
    "Check the index, the stage, and the bounds of the loop or the box that fills it."};

constexpr Rule kWgmmaFence{
    "missing wgmma.fence",
    "A wgmma.fence comes before the first wgmma, and after any other use of its accumulator.",
    "Call wgmma_fence() just before the wgmmas."};
constexpr Rule kAccumulatorInFlight{
    "accumulator used before wgmma.wait_group",
    "A wgmma owns its accumulator until it is committed and a wait has covered its group.",
    "Call wgmma_commit_group() and then wgmma_wait_group<0>() first."};
constexpr Rule kUncommitted{"missing wgmma.commit_group",
                            "A wait covers only the wgmmas that were committed before it.",
                            "Call wgmma_commit_group() after the wgmmas, before the wait."};
constexpr Rule kUninitializedSum{
    "uninitialized accumulator", "A variable holds nothing until it is given a value.",
    "Declare the sum with `= {}`, or let the first wgmma overwrite it."};
constexpr Rule kPastTile{
    "descriptor runs past its tile",
    "From a descriptor's start, a wgmma reads 64 rows of A, and as many rows of B as it is wide.",
    "Give A's descriptor first, and start it at the warpgroup's rows, not at the warp's."};
constexpr Rule kSwizzle{"swizzle mismatch",
                        "A tile is read with the swizzle with which it was written.",
                        "Make the two agree. A store must swizzle its own address. A descriptor's "
                        "bits 62 and 63 hold 1 for 128 bytes, 2 for 64, 3 for 32."};
constexpr Rule kTileAlignment{
    "misaligned tile",
    "A swizzle's pattern repeats every 8 rows. A tile starts where the pattern does, and a "
    "descriptor "
    "points into the pattern's first row. Any tile for TMA starts on a multiple of 128 bytes.",
    "Give the tile alignas(1024), skip only whole groups of 8 rows, and count a descriptor's "
    "address and stride in units of 16 bytes."};

constexpr Rule kGlobalBounds{"global access out of bounds",
                             "A kernel touches only the buffers that it was given.",
                             "Guard the rows and columns of ragged tiles, and check the index."};
constexpr Rule kWrittenInput{"write to an input", "A kernel writes only to its outputs.",
                             "Check which pointer or tensor map this store is given."};
constexpr Rule kGlobalRace{
    "race in global memory",
    "Two threads touch the same bytes, and one writes, only if a barrier or a flag orders them, if "
    "both are atomic, or if both store the same value.",
    "Check the index, and the guards of ragged tiles. To add to one place from many threads, use "
    "atomicAdd. To hand data to another block, call __threadfence() between the data and the "
    "flag."};
constexpr Rule kCopiedLoad{
    "threads assumed to run in step",
    "Triton loads a scalar or a small tensor in several threads, and stores it from one. The other "
    "threads get the right value as long as the warps run in step, as they do here. That matters "
    "only if they use the value.",
    "Put a tl.debug_barrier() between the store and the load."};
constexpr Rule kThreadFence{
    "missing __threadfence",
    "Another block can see a flag before the data that was stored ahead of it, volatile or not.",
    "Call __threadfence() after storing the data, before the flag or the atomic that announces "
    "it."};
constexpr Rule kAcquire{
    "no fence after the flag",
    "The PTX manual orders data behind a flag only if the reader has a fence too. Much code leaves "
    "it out, and works as long as the data is not in the reader's L1 cache already.",
    "Call __threadfence() once the flag is seen, or load the flag with ld.acquire."};
constexpr Rule kSharedBounds{"shared access out of bounds",
                             "A block touches only the shared memory that its launch asked for.",
                             "Check the index, the stage and the size of the storage."};
constexpr Rule kArrayBounds{"array access out of bounds",
                            "An index stays inside its array, in shared memory as in registers.",
                            "Check the index, the stage and the size of the array."};
constexpr Rule kMisaligned{"misaligned access",
                           "A load or store of n bytes needs an address that is a multiple of n.",
                           "Align the array, or move smaller pieces."};
constexpr Rule kEarlyExit{
    "block exits too early",
    "A block's shared memory must outlive every copy into or out of it, and every arrival from "
    "another block.",
    "Before the block ends, wait for its TMA stores, and wait once more on each barrier that a "
    "peer arrives on, or end with a cluster barrier."};
constexpr Rule kEarlyVisit{"block may not have started",
                           "Another block's shared memory exists only once that block runs.",
                           "Begin the kernel with a cluster barrier."};
constexpr Rule kDependency{
    "global access before griddepcontrol.wait",
    "In a dependent launch, the kernel before may still use global memory until the wait returns.",
    "Call griddepcontrol_wait() first. To read weights early, list them in the launch's "
    "constant_inputs."};

constexpr Rule kRegisters{
    "register limit",
    "The warpgroups of a block share the registers that it started with. setmaxnreg.dec only "
    "lowers a count, and setmaxnreg.inc only raises it, by what others have given back.",
    "Make the counts of all warpgroups add up to no more than they do at the start."};
constexpr Rule kSkippedSetmaxnreg{"setmaxnreg skipped by some warps",
                                  "All four warps of a warpgroup run the same setmaxnreg.",
                                  "Call it before the warps of the warpgroup part ways or return."};
constexpr Rule kLaunchBounds{"missing __launch_bounds__",
                             "ptxas keeps setmaxnreg only if it knows how many registers a thread "
                             "starts with. Without that, "
                             "it may also give a block more registers than an SM has.",
                             "Declare the kernel with __launch_bounds__(kThreads, 1)."};
constexpr Rule kLaunchLimit{"launch over the card's limits",
                            "A launch must fit an H100, and the kernel's launch bounds.",
                            "Check how the launch counts its blocks and clusters."};
constexpr Rule kParameters{"wrong parameters", "A launch passes what its kernel declares.",
                           "Make the kernel's parameter list and its launch agree."};
constexpr Rule kHostCall{
    "invalid call of the runtime", "CUDA refuses such a call, or does harm with it.",
    "Check the pointers and their order, the direction, and that the size is in bytes."};
constexpr Rule kHostAccess{"device memory touched by the host",
                           "Host code cannot follow a pointer from cudaMalloc.",
                           "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged."};
constexpr Rule kTensorMap{"invalid tensor map",
                          "TMA copies only what cuTensorMapEncodeTiled accepts.",
                          "Change the box, or pad the matrix."};
constexpr Rule kGridConstant{
    "missing __grid_constant__",
    "TMA reads a tensor map from the kernel's parameters or from global memory, and not from a "
    "thread's own copy.",
    "Declare the parameter as `const __grid_constant__`, and pass it on by reference."};
constexpr Rule kOperand{"invalid operand", "Each operand must be in its instruction's range.",
                        "Check how this line computes it."};
constexpr Rule kAssertion{"failed assertion", "The condition of an assert is always true.",
                          "Check the values that reach this line."};
constexpr Rule kTrap{"trap",
                     "A kernel may not divide by zero, overflow its stack or call __trap().",
                     "Check the values that reach this line."};

}  // namespace rules
}  // namespace emulator
