#include "fovea/train/meters.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "fovea/base/process_group.h"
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

Meter Meter::across_processes() const {
  Meter all = *this;
  if (ProcessGroup* group = process_group()) {
    const at::Tensor sums = at::tensor({total_, count_}, at::kDouble);
    group->sum(sums);
    all.total_ = sums[0].item<double>();
    all.count_ = sums[1].item<double>();
  }
  return all;
}

void Smoothed::add(double value) {
  sum_ += factor_ * (value - sum_);
  weight_ += factor_ * (1 - weight_);
}

double Smoothed::value() const { return weight_ > 0 ? sum_ / weight_ : kUndefined; }

}  // namespace fovea
