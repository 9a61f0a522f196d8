// Every wrapper: the one header that a kernel includes from this folder.
#pragma once

#include "common/ptx/cluster.cuh"
#include "common/ptx/convert.cuh"
#include "common/ptx/cp_async.cuh"
#include "common/ptx/dependent_launch.cuh"
#include "common/ptx/global.cuh"
#include "common/ptx/mbarrier.cuh"
#include "common/ptx/shared.cuh"
#include "common/ptx/target.cuh"
#include "common/ptx/tma.cuh"
#include "common/ptx/warp.cuh"
#include "common/ptx/wgmma.cuh"
