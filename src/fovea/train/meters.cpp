#include "fovea/train/meters.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "fovea/train/metrics.h"

namespace fovea {

void Meter::add(double value, double weight) {
  recent_.push_back(value);
  if (recent_.size() > window_) {
    recent_.pop_front();
  }
  total_ += value * weight;
  count_ += weight;
}

double Meter::last() const { return recent_.empty() ? kUndefined : recent_.back(); }

double Meter::median() const {
  if (recent_.empty()) {
    return kUndefined;
  }
  std::vector<double> values(recent_.begin(), recent_.end());
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

double Meter::mean() const {
  return recent_.empty() ? kUndefined
                         : std::accumulate(recent_.begin(), recent_.end(), 0.0) /
                               static_cast<double>(recent_.size());
}

double Meter::maximum() const { return recent_.empty() ? kUndefined : std::ranges::max(recent_); }

double Meter::overall_mean() const { return count_ > 0 ? total_ / count_ : kUndefined; }

void Smoothed::add(double value) {
  sum_ += factor_ * (value - sum_);
  weight_ += factor_ * (1 - weight_);
}

double Smoothed::value() const { return weight_ > 0 ? sum_ / weight_ : kUndefined; }

}  // namespace fovea
