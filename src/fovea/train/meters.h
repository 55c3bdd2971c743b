#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>

namespace fovea {

/// A window of the last values, and a weighted total of all. Figures are NaN while it is empty.
class Meter {
 public:
  explicit Meter(std::size_t window = 20) : window_(window) {}

  void add(double value, double weight = 1);

  double last() const;
  /// Of the window; the lower middle value of an even one.
  double median() const;
  double mean() const;
  double maximum() const;
  double overall_mean() const;
  double total() const { return total_; }
  double count() const { return count_; }
  /// This meter with the total and count of all processes, each of which must call it.
  Meter across_processes() const;

 private:
  std::size_t window_;
  std::deque<double> recent_;
  double total_ = 0;
  double count_ = 0;
};

using Meters = std::map<std::string, Meter>;

/// An exponential moving average that is not biased toward its first value.
class Smoothed {
 public:
  explicit Smoothed(double factor = 0.01) : factor_(factor) {}

  void add(double value);
  double value() const;

 private:
  double factor_;
  double sum_ = 0;
  double weight_ = 0;
};

}  // namespace fovea
