#include "fovea/tasks/diffusion/scores/scoring.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log.h"

namespace fovea::diffusion {

Cells cells_of_target(const Grid& grid, const EventShape& shape) {
  if (shape.target_channels != 1) {
    throw InputError("{}: the target has {} channels; a grid describes one spectrum", grid.source,
                     shape.target_channels);
  }
  return lay_out_cells(grid, shape.height, shape.width);
}

Scorer::Scorer(const EventShape& shape, const std::optional<Grid>& grid) {
  if (grid) {
    cells_ = cells_of_target(*grid, shape);
  }
}

void Scorer::add(const at::Tensor& samples, const at::Tensor& truth, std::int64_t label) {
  const at::Tensor drawn = samples.to(at::kDouble);
  const auto norm = truth.to(at::kDouble).norm().item<double>();
  const auto error = (drawn.mean(0) - truth).norm().item<double>();
  const double spread = drawn.size(0) > 1 ? drawn.std(0).norm().item<double>() : kUndefined;
  OfLabel& sums = labels_[label];
  for (Distances* distances : {&all_, &sums.distances}) {
    ++distances->conditions;
    if (norm > 0) {
      // A sample that is not finite must spoil the mean, which would pass over NaN.
      distances->error.add(std::isfinite(error) ? error / norm : HUGE_VAL);
      distances->spread.add(spread / norm);
    }
  }
  zero_truths_ += norm > 0 ? 0 : 1;
  if (cells_) {
    add_physics(sums, drawn, truth, *cells_);
  }
}

void Scorer::add_physics(OfLabel& sums, const at::Tensor& samples, const at::Tensor& truth,
                         const Cells& cells) {
  const Observables real = observe(truth, cells);
  sums.truth.add(real);
  for (const at::Tensor& sample : samples.unbind()) {
    const Observables generated = observe(sample, cells);
    sums.generated.add(generated);
    for (std::size_t index = 0; index < kHarmonics.size(); ++index) {
      const std::complex<double> overlap = generated.flow[index] * std::conj(real.flow[index]);
      sums.plane_agreement[index].add(overlap.real() / std::abs(overlap));
    }
  }
}

Json Scorer::physics_rows() const {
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
  return rows;
}

Json Scorer::result(Metrics earlier) const {
  if (zero_truths_ > 0) {
    log_warning(fmt::format("relative_l2 and spread leave out {} true fields that are all zero",
                            zero_truths_));
  }
  earlier.set("relative_l2", all_.error.mean());
  earlier.set("spread", all_.spread.mean());
  Json all = {{"samples", all_.conditions}, {"metrics", to_json(earlier)}};
  for (const auto& [label, sums] : labels_) {
    all["labels"].push_back({{"label", label},
                             {"samples", sums.distances.conditions},
                             {"relative_l2", json_number(sums.distances.error.mean())},
                             {"spread", json_number(sums.distances.spread.mean())}});
  }
  if (cells_) {
    all["pt_edges"] = cells_->pt_edges;
    all["physics"] = physics_rows();
  }
  return all;
}

}  // namespace fovea::diffusion
