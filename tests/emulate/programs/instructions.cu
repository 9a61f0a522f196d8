// Every exact instruction that computes a value, on ordinary numbers and on those at the edges.
#include <iterator>

#include "program.cuh"

// The emulator does not promise the sign and payload of a NaN from FP64 or from a conversion.
#define ANY_NAN_64 "; testp.notanumber.f64 p,D; selp.b64 D,-1,D,p"
#define ANY_NAN_32 "; testp.notanumber.f32 p,d; selp.b32 d,-1,d,p"
#define ANY_NAN_16 "; setp.nan.f16 p,w,w; selp.b16 w,-1,w,p"

// The operands are a, b and c, or A, B and C in 64 bits, or x, y and z in 16. The result is d, D, w
// or the predicate q. G and S point at a word of global and of shared memory.
// clang-format off
#define FOR_EACH_CASE(X) \
    X("add.sat.s32 d,a,b") X("sub.sat.s32 d,a,b") X("add.s16 w,x,y") X("add.u16x2 d,a,b") \
    X("add.cc.u32 e,a,b; addc.u32 d,c,0") X("sub.cc.u64 E,A,B; subc.cc.u64 D,C,A") \
    X("sub.cc.u32 e,a,b; subc.u32 d,c,b") X("mad.lo.cc.u32 e,a,b,c; madc.hi.u32 d,a,b,c") \
    X("mul.hi.s32 d,a,b") X("mul.hi.u32 d,a,b") X("mul.hi.s64 D,A,B") X("mul.hi.u64 D,A,B") \
    X("mul.wide.s32 D,a,b") X("mul.wide.u16 d,x,y") X("mad.wide.u32 D,a,b,C") \
    X("mad.lo.s64 D,A,B,C") X("mul24.lo.s32 d,a,b") X("mul24.hi.u32 d,a,b") \
    X("mad24.hi.s32 d,a,b,c") X("sad.s32 d,a,b,c") X("sad.u32 d,a,b,c") X("div.u32 d,a,b") \
    X("rem.u32 d,a,b") X("div.s32 d,a,b") X("rem.s32 d,a,b") X("div.s64 D,A,B") X("rem.u64 D,A,B") \
    X("abs.s32 d,a") X("neg.s64 D,A") X("min.s16 w,x,y") X("max.u64 D,A,B") \
    X("max.s32.relu d,a,b") X("min.s16x2 d,a,b") X("dp4a.s32.u32 d,a,b,c") \
    X("dp2a.hi.u32.s32 d,a,b,c") X("popc.b64 d,A") X("clz.b32 d,a") X("clz.b64 d,A") \
    X("bfind.s32 d,a") X("bfind.shiftamt.u64 d,A") \
    X("and.b32 e,b,31; rem.s32 d,c,5; fns.b32 d,a,e,d") X("brev.b32 d,a") X("brev.b64 D,A") \
    X("bfe.s32 d,a,b,c") X("bfe.u32 d,a,b,c") \
    X("and.b32 e,b,127; and.b32 d,c,127; bfe.s64 D,A,e,d") X("bfi.b32 d,a,b,c,b") \
    X("szext.wrap.s32 d,a,b") X("szext.clamp.u32 d,a,b") X("bmsk.clamp.b32 d,a,b") \
    X("bmsk.wrap.b32 d,a,b") X("cnot.b32 d,a") X("lop3.b32 d,a,b,c,0x6A") \
    X("shf.l.wrap.b32 d,a,b,c") X("shf.r.clamp.b32 d,a,b,c") X("shl.b32 d,a,b") X("shr.s32 d,a,b") \
    X("shr.u64 D,A,b") X("shr.s16 w,x,b") X("prmt.b32 d,a,b,c") X("prmt.b32.f4e d,a,b,c") \
    X("prmt.b32.b4e d,a,b,c") X("prmt.b32.rc8 d,a,b,c") X("prmt.b32.ecl d,a,b,c") \
    X("prmt.b32.ecr d,a,b,c") X("prmt.b32.rc16 d,a,b,c") X("setp.lt.s32 q,a,b") \
    X("setp.hs.u64 q,A,B") X("setp.ne.s32 p,c,0; setp.gt.xor.s32 p|q,a,b,!p") \
    X("setp.geu.f32 q,a,b") X("setp.eq.ftz.f32 q,a,b") X("setp.nan.f64 q,A,B") \
    X("setp.lt.f16x2 p|q,a,b") X("setp.le.bf16 q,x,y") X("set.lt.f32.s32 d,a,b") \
    X("set.neu.u32.f32 d,a,b") X("set.gt.f16x2.f16x2 d,a,b") X("set.le.u32.bf16x2 d,a,b") \
    X("slct.b32.f32 d,a,b,c") X("testp.normal.f32 q,a") X("testp.subnormal.f64 q,A") \
    X("testp.finite.f32 q,a") X("add.rn.f32 d,a,b") X("mul.rn.f32 d,a,b") X("fma.rn.f32 d,a,b,c") \
    X("div.rn.f32 d,a,b") X("sqrt.rn.f32 d,a") X("fma.rn.f64 D,A,B,C" ANY_NAN_64) \
    X("cvt.rn.f32.f64 d,A" ANY_NAN_32) X("cvt.rn.f16.f32 w,a") X("cvt.rn.f32.s64 d,A") \
    X("cvt.rni.s32.f32 d,a") X("add.rz.f32 d,a,b") X("mul.rz.f32 d,a,b") X("fma.rz.f32 d,a,b,c") \
    X("div.rz.f32 d,a,b") X("sqrt.rz.f32 d,a") X("fma.rz.f64 D,A,B,C" ANY_NAN_64) \
    X("cvt.rz.f32.f64 d,A" ANY_NAN_32) X("cvt.rz.f16.f32 w,a") X("cvt.rz.f32.s64 d,A") \
    X("cvt.rzi.s32.f32 d,a") X("add.rm.f32 d,a,b") X("mul.rm.f32 d,a,b") X("fma.rm.f32 d,a,b,c") \
    X("div.rm.f32 d,a,b") X("sqrt.rm.f32 d,a") X("fma.rm.f64 D,A,B,C" ANY_NAN_64) \
    X("cvt.rm.f32.f64 d,A" ANY_NAN_32) X("cvt.rm.f16.f32 w,a") X("cvt.rm.f32.s64 d,A") \
    X("cvt.rmi.s32.f32 d,a") X("add.rp.f32 d,a,b") X("mul.rp.f32 d,a,b") X("fma.rp.f32 d,a,b,c") \
    X("div.rp.f32 d,a,b") X("sqrt.rp.f32 d,a") X("fma.rp.f64 D,A,B,C" ANY_NAN_64) \
    X("cvt.rp.f32.f64 d,A" ANY_NAN_32) X("cvt.rp.f16.f32 w,a") X("cvt.rp.f32.s64 d,A") \
    X("cvt.rpi.s32.f32 d,a") X("sub.rm.f64 D,A,B" ANY_NAN_64) X("mul.rp.f64 D,A,B") \
    X("div.rn.f64 D,A,B") X("sqrt.rn.f64 D,A") X("rcp.rn.f32 d,a") X("rcp.rz.f64 D,A") \
    X("add.rn.ftz.f32 d,a,b") X("mul.rn.ftz.f32 d,a,b") X("fma.rn.ftz.sat.f32 d,a,b,c") \
    X("div.rn.ftz.f32 d,a,b") X("mul.f32 e,a,c; sub.f32 d,b,e") \
    X("mul.f32 e,a,b; mul.f32 f,b,c; sub.f32 d,e,f") X("abs.f32 d,a") X("neg.f32 d,a") \
    X("neg.f64 D,A" ANY_NAN_64) X("abs.f16x2 d,a") X("neg.bf16 w,x") X("copysign.f32 d,a,b") \
    X("min.f32 d,a,b") X("max.ftz.f32 d,a,b") X("max.NaN.f32 d,a,b") \
    X("min.xorsign.abs.f32 d,a,b") X("max.f64 D,A,B") X("min.f16x2 d,a,b") \
    X("max.NaN.bf16x2 d,a,b") X("add.rn.f16x2 d,a,b") X("mul.rn.ftz.f16 w,x,y") \
    X("fma.rn.f16x2 d,a,b,c") X("fma.rn.sat.f16 w,x,y,z") X("fma.rn.relu.f16x2 d,a,b,c") \
    X("sub.rn.bf16x2 d,a,b") X("mul.rn.bf16x2 d,a,b") X("fma.rn.bf16x2 d,a,b,c") \
    X("cvt.sat.u8.s32 d,a") X("cvt.s8.u32 d,a") X("cvt.s64.s16 D,x") X("cvt.sat.s32.u64 d,A") \
    X("cvt.pack.sat.s8.s32.b32 d,a,b,c") X("cvt.pack.sat.u16.s32 d,a,b") X("cvt.rzi.u32.f32 d,a") \
    X("cvt.rzi.s64.f32 D,a") X("cvt.rni.u64.f64 D,A") X("cvt.rzi.s32.f64 d,A") \
    X("cvt.rzi.s8.f32 d,a") X("cvt.rni.s16.f16 w,x") X("cvt.rzi.s32.bf16 d,x") \
    X("cvt.rn.f32.u32 d,a") X("cvt.rz.f64.u64 D,A") X("cvt.rn.f16.s32 w,a") \
    X("cvt.rn.bf16.s32 w,a") X("cvt.rni.f32.f32 d,a") X("cvt.rmi.f64.f64 D,A" ANY_NAN_64) \
    X("cvt.rzi.f16.f16 w,x") X("cvt.sat.f32.f32 d,a") X("cvt.ftz.f64.f32 D,a" ANY_NAN_64) \
    X("cvt.f64.f32 D,a") X("cvt.f32.f16 d,x") X("cvt.f32.bf16 d,x" ANY_NAN_32) \
    X("cvt.rn.f16.f64 w,A" ANY_NAN_16) X("cvt.rn.bf16.f32 w,a") X("cvt.rn.bf16.f16 w,x") \
    X("cvt.rn.f16x2.f32 d,a,b") X("cvt.rz.relu.bf16x2.f32 d,a,b") \
    X("cvt.rn.satfinite.f16.f32 w,a") \
    X("cvt.rna.tf32.f32 d,a; testp.notanumber.f32 p,a; selp.b32 d,-1,d,p") \
    X("cvt.rn.tf32.f32 d,a") X("cvt.rn.satfinite.e4m3x2.f32 w,a,b") \
    X("cvt.rn.satfinite.relu.e5m2x2.f32 w,a,b") X("cvt.rn.satfinite.e4m3x2.f16x2 w,a") \
    X("cvt.rn.f16x2.e4m3x2 d,x") X("cvt.rn.f16x2.e5m2x2 d,x") \
    X("shfl.sync.up.b32 d|q,a,b,0x1800,-1") X("shfl.sync.down.b32 d|q,a,b,0x181F,-1") \
    X("shfl.sync.bfly.b32 d|q,a,b,0x181F,-1") X("shfl.sync.idx.b32 d|q,a,b,0x181F,-1") \
    X("and.b32 e,a,3; match.any.sync.b32 d,e,-1") X("match.all.sync.b64 d|q,A,-1") \
    X("setp.lt.s32 p,a,b; vote.sync.ballot.b32 d,!p,-1") \
    X("setp.ne.s32 p,a,0; vote.sync.all.pred q,p,-1") X("redux.sync.min.s32 d,a,-1") \
    X("redux.sync.xor.b32 d,a,-1") X("movmatrix.sync.aligned.m8n8.trans.b16 d,a") \
    X("st.global.b32 [G],a; atom.global.inc.u32 e,[G],b; ld.global.b32 d,[G]") \
    X("st.global.b32 [G],a; atom.global.dec.u32 e,[G],b; ld.global.b32 d,[G]") \
    X("st.global.b32 [G],a; atom.global.min.s32 e,[G],b; ld.global.b32 d,[G]") \
    X("st.global.b32 [G],a; atom.global.add.noftz.f16x2 e,[G],b; ld.global.b32 d,[G]") \
    X("st.global.b32 [G],a; atom.global.add.noftz.bf16x2 e,[G],b; ld.global.b32 d,[G]") \
    X("st.global.b32 [G],a; atom.global.add.f32 e,[G],b; ld.global.b32 d,[G]") \
    X("st.shared.b32 [S],a; atom.shared.add.f32 e,[S],b; ld.shared.b32 d,[S]") \
    X("st.global.b64 [G],A; red.global.add.f64 [G],B; ld.global.b64 D,[G]" ANY_NAN_64) \
    X("st.global.b32 [G],a; atom.global.cas.b32 e,[G],b,c; ld.global.s16 d,[G+2]")
// clang-format on

constexpr int kSamples = 2048;

struct Operands {
  uint64_t wide[3];
  uint32_t narrow[3];
};

#define RUN(text)                                                                                \
  asm volatile(                                                                                  \
      "{ .reg .b64 A,B,C,D,E,G; .reg .b32 a,b,c,d,e,f,S; .reg .b16 x,y,z,w; .reg .pred p,q;"     \
      "mov.b64 A,%1; mov.b64 B,%2; mov.b64 C,%3; mov.b32 a,%4; mov.b32 b,%5; mov.b32 c,%6;"      \
      "mov.b64 G,%7; mov.b32 S,%8; mov.b32 {x,_},a; mov.b32 {y,_},b; mov.b32 {z,_},c;"           \
      "mov.b64 D,0; mov.b32 d,0; mov.b16 w,0; mov.pred q,0;" text                                \
      "; { .reg .b64 t; .reg .b32 high; cvt.u32.u16 high,w; @q not.b32 high,high;"               \
      "mov.b64 t,{d,high}; xor.b64 %0,D,t; } }"                                                  \
      : "=l"(result)                                                                             \
      : "l"(in.wide[0]), "l"(in.wide[1]), "l"(in.wide[2]), "r"(in.narrow[0]), "r"(in.narrow[1]), \
        "r"(in.narrow[2]), "l"(__cvta_generic_to_global(out)),                                   \
        "r"(shared_address(&words[threadIdx.x]))                                                 \
      : "memory");                                                                               \
  *out = result;                                                                                 \
  out += kSamples;

__global__ void run_all(const Operands* operands, uint64_t* results) {
  __shared__ uint32_t words[128];
  const int sample = blockIdx.x * blockDim.x + threadIdx.x;
  const Operands in = operands[sample];
  uint64_t* out = results + sample;
  uint64_t result = 0;
  FOR_EACH_CASE(RUN)
}

// Of any of the formats, with `exponent_bits` after the sign.
uint64_t random_float(int bits, int exponent_bits) {
  const int fraction_bits = bits - 1 - exponent_bits;
  const uint64_t top = (1 << exponent_bits) - 1;
  const uint64_t near_one = top / 2 - 4 + random_bits() % 12;
  const uint64_t exponents[] = {0,
                                0,
                                1,
                                top - 1,
                                top,
                                near_one,
                                near_one,
                                near_one,
                                near_one,
                                near_one,
                                top / 2 + random_bits() % 70 % (top / 2),
                                top / 4 + random_bits() % 3};
  const uint64_t any = random_bits() * 0x9E3779B97F4A7C15;
  const uint64_t few = any >> 60 << (fraction_bits - 4);
  const uint64_t fractions[] = {0, ~0ULL, any, any, few, few | few >> 8};
  const uint64_t exponent = exponents[random_bits() % std::size(exponents)];
  const uint64_t fraction =
      fractions[random_bits() % std::size(fractions)] & ((1ULL << fraction_bits) - 1);
  return (uint64_t{random_bits() % 2} << exponent_bits | exponent) << fraction_bits | fraction;
}

uint64_t random_operand(int bits, int kind) {
  const int half_exponent = kind == 0 ? 5 : 8;
  if (kind == 2) return int64_t{random_bits() % 90} - 20;
  if (bits == 64) return random_float(64, 11);
  if (kind > 2) return random_float(32, 8);
  const uint64_t high = random_float(16, half_exponent);
  return high << 16 | random_float(16, half_exponent);
}

int main() {
#define NAME(text) text,
  const char* names[] = {FOR_EACH_CASE(NAME)};
  auto* operands = managed<Operands>(kSamples);
  auto* results = managed<uint64_t>(kSamples * std::size(names));
  for (int sample = 0; sample < kSamples; ++sample) {
    for (int i = 0; i < 3; ++i) {
      const int kind = random_bits() % 4 == 0 ? 2 : sample % 5;
      operands[sample].wide[i] = random_operand(64, kind);
      operands[sample].narrow[i] = random_operand(32, kind);
    }
  }
  report("operands", operands, kSamples);
  run_all<<<kSamples / 128, 128>>>(operands, results);
  for (size_t i = 0; i < std::size(names); ++i) report(names[i], results + i * kSamples, kSamples);
}
