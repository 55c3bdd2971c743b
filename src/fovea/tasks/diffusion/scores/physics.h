#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <map>
#include <vector>

#include "fovea/base/json/json.h"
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
  /// V_2n, which correlations of four distinct particles need.
  FlowVectors double_flow;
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
  /// For `particles`, cumulants are over distinct ones (Bilandzic et al., arXiv:1010.0233).
  Json summary(bool particles = false) const;
  std::int64_t events() const { return events_; }

 private:
  /// Summed over the pairs, or the quadruples, of all events.
  struct Correlation {
    double sum = 0;
    double count = 0;
  };

  struct Harmonic {
    Correlation pairs, quadruples;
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
  explicit PhysicsComparison(Cells cells)
      : cells_(std::move(cells)), has_particles_(cells_.holds_counts) {}

  /// samples: [S, 1, H, W]; truth: [1, H, W]. The events of a `group` are not independent.
  void add(const at::Tensor& samples, const at::Tensor& truth, std::int64_t label,
           std::int64_t group);
  /// `pt_edges`, `self_correlations_removed`, and `physics` with a row for each label and
  /// observable.
  Json summary() const;

 private:
  struct Sums {
    EventAverages generated, truth;
    std::array<RunningMean, kHarmonics.size()> plane_agreement;

    void add(const std::vector<Observables>& samples, const Observables& real);
    /// By observable: an object with "generated" and "true".
    Json summary(bool particles) const;
  };

  /// Errors are the jackknife's, over up to so many blocks of groups.
  static constexpr std::size_t kBlocks = 32;

  struct OfLabel {
    Sums all;
    std::array<Sums, kBlocks> without_block;
  };

  Cells cells_;
  /// Whether every true spectrum so far has counted whole particles.
  bool has_particles_;
  std::map<std::int64_t, std::size_t> blocks_;
  std::map<std::int64_t, OfLabel> labels_;
};

}  // namespace fovea::diffusion
