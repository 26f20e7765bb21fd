#pragma once

// The slowest of other people's headers that ours include, to be precompiled.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <vector>
