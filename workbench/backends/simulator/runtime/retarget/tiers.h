// The steps that put off optimising a large program's kernels. See Upgrade in abi.h.
#pragma once

#include "program.h"

namespace retarget {

// The functions that put a kernel's optimised forms in place have this name, and then its number.
constexpr StringLiteral kUpgradePrefix = "sim.upgrade.";
// An array of all that optimised code must share with the program, and the CPU's features.
constexpr StringLiteral kImportsName = "sim.imports", kFeaturesName = "sim.features";

// tiers.cpp
void add_plain_forms(Program& program);
// Moves the other forms out of the module. False if nothing is left that is worth optimising.
bool defer_forms(Program& program);
// upgrades.cpp. Makes the module the forms of one kernel, from what `defer_forms` moved out.
void load_upgrade(Program& program, StringRef kernel);

}  // namespace retarget
