// The standard headers that the host runtime uses most. Compiled once, as a precompiled header.
#ifndef SIM_STANDARD_H
#define SIM_STANDARD_H

#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#endif
