#include "fovea/tasks/detect/augmentation.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fovea/data/transform/intensity.h"
#include "fovea/nn/backbones/backbone.h"

namespace fovea::detect {
namespace {

double random_window_center(std::int64_t side, Random& random) {
  std::int64_t margin = 32;
  while (side <= 2 * margin) {
    margin /= 2;
  }
  return static_cast<double>(random.integer(margin, side - margin));
}

void draw_window(Augmentation& augmentation, Extent image, Random& random) {
  if (random.chance(0.3)) {
    augmentation.window = std::array{0.9, 1.0, 1.1}[random.integer(0, 3)];
    augmentation.center = Point{random_window_center(image.width, random),
                                random_window_center(image.height, random)};
  }
  if (random.chance(0.5)) {
    augmentation.turn = random.uniform(0, std::numbers::pi / 2);
  }
}

void draw_colours(Augmentation& augmentation, Random& random) {
  if (random.chance(0.5)) {
    augmentation.brightness = random.uniform(-32, 32);
  }
  if (random.chance(0.5)) {
    augmentation.contrast = random.uniform(0.5, 1.5);
  }
  if (random.chance(0.5)) {
    std::ranges::copy(random.permutation(3), augmentation.channels.begin());
  }
}

/// It turns nothing, so upright boxes stay tight, and stains keep their colours.
void draw_variation(Augmentation& augmentation, Extent image, Random& random) {
  augmentation.window = std::exp(random.uniform(-0.2, 0.2));
  augmentation.center = Point{static_cast<double>(image.width) * random.uniform(0.42, 0.58),
                              static_cast<double>(image.height) * random.uniform(0.42, 0.58)};
  augmentation.brightness = random.uniform(-16, 16);
  augmentation.contrast = random.uniform(0.85, 1.15);
}

Bounds pixel_centers(Extent image) {
  return {0, 0, static_cast<double>(image.width - 1), static_cast<double>(image.height - 1)};
}

Rectangle in_cells(Quad corners) {
  for (Point& corner : corners) {
    corner = 1.0 / kStride * corner;
  }
  return enclosing_rectangle(corners);
}

}  // namespace

Augmentation draw_augmentation(const std::string& kind, Extent image, Key key, bool may_mirror) {
  Augmentation augmentation;
  if (kind == "none") {
    return augmentation;
  }
  Random random(key.with("augmentation"));
  augmentation.mirror_x = random.chance(0.5) && may_mirror;
  augmentation.mirror_y = random.chance(0.5) && may_mirror;
  if (kind == "varied") {
    draw_variation(augmentation, image, random);
  }
  if (kind == "reference") {
    draw_window(augmentation, image, random);
    draw_colours(augmentation, random);
  }
  return augmentation;
}

Warp window_map(const Augmentation& augmentation, Extent image, Extent input) {
  const Bounds all = pixel_centers(image);
  const Warp mirror = Warp::zoom(augmentation.mirror_x ? -1 : 1, augmentation.mirror_y ? -1 : 1)
                          .about({all.right / 2, all.bottom / 2});
  const ImagePoint center = augmentation.center
                                ? mirror({augmentation.center->x, augmentation.center->y})
                                : ImagePoint{(all.right + 1) / 2, (all.bottom + 1) / 2};
  const double half_input = std::floor(static_cast<double>(input.longer_side()) / 2);
  const auto longer = static_cast<double>(image.longer_side());
  const double zoom = half_input / std::ceil(longer * augmentation.window / 2);
  const double cosine = zoom * std::cos(augmentation.turn);
  const double sine = zoom * std::sin(augmentation.turn);
  const Warp turn{.matrix = {{{cosine, sine, 0}, {-sine, cosine, 0}, {0, 0, 1}}},
                  .offset = {std::floor(static_cast<double>(input.width) / 2),
                             std::floor(static_cast<double>(input.height) / 2), 0}};
  return mirror.then(Warp::shift(-center.x, -center.y)).then(turn);
}

Warp stretch_map(Extent image, int side) {
  return Warp::zoom(side / static_cast<double>(image.width),
                    side / static_cast<double>(image.height));
}

Quad moved(const Quad& corners, const Warp& map) {
  Quad result = corners;
  for (Point& corner : result) {
    const ImagePoint point = map({corner.x, corner.y});
    corner = {point.x, point.y};
  }
  return result;
}

at::Tensor warp_to_input(const at::Tensor& pixels, const Warp& map, Extent input) {
  // warp_image() counts from the first pixel's corner, not from its centre.
  const Warp motion = Warp::shift(-0.5, -0.5).then(map).then(Warp::shift(0.5, 0.5));
  return warp_image(pixels, motion, {input.height, input.width});
}

at::Tensor network_input(const at::Tensor& pixels, const std::string& normalize,
                         const Augmentation& augmentation) {
  const bool is_imagenet = normalize == "imagenet";
  const at::Tensor colour = pixels.expand({-1, -1, 3});
  const at::Tensor input = at::empty(colour.sizes());
  for (std::int64_t channel = 0; channel < 3; ++channel) {
    const std::int64_t source = augmentation.channels[channel];
    input.select(2, channel).copy_(colour.select(2, is_imagenet ? source : 2 - source));
  }
  if (augmentation.brightness != 0 || augmentation.contrast != 1) {
    input.add_(augmentation.brightness).mul_(augmentation.contrast).clamp_(0, 255);
  }
  if (is_imagenet) {
    const nn::BackboneFacts usual;
    return to_network_input(
        input, 255,
        {.mean = {usual.mean.begin(), usual.mean.end()},
         .standard_deviation = {usual.standard_deviation.begin(), usual.standard_deviation.end()}});
  }
  return input.div_(255).sub_(0.5).permute({2, 0, 1});
}

std::vector<CellBox> place_objects(const Objects& objects, Extent image, const Warp& map,
                                   Extent input, const BoxRules& rules, DroppedBoxes& dropped) {
  const Bounds frame = pixel_centers(input);
  std::vector<CellBox> boxes;
  for (const Object& object : objects) {
    const Quad corners =
        rules.clamp_to_image ? clamped(object.corners, pixel_centers(image)) : object.corners;
    const Bounds extent = bounds_of(corners);
    const Quad whole = moved(corners, map);
    const Quad visible = clamped(whole, frame);
    const bool is_cut = visible != whole;
    const Rectangle shape = in_cells(visible);
    const auto [shorter, longer] = std::minmax(shape.width, shape.height);
    if (object.is_crowd()) {
      boxes.push_back({shape, object.label, true});
    } else if (rules.skip_difficult && object.difficult()) {
      ++dropped.difficult;
    } else if (is_cut && iou(visible, whole) <= rules.min_visible) {
      ++dropped.outside;
    } else if (std::min(extent.width(), extent.height()) <= rules.min_extent ||
               (is_cut ? shorter <= rules.min_cells : longer < rules.min_cells)) {
      ++dropped.small;
    } else {
      boxes.push_back({shape, object.label});
    }
  }
  return boxes;
}

}  // namespace fovea::detect
