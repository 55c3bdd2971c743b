#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace fovea {

/// Names one source of randomness. Keys are derived, never advanced, so no draw depends on
/// another and there is no generator state to save: `Key(seed).with("order").with(epoch)`.
class Key {
 public:
  Key() = default;
  explicit Key(std::int64_t seed);

  Key with(std::int64_t number) const;
  Key with(std::string_view purpose) const;
  std::uint64_t bits() const { return bits_; }
  bool operator==(const Key&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

/// The stream of numbers that a key stands for. Unlike <random>'s distributions, it is the same
/// with every standard library.
class Random {
 public:
  explicit Random(Key key) : state_(key.bits()) {}

  std::uint64_t bits();
  /// In [low, high).
  double uniform(double low = 0, double high = 1);
  /// In [low, high); needs low < high.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  bool chance(double probability) { return uniform() < probability; }
  double normal();
  double beta(double a, double b);
  void fill_normal(std::span<float> values);
  /// 0..count-1 in random order.
  std::vector<std::int64_t> permutation(std::int64_t count);

 private:
  double gamma(double shape);

  std::uint64_t state_;
};

/// `length` of the indices below `count`: one permutation after another.
std::vector<std::int64_t> repeated_permutations(Key key, std::int64_t count, std::int64_t length);

}  // namespace fovea
