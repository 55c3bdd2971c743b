#include "fovea/train/parallel/shared_pass.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace fovea {

SharedPass::SharedPass(Task& task, const Machine& machine, bool shares_statistics,
                       ProcessGroup& group)
    : task_(task),
      machine_(machine),
      shares_statistics_(shares_statistics),
      group_(group),
      reducer_(task.network().parameters(), group) {}

PassFigures SharedPass::run(const Batch& loaded, const PassOptions& options) {
  PassFigures figures;
  const std::vector<OwnMicroBatch> micro_batches = own_micro_batches(loaded, options.micro_batches);
  for (const OwnMicroBatch& micro_batch : micro_batches) {
    std::optional<nn::SharedStatistics> statistics;
    if (shares_statistics_) {
      statistics.emplace(micro_batch.part);
    }
    const ForwardPass pass = forward_micro_batch(task_, micro_batch.batch, machine_, options);
    statistics.reset();

    // Denominators and the use of parameters are known on the host, and travel together.
    const bool is_first = &micro_batch == &micro_batches.front();
    const bool is_last = &micro_batch == &micro_batches.back();
    std::vector<double> counts = is_last ? reducer_.find_uses(pass.terms) : std::vector<double>();
    const std::size_t uses = counts.size();
    if (is_first) {
      std::ranges::copy(own_denominators(pass.terms, micro_batches), std::back_inserter(counts));
    }
    sum_on_host(counts);
    for (std::size_t term = 0; uses + term < counts.size(); ++term) {
      denominators_[pass.terms[term].name] = counts[uses + term];
    }

    const double weight = micro_batch.part.is_stand_in ? 0 : 1;
    const at::Tensor loss = total_loss(pass.terms, options) * weight;
    if (is_last) {
      reducer_.backward(loss, std::span(counts).first(uses));
    } else if (loss.requires_grad()) {
      loss.backward();
    }
    add_figures(figures, task_, pass, micro_batch.batch, weight);
  }
  sum_figures(figures);
  return figures;
}

std::vector<double> SharedPass::own_denominators(
    const std::vector<LossTerm>& terms, const std::vector<OwnMicroBatch>& micro_batches) const {
  std::vector<double> sums(terms.size());
  for (std::size_t term = 0; term < terms.size(); ++term) {
    for (const auto& [batch, part] : micro_batches) {
      sums[term] += part.is_stand_in ? 0 : task_.denominator(terms[term].name, batch);
    }
  }
  return sums;
}

void SharedPass::sum_on_host(std::vector<double>& values) {
  if (!values.empty()) {
    const at::Tensor sums = at::tensor(values, at::kDouble);
    group_.sum(sums);
    std::copy_n(sums.const_data_ptr<double>(), values.size(), values.begin());
  }
}

void SharedPass::sum_figures(PassFigures& figures) {
  auto place = figures.running_totals.begin();
  for (const auto& [name, sum] : std::exchange(figures.running_sums, {})) {
    const at::Tensor value = at::full({}, sum, at::device(machine_.device).dtype(at::kDouble));
    place = figures.running_totals.insert(place, {name, value}) + 1;
  }
  std::vector<at::Tensor*> places;
  std::vector<at::Tensor> values;
  for (auto* list : {&figures.terms, &figures.running_totals}) {
    for (PassFigures::Figure& figure : *list) {
      places.push_back(&figure.value);
      values.push_back(figure.value.to(machine_.device));
    }
  }
  const at::Tensor sums = at::stack(values);
  group_.sum(sums);
  for (std::int64_t index = 0; index < std::ssize(places); ++index) {
    *places[index] = sums[index];
  }
}

}  // namespace fovea
