#include "fovea/tasks/series/example/phantom.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>
#include <vector>

namespace fovea::series {
namespace {

constexpr std::int64_t kPhantomSide = 64;
constexpr int kBleedKinds = 5;
constexpr double kHalfTurn = std::numbers::pi;

enum class BleedKind : std::uint8_t {
  epidural,
  intraparenchymal,
  intraventricular,
  subarachnoid,
  subdural
};

struct Bleed {
  BleedKind kind;
  std::int64_t first;
  std::int64_t slices;
  double angle;
  bool is_real;
};

// An ellipse, in shares of half the image.
struct HeadOutline {
  double x;
  double y;
  double width;
  double height;
  double tilt;
};

// Here (x, y) are in the head's frame, where the inner wall of the skull has radius 1.
bool in_ventricle(double x, double y) {
  return std::hypot((std::abs(x) - 0.17) / 0.13, y / 0.32) < 1;
}

bool in_bleed(const Bleed& bleed, double x, double y) {
  const double radius = std::hypot(x, y);
  const double turn = std::abs(std::remainder(std::atan2(y, x) - bleed.angle, 2 * kHalfTurn));
  const auto distance_from = [&](double reach) {
    return std::hypot(x - reach * std::cos(bleed.angle), y - reach * std::sin(bleed.angle));
  };
  switch (bleed.kind) {
    case BleedKind::epidural:
      return distance_from(1.25) < 0.6;
    case BleedKind::intraparenchymal:
      return distance_from(0.55) < 0.2;
    case BleedKind::intraventricular:
      return in_ventricle(x, y) && x * std::cos(bleed.angle) > 0;
    case BleedKind::subarachnoid:
      return radius > 0.5 && turn < 1.2 && std::cos(14 * turn) > 0.4;
    case BleedKind::subdural:
      return turn < 1.3 && radius > 1 - 0.18 * std::cos(turn);
  }
  return false;
}

// How much denser than brain it shows in this slice.
double bleed_contrast(const Bleed& bleed, std::int64_t slice) {
  const std::int64_t step = slice - bleed.first;
  if (step < 0 || step >= bleed.slices) {
    return 0;
  }
  return bleed.is_real && (step == 0 || step + 1 == bleed.slices) ? 20 : 45;
}

double tissue_density(double x, double y, const std::vector<Bleed>& bleeds, std::int64_t slice) {
  const double radius = std::hypot(x, y);
  if (radius > 1) {
    return radius < 1.1 ? 1000 : radius < 1.15 ? 30 : -1000;
  }
  for (const Bleed& bleed : bleeds) {
    if (const double contrast = bleed_contrast(bleed, slice);
        contrast > 0 && in_bleed(bleed, x, y)) {
      return 32 + contrast;
    }
  }
  return in_ventricle(x, y) ? 6 : radius > 0.75 ? 36 : 28;
}

void draw_head_slice(at::TensorAccessor<float, 2> pixels, const HeadOutline& head, double scale,
                     const std::vector<Bleed>& bleeds, std::int64_t slice, Random& random) {
  const auto share = [](std::int64_t pixel) {
    return static_cast<double>(2 * pixel + 1 - kPhantomSide) / kPhantomSide;
  };
  for (std::int64_t row = 0; row < kPhantomSide; ++row) {
    for (std::int64_t column = 0; column < kPhantomSide; ++column) {
      const double across = (share(column) - head.x) / scale;
      const double down = (share(row) - head.y) / scale;
      const double x = (across * std::cos(head.tilt) + down * std::sin(head.tilt)) / head.width;
      const double y = (down * std::cos(head.tilt) - across * std::sin(head.tilt)) / head.height;
      pixels[row][column] =
          static_cast<float>(tissue_density(x, y, bleeds, slice) + 5 * random.normal());
    }
  }
}

std::vector<Bleed> draw_bleeds(std::int64_t number, std::int64_t slices, Random& random) {
  std::vector<Bleed> bleeds;
  const auto add = [&](std::int64_t kind, std::int64_t span) {
    bleeds.push_back({static_cast<BleedKind>(kind), random.integer(0, slices - span + 1), span,
                      random.uniform(-kHalfTurn, kHalfTurn), span > 1});
  };
  if (const std::int64_t kind = number % (kBleedKinds + 1); kind < kBleedKinds) {
    add(kind, random.integer(4, 8));
    if (random.chance(0.3)) {
      add(random.integer(0, kBleedKinds), random.integer(4, 8));
    }
  }
  add(random.integer(0, kBleedKinds), 1);
  return bleeds;
}

}  // namespace

Phantom draw_phantom(std::int64_t number, Key key) {
  Random random(key);
  const std::int64_t slices = random.integer(10, 15);
  const HeadOutline head{random.uniform(-0.08, 0.08), random.uniform(-0.06, 0.06),
                         random.uniform(0.62, 0.76), random.uniform(0.72, 0.82),
                         random.uniform(-0.4, 0.4)};
  const std::vector<Bleed> bleeds = draw_bleeds(number, slices, random);
  Phantom phantom{at::empty({slices, kPhantomSide, kPhantomSide}),
                  at::zeros({slices, kBleedKinds + 1}, at::kBool)};
  auto pixels = phantom.hounsfield.accessor<float, 3>();
  auto labels = phantom.labels.accessor<bool, 2>();
  for (std::int64_t slice = 0; slice < slices; ++slice) {
    const double height = static_cast<double>(slice) / static_cast<double>(slices) - 0.4;
    draw_head_slice(pixels[slice], head, std::sqrt(1 - height * height), bleeds, slice, random);
    for (const Bleed& bleed : bleeds) {
      if (bleed.is_real && bleed_contrast(bleed, slice) > 0) {
        labels[slice][static_cast<int>(bleed.kind)] = true;
        labels[slice][kBleedKinds] = true;
      }
    }
  }
  return phantom;
}

}  // namespace fovea::series
