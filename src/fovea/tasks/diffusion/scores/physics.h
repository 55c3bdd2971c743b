#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <map>
#include <vector>

#include "fovea/base/json.h"
#include "fovea/tasks/diffusion/scores/grid.h"

namespace fovea::diffusion {

inline constexpr std::array<int, 4> kHarmonics = {2, 3, 4, 5};

/// The flow vector V_n for each of kHarmonics.
using FlowVectors = std::array<std::complex<double>, kHarmonics.size()>;

/// What one spectrum shows. Whatever is divided by a count of 0 is NaN.
struct Observables {
  double multiplicity = 0;
  double mean_pt = 0;
  /// The share of cells below 0, which count as 0.
  double negative_share = 0;
  FlowVectors flow;
  std::vector<FlowVectors> flow_by_pt;
};

/// `spectrum` has the shape that `cells` were laid out for.
Observables observe(const at::Tensor& spectrum, const Cells& cells);

/// A mean and a standard deviation that pass over NaN, and are NaN without values.
class RunningMean {
 public:
  void add(double value);
  double mean() const;
  /// Of the values themselves, without Bessel's correction.
  double standard_deviation() const;

 private:
  double count_ = 0;
  double mean_ = 0;
  double squared_distances_ = 0;
};

/// The observables of many events.
class EventAverages {
 public:
  void add(const Observables& event);
  /// `events`, `multiplicity`, `mean_pt`, `v2`, `v2{2}`, `v2{4}`, `psi2`, `v2_pt` and so on.
  Json summary() const;

 private:
  struct Harmonic {
    RunningMean modulus, square, fourth_power, real, imaginary;
    std::vector<RunningMean> by_pt;
  };

  std::int64_t events_ = 0;
  std::int64_t empty_events_ = 0;
  RunningMean multiplicity_, mean_pt_, negative_share_;
  std::array<Harmonic, kHarmonics.size()> harmonics_;
};

/// The observables of generated spectra beside those of the true ones, by label.
class PhysicsComparison {
 public:
  explicit PhysicsComparison(Cells cells) : cells_(std::move(cells)) {}

  /// samples: [S, 1, H, W]; truth: [1, H, W].
  void add(const at::Tensor& samples, const at::Tensor& truth, std::int64_t label);
  /// `pt_edges`, and `physics` with a row for each label and observable.
  Json summary() const;

 private:
  struct OfLabel {
    EventAverages generated, truth;
    std::array<RunningMean, kHarmonics.size()> plane_agreement;
  };

  Cells cells_;
  std::map<std::int64_t, OfLabel> labels_;
};

}  // namespace fovea::diffusion
