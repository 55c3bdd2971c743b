#include "fovea/score/distributions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fovea {
namespace {

/// Abramowitz and Stegun, 26.7.3 and 26.7.4, where t is the root of `degrees` times tan(angle).
double student_share(double angle, std::int64_t degrees) {
  const bool is_odd = degrees % 2 == 1;
  double term = is_odd ? std::cos(angle) : 1;
  double sum = 0;
  for (std::int64_t power = is_odd ? 1 : 0; power <= degrees - 2; power += 2) {
    sum += term;
    term *= std::pow(std::cos(angle), 2) * static_cast<double>(power + 1) /
            static_cast<double>(power + 2);
  }
  return is_odd ? (angle + (std::sin(angle) * sum)) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

}  // namespace

double student_bound(double share, std::int64_t degrees) {
  // Beyond this, the fourth digit no longer changes.
  degrees = std::min<std::int64_t>(degrees, 10'000);
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int halving = 0; halving < 50; ++halving) {
    const double middle = (low + high) / 2;
    (student_share(middle, degrees) < share ? low : high) = middle;
  }
  return std::sqrt(static_cast<double>(degrees)) * std::tan(low);
}

}  // namespace fovea
