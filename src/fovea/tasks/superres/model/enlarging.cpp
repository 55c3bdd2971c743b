#include "fovea/tasks/superres/model/enlarging.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"

namespace fovea::superres {
namespace {

/// Enlarges stored pixels [H, W, C] into `target`, with only one tile as floats at a time.
/// With `keep_branches`, it also gives the whole of each branch.
at::Tensor enlarge_into(const at::Tensor& target, const at::Tensor& pixels,
                        const Enlarger& enlarger, const Levels& levels, bool keep_branches,
                        Progress* progress) {
  const int scale = enlarger.scale;
  at::Tensor all_branches;
  for (const Tile& tile : plan_tiles(enlarger, pixels.size(0), pixels.size(1))) {
    const at::Tensor low = tile.source(pixels.permute({2, 0, 1})).to(at::kFloat);
    const at::Tensor branches = tile.kept(enlarger.run(low), scale);
    const at::Tensor result = branches.sum(0);
    if (!result.isfinite().all().item<bool>()) {
      throw Error("the model gives values that are not finite");
    }
    tile.place(target.permute({2, 0, 1}), scale).copy_(quantize(result, levels));
    if (keep_branches) {
      if (!all_branches.defined()) {
        all_branches =
            at::empty({branches.size(0), target.size(2), target.size(0), target.size(1)});
      }
      tile.place(all_branches, scale).copy_(branches);
    }
    if (progress != nullptr) {
      progress->advance();
    }
  }
  return all_branches;
}

}  // namespace

int scale_to_predict(const Options& options, const Inference& inference) {
  if (options.scales.size() > 1) {
    throw InputError("--scale: predict takes one scale, not {}", scales_text(options.scales));
  }
  const std::vector<int> scales = options.scales.empty() ? inference.scales() : options.scales;
  return scales.empty() ? 2 : scales.front();
}

std::string enlarging_obstacle(const ImageFacts& facts, const Inference& inference, int scale) {
  if (!inference.takes(colour_channels(facts))) {
    return fmt::format("the number of channels is {}, but the model takes {}",
                       colour_channels(facts), inference.channels().value_or(1));
  }
  const std::int64_t pixels = facts.frames * facts.height * facts.width * scale * scale;
  const auto pixel_bytes = facts.channels * static_cast<std::int64_t>(at::elementSize(facts.type));
  if (pixels > kMaxImagePixels || pixels * pixel_bytes > kMaxImageBytes) {
    return fmt::format("at x{} it would have {} pixels; the limits are {} pixels and {} GB", scale,
                       pixels, kMaxImagePixels, kMaxImageBytes >> 30);
  }
  return "";
}

at::Tensor enlarge_image(const Image& image, const Inference& inference, int scale,
                         const Levels& levels, Progress* progress, const BranchSink& on_branches) {
  const std::int64_t colours = colour_channels(image);
  const Enlarger enlarger = inference.enlarger(scale, levels, colours);
  at::Tensor pages =
      at::empty({image.frames(), scale * image.height(), scale * image.width(), image.channels()},
                image.pixels.options());
  for (std::int64_t page = 0; page < image.frames(); ++page) {
    const at::Tensor branches =
        enlarge_into(pages[page].slice(2, 0, colours), image.pixels[page].slice(2, 0, colours),
                     enlarger, levels, on_branches != nullptr, progress);
    if (on_branches) {
      on_branches(page, branches);
    }
    if (image.has_alpha) {
      enlarge_into(pages[page].slice(2, colours), image.pixels[page].slice(2, colours),
                   bicubic_enlarger(scale, levels, inference.edge), levels, false, nullptr);
    }
  }
  return pages;
}

}  // namespace fovea::superres
