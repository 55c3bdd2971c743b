#include "fovea/tasks/detect/example.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fovea/base/random.h"
#include "fovea/io/image/image.h"
#include "fovea/tasks/detect/data/labels.h"

namespace fovea::detect {
namespace {

using Shade = std::array<double, 3>;

constexpr std::int64_t kExampleSide = 96;
constexpr std::int64_t kExampleSceneSide = 400;
constexpr int kExampleTrainingImages = 128;
constexpr int kExampleValidationImages = 24;
constexpr int kShipLabel = 0;

constexpr const char* kExampleRecipe =
    R"(# Synthetic harbours: fovea train detect --config recipe.toml
data = "data"
model = "resnet18"
image-size = 96
batch-size = 8
epochs = 12
lr = 2e-3

# The model remembers these, and cuts larger images such as scene/images/harbour.png by itself.
tile-size = 96
overlap = 48
)";

/// Up to `tries` objects that do not touch.
Objects scatter_objects(std::int64_t side, std::int64_t tries, Random& random) {
  const auto limit = static_cast<double>(side - 1);
  Objects objects;
  for (std::int64_t i = 0; i < tries; ++i) {
    const int label = static_cast<int>(random.integer(0, 2));
    const double length = label == kShipLabel ? random.uniform(26, 40) : random.uniform(16, 22);
    const Rectangle shape{{random.uniform(0, limit), random.uniform(0, limit)},
                          length,
                          label == kShipLabel ? length / 3 : length / 1.5,
                          random.uniform(0, std::numbers::pi)};
    const Quad berth = corners_of({shape.center, shape.width + 6, shape.height + 6, shape.angle});
    const auto is_in_the_way = [&](const Object& other) { return iou(berth, other.corners) > 0; };
    if (Bounds{0, 0, limit, limit}.holds(bounds_of(corners_of(shape))) &&
        std::ranges::none_of(objects, is_in_the_way)) {
      objects.push_back({corners_of(shape), label});
    }
  }
  return objects;
}

/// How much of the pixel at `point` an object covers. A ship narrows towards its bow.
double object_coverage(const Object& object, Point point) {
  const Point along = object.corners[2] - object.corners[1];
  const Point across = object.corners[0] - object.corners[1];
  const double length = std::sqrt(dot(along, along));
  const double beam = std::sqrt(dot(across, across));
  const Point offset = point - 0.5 * (object.corners[0] + object.corners[2]);
  const double forward = dot(offset, along) / length;
  const double taper = object.label == kShipLabel ? std::max(0.0, forward - length / 4) / 2 : 0;
  const double depth = std::min(length / 2 - std::abs(forward),
                                beam / 2 - taper - std::abs(dot(offset, across)) / beam);
  return std::clamp(depth + 0.5, 0.0, 1.0);
}

at::Tensor paint_harbour(const Objects& objects, std::int64_t side, Random& random) {
  const Shade water{random.uniform(15, 45), random.uniform(50, 85), random.uniform(80, 120)};
  const Point swell{random.uniform(-0.3, 0.3), random.uniform(-0.3, 0.3)};
  const std::array<Shade, 2> paints = {Shade{215, 215, 205}, Shade{210, 115, 45}};
  at::Tensor pixels = at::empty({side, side, 3}, at::kByte);
  auto* value = pixels.data_ptr<std::uint8_t>();
  for (std::int64_t y = 0; y < side; ++y) {
    for (std::int64_t x = 0; x < side; ++x) {
      const Point point{static_cast<double>(x), static_cast<double>(y)};
      Shade shade = water;
      for (const Object& object : objects) {
        const double covered = object_coverage(object, point);
        for (std::size_t channel = 0; channel < 3; ++channel) {
          shade[channel] += covered * (paints[object.label][channel] - shade[channel]);
        }
      }
      const double glitter = 8 * std::sin(dot(swell, point)) + random.uniform(-14, 14);
      for (const double level : shade) {
        *value++ = static_cast<std::uint8_t>(std::clamp(level + glitter, 0.0, 255.0));
      }
    }
  }
  return pixels;
}

void write_harbour(const Path& folder, const std::string& id, std::int64_t side, Key key) {
  Random random(key.with(id));
  const std::int64_t tries = side == kExampleSide ? random.integer(0, 16) : 50;
  const Objects objects = scatter_objects(side, tries, random);
  write_png(folder / "images" / (id + ".png"), paint_harbour(objects, side, random));
  write_file(folder / "labelTxt" / (id + ".txt"),
             "imagesource:synthetic\ngsd:null\n" + dota_label_text(objects, {"ship", "container"}));
}

}  // namespace

Json write_example(const Path& folder, std::int64_t seed) {
  const Key key = Key(seed).with("harbour");
  constexpr int images = kExampleTrainingImages + kExampleValidationImages;
  for (int i = 0; i < images; ++i) {
    write_harbour(folder / "data" / (i < kExampleTrainingImages ? "train" : "val"),
                  fmt::format("H{:04}", i), kExampleSide, key);
  }
  write_harbour(folder / "scene", "harbour", kExampleSceneSide, key);
  write_file(folder / "recipe.toml", kExampleRecipe);
  return {{"samples", images}};
}

}  // namespace fovea::detect
