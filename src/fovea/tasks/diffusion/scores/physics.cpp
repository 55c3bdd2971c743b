#include "fovea/tasks/diffusion/scores/physics.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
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

/// Of a number or a list of them, from its `others` with one block left out. A count has none.
Json jackknife_error(const Json& value, const Json& others, double period) {
  if (value.is_array()) {
    Json errors = Json::array();
    for (std::size_t place = 0; place < value.size(); ++place) {
      Json own = Json::array();
      for (const Json& other : others) {
        own.push_back(other[place]);
      }
      errors.push_back(jackknife_error(value[place], own, period));
    }
    return errors;
  }
  if (!value.is_number_float() || others.size() < 2 ||
      !std::ranges::all_of(others, &Json::is_number)) {
    return nullptr;
  }
  RunningMean distances;
  for (const Json& other : others) {
    distances.add(std::remainder(other.get<double>() - value.get<double>(), period));
  }
  return distances.standard_deviation() * std::sqrt(static_cast<double>(others.size() - 1));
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
  FlowVectors double_sums;
  for (std::int64_t cell = 0; cell < counts.numel(); ++cell) {
    bin_counts[bin[cell]] += count[cell];
    for (std::size_t index = 0; index < kHarmonics.size() && pt[cell] > origin; ++index) {
      const std::complex<double> term =
          count[cell] * std::polar(1.0, kHarmonics[index] * phi[cell]);
      sums[index] += term;
      double_sums[index] += count[cell] * std::polar(1.0, 2 * kHarmonics[index] * phi[cell]);
      bin_sums[bin[cell]][index] += term;
    }
  }

  Observables event;
  event.multiplicity = std::accumulate(bin_counts.begin(), bin_counts.end(), 0.0);
  event.mean_pt = (counts * cells.pt).sum().item<double>() / event.multiplicity;
  event.negative_share = values.lt(0).to(at::kDouble).mean().item<double>();
  event.flow = per_particle(sums, event.multiplicity);
  event.double_flow = per_particle(double_sums, event.multiplicity);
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
    if (const double count = event.multiplicity; count > 1) {
      const std::complex<double> q = flow * count;
      const std::complex<double> twice = event.double_flow[index] * count;
      harmonic.pairs.sum += std::norm(q) - count;
      harmonic.pairs.count += count * (count - 1);
      if (count > 3) {
        harmonic.quadruples.sum += (std::norm(q) * std::norm(q)) + std::norm(twice) -
                                   (2 * (twice * std::conj(q * q)).real()) -
                                   (4 * (count - 2) * std::norm(q)) + (2 * count * (count - 3));
        harmonic.quadruples.count += count * (count - 1) * (count - 2) * (count - 3);
      }
    }
    harmonic.real.add(flow.real());
    harmonic.imaginary.add(flow.imag());
    harmonic.by_pt.resize(event.flow_by_pt.size());
    for (std::size_t bin = 0; bin < event.flow_by_pt.size(); ++bin) {
      harmonic.by_pt[bin].add(std::abs(event.flow_by_pt[bin][index]));
    }
  }
}

Json EventAverages::summary(bool particles) const {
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
    const double square =
        particles ? harmonic.pairs.sum / harmonic.pairs.count : harmonic.square.mean();
    const double cumulant =
        (2 * square * square) - (particles ? harmonic.quadruples.sum / harmonic.quadruples.count
                                           : harmonic.fourth_power.mean());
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

void PhysicsComparison::Sums::add(const std::vector<Observables>& samples,
                                  const Observables& real) {
  truth.add(real);
  for (const Observables& sample : samples) {
    generated.add(sample);
    for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
      const std::complex<double> overlap = sample.flow[index] * std::conj(real.flow[index]);
      plane_agreement[index].add(overlap.real() / std::abs(overlap));
    }
  }
}

Json PhysicsComparison::Sums::summary(bool particles) const {
  const Json own = generated.summary(particles);
  const Json real = truth.summary(particles);
  Json both = Json::object();
  for (const auto& [name, value] : own.items()) {
    both[name] = {{"generated", value}, {"true", real[name]}};
  }
  for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
    both[fmt::format("psi{}_agreement", kHarmonics[index])] = {
        {"generated", json_number(plane_agreement[index].mean())}, {"true", 1}};
  }
  return both;
}

void PhysicsComparison::add(const at::Tensor& samples, const at::Tensor& truth, std::int64_t label,
                            std::int64_t group) {
  has_particles_ = has_particles_ && at::equal(truth, truth.round());
  const Observables real = observe(truth, cells_);
  std::vector<Observables> generated;
  for (const at::Tensor& sample : samples.unbind()) {
    generated.push_back(observe(sample, cells_));
  }
  OfLabel& sums = labels_[label];
  sums.all.add(generated, real);
  const std::size_t own = blocks_.emplace(group, blocks_.size() % kBlocks).first->second;
  for (std::size_t block = 0; block < kBlocks; ++block) {
    if (block != own) {
      sums.without_block[block].add(generated, real);
    }
  }
}

Json PhysicsComparison::summary() const {
  Json rows = Json::array();
  for (const auto& [label, sums] : labels_) {
    std::vector<Json> left_out;
    for (const Sums& rest : sums.without_block) {
      if (rest.truth.events() > 0 && rest.truth.events() < sums.all.truth.events()) {
        left_out.push_back(rest.summary(has_particles_));
      }
    }
    const Json all = sums.all.summary(has_particles_);
    for (const auto& [name, values] : all.items()) {
      Json row = {{"label", label}, {"observable", name}};
      for (const std::string side : {"generated", "true"}) {
        Json others = Json::array();
        for (const Json& rest : left_out) {
          others.push_back(rest[name][side]);
        }
        // The plane of order n repeats n times in a turn.
        const double period = name.size() == 4 && name.starts_with("psi")
                                  ? 2 * std::numbers::pi / (name[3] - '0')
                                  : HUGE_VAL;
        row[side] = values[side];
        row[side + "_error"] = jackknife_error(values[side], others, period);
      }
      rows.push_back(row);
    }
  }
  return {{"pt_edges", cells_.pt_edges},
          {"self_correlations_removed", has_particles_},
          {"physics", rows}};
}

}  // namespace fovea::diffusion
