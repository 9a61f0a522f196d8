// All warpgroups start with an equal share of the SM's 65536 registers, and then trade them.
#pragma once

// The registers of each thread after the trade.
struct RegisterBudget {
  int producer;
  int consumer;
};

constexpr RegisterBudget kTwoConsumers = {40, 232};    // 40 + 2 x 232 = 3 x 168
constexpr RegisterBudget kThreeConsumers = {32, 160};  // 32 + 3 x 160 = 4 x 128
