#include "fovea/base/random.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "fovea/base/files/checksum.h"

// Changing any of this changes every run, and breaks the exact resume of older run folders.

namespace fovea {
namespace {

constexpr std::uint64_t kGoldenGamma = 0x9E3779B97F4A7C15;

// SplitMix64's finaliser (Steele, Lea and Flood, 2014).
std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27U)) * 0x94D049BB133111EB;
  return value ^ (value >> 31U);
}

}  // namespace

Key::Key(std::int64_t seed) : bits_(scramble(static_cast<std::uint64_t>(seed) + kGoldenGamma)) {}

Key Key::with(std::int64_t number) const {
  Key derived(number);
  derived.bits_ = scramble(derived.bits_ + (bits_ * kGoldenGamma) + 1);
  return derived;
}

Key Key::with(std::string_view purpose) const {
  return with(static_cast<std::int64_t>(checksum(purpose)));
}

std::uint64_t Random::bits() {
  state_ += kGoldenGamma;
  return scramble(state_);
}

double Random::uniform(double low, double high) {
  return low + ((high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53);
}

std::int64_t Random::integer(std::int64_t low, std::int64_t high) {
  const auto span = static_cast<unsigned __int128>(high - low);
  return low + static_cast<std::int64_t>((span * bits()) >> 64U);
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

void Random::fill_normal(std::span<float> values) {
  for (std::size_t index = 0; index < values.size(); index += 2) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double angle = 2 * std::numbers::pi * uniform();
    values[index] = static_cast<float>(radius * std::cos(angle));
    if (index + 1 < values.size()) {
      values[index + 1] = static_cast<float>(radius * std::sin(angle));
    }
  }
}

// Marsaglia and Tsang, 2000.
double Random::gamma(double shape) {
  const double boost = shape < 1 ? std::pow(1 - uniform(), 1 / shape) : 1;
  const double scale = (shape < 1 ? shape + 1 : shape) - (1.0 / 3);
  while (true) {
    const double draw = normal();
    const double cube = std::pow(1 + (draw / std::sqrt(9 * scale)), 3);
    if (cube > 0 &&
        std::log(1 - uniform()) < (draw * draw / 2) + (scale * (1 - cube + std::log(cube)))) {
      return boost * scale * cube;
    }
  }
}

double Random::beta(double a, double b) {
  const double first = gamma(a);
  const double total = first + gamma(b);
  return total > 0 ? first / total : static_cast<double>(chance(a / (a + b)));
}

std::vector<std::int64_t> Random::permutation(std::int64_t count) {
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t last = count - 1; last > 0; --last) {
    std::swap(order[last], order[integer(0, last + 1)]);
  }
  return order;
}

std::vector<std::int64_t> repeated_permutations(Key key, std::int64_t count, std::int64_t length) {
  std::vector<std::int64_t> order;
  for (std::int64_t pass = 0; count > 0 && std::ssize(order) < length; ++pass) {
    const std::vector<std::int64_t> shuffled = Random(key.with(pass)).permutation(count);
    order.insert(order.end(), shuffled.begin(), shuffled.end());
  }
  order.resize(count > 0 ? length : 0);
  return order;
}

}  // namespace fovea
