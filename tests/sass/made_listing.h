// What nvdisasm prints of a function with a main loop in a loop over tiles, and a wait's retry.
#pragma once

#include "sass_tools/listing.h"
#include "tests/sass/made_cubin.h"

namespace sass {

constexpr std::string_view kDisassembly = R"(
gemm:
.text.gemm:
	//## File "kernel.cu", line 1
.L_x_0:
        /*0000*/                   QGMMA.64x8x32 R24, gdesc[UR4], RZ ;
.L_x_1:
	//## File "wgmma.cuh", line 50 inlined at "kernel.cu", line 2
	//## File "kernel.cu", line 2 inlined at "kernel.cu", line 3
	//## File "kernel.cu", line 3
        /*0010*/                   QGMMA.64x8x32 R24, gdesc[UR4], RZ ;
        /*0020*/                   FFMA R101, R25, R8, R101 ;
        /*0030*/              @!P0 BRA `(.L_x_1) ;
        /*0040*/               @P1 BRA `(.L_x_0) ;
        /*0050*/                   EXIT ;
        /*0060*/                   BRA `(.L_x_0);
)";

inline Listing made_listing(std::string_view disassembly = kDisassembly) {
  return read_listing({.name = "gemm", .code = promotion(6)}, disassembly, disassembly);
}

}  // namespace sass
