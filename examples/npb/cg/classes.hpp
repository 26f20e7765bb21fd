#pragma once

#include <hta/hta.hpp>
#include <map>
#include <string>

namespace cg {

struct Class {
  hta::index_t n;
  hta::index_t nonzeros;  // of each vector w_i, beside its i-th
  int iterations;
  double shift;
  double zeta;  // the published result
};

inline const std::map<std::string, Class> classes{
    {"S", {1400, 7, 15, 10, 8.5971775078648}},     {"W", {7000, 8, 15, 12, 10.362595087124}},
    {"A", {14000, 11, 15, 20, 17.130235054029}},   {"B", {75000, 13, 75, 60, 22.712745482631}},
    {"C", {150000, 15, 75, 110, 28.973605592845}},
};

}  // namespace cg
