#pragma once

#include <array>
#include <hta/hta.hpp>
#include <string>
#include <vector>

#include "common/report.hpp"

namespace affine {

/// The classes of a square of iterations with that many along each side, as SVG; i runs down.
inline std::string picture(const std::vector<hta::ReuseClass>& classes, hta::index_t side) {
  constexpr std::array colours{"#56b4e9", "#000000", "#d55e00", "#009e73",
                               "#cc79a7", "#e69f00", "#f0e442", "#0072b2"};
  const double scale = 400 / static_cast<double>(side);
  std::string svg =
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"680\" height=\"420\" "
      "font-family=\"sans-serif\" "
      "font-size=\"13\"><rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n";
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const char* colour = colours[k % colours.size()];
    for (const auto& polygon : classes[k].polygons) {
      // Each iteration is a square, so the outline has its width.
      svg += example::format(
          R"(<polygon fill="%s" stroke="%s" stroke-width="%.2f" stroke-linejoin="round" stroke-linecap="round" points=")",
          colour, colour, scale);
      for (const auto& [i, j] : polygon)
        svg += example::format("%.1f,%.1f ", 10 + (j + 0.5) * scale, 10 + (i + 0.5) * scale);
      svg += "\"/>\n";
    }
    const auto y = static_cast<int>(20 + 24 * k);
    svg += example::format(
        R"(<rect x="430" y="%d" width="14" height="14" fill="%s"/><text x="452" y="%d">)", y,
        colour, y + 12);
    svg += std::to_string(classes[k].iterations) +
           (classes[k].cyclic ? " in cycles of " : " in chains of ") +
           std::to_string(classes[k].length) + "</text>\n";
  }
  return svg + "</svg>\n";
}

}  // namespace affine
