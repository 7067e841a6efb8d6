// The basic operations, for device code and for the host's directed rounding.
#pragma once

#include "services.h"

namespace sim {

// Rounds as the CPU is set to: to nearest, but within sim_round.
template <typename T>
[[gnu::always_inline]] inline T apply(Arithmetic operation, T x, T y, T z) {
  switch (operation) {
    case Arithmetic::Add:
      return x + y;
    case Arithmetic::Multiply:
      return x * y;
    case Arithmetic::Divide:
      return x / y;
    case Arithmetic::Fma:
      return __builtin_elementwise_fma(x, y, z);
    default:
      return __builtin_elementwise_sqrt(x);
  }
}

}  // namespace sim
