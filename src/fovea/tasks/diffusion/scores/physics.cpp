#include "fovea/tasks/diffusion/scores/physics.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "fovea/train/metrics.h"

namespace fovea::diffusion {
namespace {

FlowVectors per_particle(FlowVectors sums, double count) {
  for (std::complex<double>& sum : sums) {
    sum = count > 0 ? sum / count : std::complex(kUndefined, kUndefined);
  }
  return sums;
}

}  // namespace

Observables observe(const at::Tensor& spectrum, const Cells& cells) {
  const at::Tensor values = spectrum.to(at::kDouble).flatten();
  const at::Tensor counts = values.clamp_min(0) * cells.measure;
  const auto count = counts.accessor<double, 1>();
  const auto pt = cells.pt.accessor<double, 1>();
  const auto phi = cells.phi.accessor<double, 1>();
  const auto bin = cells.pt_bin.accessor<std::int64_t, 1>();
  // A cell at the origin has no direction. Rounding may leave it a hair off.
  const double origin = 1e-12 * cells.pt.max().item<double>();

  // The last entry takes the cells outside every bin.
  std::vector<double> bin_counts(cells.pt_edges.size());
  std::vector<FlowVectors> bin_sums(cells.pt_edges.size());
  FlowVectors sums;
  for (std::int64_t cell = 0; cell < counts.numel(); ++cell) {
    bin_counts[bin[cell]] += count[cell];
    for (std::size_t index = 0; index < kHarmonics.size() && pt[cell] > origin; ++index) {
      const std::complex<double> term =
          count[cell] * std::polar(1.0, kHarmonics[index] * phi[cell]);
      sums[index] += term;
      bin_sums[bin[cell]][index] += term;
    }
  }

  Observables event;
  event.multiplicity = std::accumulate(bin_counts.begin(), bin_counts.end(), 0.0);
  event.mean_pt = (counts * cells.pt).sum().item<double>() / event.multiplicity;
  event.negative_share = values.lt(0).to(at::kDouble).mean().item<double>();
  event.flow = per_particle(sums, event.multiplicity);
  for (std::size_t index = 0; index + 1 < bin_sums.size(); ++index) {
    event.flow_by_pt.push_back(per_particle(bin_sums[index], bin_counts[index]));
  }
  return event;
}

void RunningMean::add(double value) {
  if (!std::isnan(value)) {
    const double distance = value - mean_;
    mean_ += distance / ++count_;
    squared_distances_ += distance * (value - mean_);
  }
}

double RunningMean::mean() const { return count_ > 0 ? mean_ : kUndefined; }

double RunningMean::standard_deviation() const {
  return count_ > 0 ? std::sqrt(squared_distances_ / count_) : kUndefined;
}

void EventAverages::add(const Observables& event) {
  ++events_;
  empty_events_ += event.multiplicity > 0 ? 0 : 1;
  multiplicity_.add(event.multiplicity);
  mean_pt_.add(event.mean_pt);
  negative_share_.add(event.negative_share);
  for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
    Harmonic& harmonic = harmonics_[index];
    const std::complex<double> flow = event.flow[index];
    harmonic.modulus.add(std::abs(flow));
    harmonic.square.add(std::norm(flow));
    harmonic.fourth_power.add(std::norm(flow) * std::norm(flow));
    harmonic.real.add(flow.real());
    harmonic.imaginary.add(flow.imag());
    harmonic.by_pt.resize(event.flow_by_pt.size());
    for (std::size_t bin = 0; bin < event.flow_by_pt.size(); ++bin) {
      harmonic.by_pt[bin].add(std::abs(event.flow_by_pt[bin][index]));
    }
  }
}

Json EventAverages::summary() const {
  Json all = {
      {"events", events_},
      {"empty_events", empty_events_},
      {"negative_share", json_number(negative_share_.mean())},
      {"multiplicity", json_number(multiplicity_.mean())},
      {"mean_pt", json_number(mean_pt_.mean())},
      {"mean_pt_fluctuation", json_number(mean_pt_.standard_deviation() / mean_pt_.mean())}};
  for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
    const Harmonic& harmonic = harmonics_[index];
    const std::string order = std::to_string(kHarmonics[index]);
    const double square = harmonic.square.mean();
    const double cumulant = (2 * square * square) - harmonic.fourth_power.mean();
    all["v" + order] = json_number(harmonic.modulus.mean());
    all["v" + order + "{2}"] = json_number(std::sqrt(square));
    all["v" + order + "{4}"] = json_number(cumulant >= 0 ? std::pow(cumulant, 0.25) : kUndefined);
    all["psi" + order] = json_number(std::atan2(harmonic.imaginary.mean(), harmonic.real.mean()) /
                                     kHarmonics[index]);
    Json by_pt = Json::array();
    for (const RunningMean& bin : harmonic.by_pt) {
      by_pt.push_back(json_number(bin.mean()));
    }
    all["v" + order + "_pt"] = by_pt;
  }
  return all;
}

void PhysicsComparison::add(const at::Tensor& samples, const at::Tensor& truth,
                            std::int64_t label) {
  OfLabel& sums = labels_[label];
  const Observables real = observe(truth, cells_);
  sums.truth.add(real);
  for (const at::Tensor& sample : samples.unbind()) {
    const Observables generated = observe(sample, cells_);
    sums.generated.add(generated);
    for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
      const std::complex<double> overlap = generated.flow[index] * std::conj(real.flow[index]);
      sums.plane_agreement[index].add(overlap.real() / std::abs(overlap));
    }
  }
}

Json PhysicsComparison::summary() const {
  Json rows = Json::array();
  for (const auto& [label, sums] : labels_) {
    const Json generated = sums.generated.summary();
    const Json truth = sums.truth.summary();
    for (const auto& item : generated.items()) {
      rows.push_back({{"label", label},
                      {"observable", item.key()},
                      {"generated", item.value()},
                      {"true", truth[item.key()]}});
    }
    for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
      rows.push_back({{"label", label},
                      {"observable", fmt::format("psi{}_agreement", kHarmonics[index])},
                      {"generated", json_number(sums.plane_agreement[index].mean())},
                      {"true", 1}});
    }
  }
  return {{"pt_edges", cells_.pt_edges}, {"physics", rows}};
}

}  // namespace fovea::diffusion
