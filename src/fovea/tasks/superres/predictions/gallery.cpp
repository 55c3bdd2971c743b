#include "fovea/tasks/superres/predictions/gallery.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/image.h"

namespace fovea::superres {
namespace {

/// Gives the file's name.
std::string write_gallery_image(const Path& folder, const std::string& name,
                                const Picture& picture) {
  const at::Tensor pixels = as_shown(pixels_of(picture.values, picture.levels), picture.levels);
  return write_lossless(folder / name, pixels, pixels.size(2)).filename().string();
}

at::Tensor rounded_half_up(const at::Tensor& values) { return (values + 0.5).floor_(); }

}  // namespace

Gallery::Gallery(Path folder, GalleryOptions options)
    : folder_(std::move(folder)), options_(std::move(options)) {}

bool GalleryOptions::wants(const std::string& kind) const {
  return std::ranges::count(kinds, kind) > 0;
}

std::string Gallery::claim_stem(const Path& image, std::optional<std::int64_t> page) {
  return stems_.claim(image.stem().string() + (page ? fmt::format("_page{}", *page + 1) : ""));
}

void Gallery::add(const std::string& stem, int scale, const Pair& pair, const at::Tensor& result) {
  const std::string name = fmt::format("{}_x{}", stem, scale);
  const Levels& levels = pair.high.levels;

  if (options_.wants("results")) {
    write_gallery_image(folder_ / "results", name + "_SR", {result, levels});
    write_gallery_image(folder_ / "results", name + "_LR", pair.low);
    write_gallery_image(folder_ / "results", name + "_HR", pair.high);
  }
  if (options_.wants("residuals")) {
    write_shades("residuals", name, (pair.high.values - result).abs_(), levels.peak, options_.gain);
  }
}

void Gallery::add_branches(const std::string& stem, int scale, const at::Tensor& branches,
                           const Levels& levels) {
  for (std::int64_t branch = 0; branch < branches.size(0); ++branch) {
    const std::string name = fmt::format("{}_x{}_branch{}", stem, scale, branch);
    if (branch > 0) {
      write_shades("branches", name, branches[branch].abs(), levels.peak, options_.gain);
    } else {
      // The master's output is the picture itself, which any gain would only wash out.
      write_shades("branches", name, as_shown(branches[0], levels), levels.peak,
                   options_.gain ? std::optional(1.0) : std::nullopt);
    }
  }
}

void Gallery::write_shades(const std::string& kind, const std::string& name,
                           const at::Tensor& values, double peak, std::optional<double> gain) {
  const at::Tensor shades =
      gain ? rounded_half_up(values * (255 * *gain / peak)) : stretched(values);
  const std::string file = write_gallery_image(folder_ / kind, name, {shades, Levels{}});
  range_tables_[kind] += csv_line(
      {file, csv_number(values.min().item<float>()), csv_number(values.max().item<float>())});
}

void Gallery::finish() const {
  for (const auto& [kind, rows] : range_tables_) {
    write_file(folder_ / kind / "ranges.csv", csv_line({"image", "minimum", "maximum"}) + rows);
  }
}

at::Tensor stretched(const at::Tensor& values) {
  const auto lowest = values.min().item<double>();
  const double span = values.max().item<double>() - lowest;
  return span > 0 ? rounded_half_up((values - lowest) * 255 / span) : at::zeros_like(values);
}

}  // namespace fovea::superres
