#include <cmath>
#include <cstdint>
#include <hta/compress.hpp>
#include <hta/io.hpp>
#include <stdexcept>
#include <string>

#include "common/digest.hpp"
#include "common/grid.hpp"
#include "common/program.hpp"
#include "imaging/migration.hpp"

int main(int argc, char** argv) {
  example::Program program("hta-imaging", "Seismic imaging from compressed snapshots of a wave.");
  std::int64_t n = 256;
  double tolerance = 1e-5;
  std::string output;
  program.option("--size", n, "Points along each side", 64);
  program.option("--tolerance", tolerance,
                 "Of the snapshots, whose peak is about 1; 0 is lossless");
  program.option("--output", output, "A .npy file for the image");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    if (!(tolerance >= 0 && tolerance <= 1))
      throw std::invalid_argument(
          example::format("--tolerance lies between 0 and 1, not %g", tolerance));
    // The snapshots are taken to shrink tenfold, or without loss by half.
    const double field_bytes = sizeof(double) * std::pow(n, 2);
    program.require_memory(
        field_bytes * (12 + 2.5 * static_cast<double>(n) / (tolerance > 0 ? 10 : 2)),
        "--size " + std::to_string(n));
    if (!output.empty()) hta::require_writable(ctx, output);
    const std::int64_t steps = 2 * n + 100;

    imaging::Survey survey(example::grid<double, 2>(ctx, {n, n}, program.tile(0), {.overlap = 1}),
                           steps);
    hta::Future<hta::index_t> stored = 0;
    program.timed([&] {
      survey.forward(tolerance > 0 ? hta::zfp(tolerance) : hta::zstd());
      for (const imaging::Field& each : survey.snapshots) stored += hta::stored_bytes(each);
      survey.backward();
    });

    const auto error = hta::abs(survey.image - survey.exact_image);
    const auto below = survey.image.slice(hta::from(n / 4), n / 2);
    const hta::index_t depth = n / 4 + hta::argmax(hta::abs(below)).get()[0];
    const double dense = field_bytes * static_cast<double>(steps);
    program.report("size", n);
    program.report("steps", steps);
    program.report("dense_bytes", static_cast<std::int64_t>(dense));
    program.report("stored_bytes", stored.get());
    program.report("compression", dense / static_cast<double>(stored.get()));
    program.report("image_error", (hta::norm2(error) / hta::norm2(survey.exact_image)).get());
    program.report("depth", depth);
    program.report("digest", example::digest(survey.image));
    if (!output.empty()) hta::write_npy(output, survey.image);
    // The pulse that is run backwards has its own roundings.
    return hta::all_of(error <= (tolerance + 1e-10) * survey.exposure).get() &&
           std::abs(depth - n / 2) <= 8;
  });
}
