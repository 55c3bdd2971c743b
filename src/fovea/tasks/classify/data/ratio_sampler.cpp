#include "fovea/tasks/classify/data/ratio_sampler.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/error.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {

RatioSampler::RatioSampler(const std::vector<std::string>& ratios,
                           const std::vector<std::string>& classes, const at::Tensor& targets,
                           const std::vector<std::int64_t>& groups) {
  const bool multi_label = targets.dim() == 2;
  std::vector<std::string> names = classes;
  if (multi_label) {
    names.emplace_back("none");
  }
  const std::vector<double> values =
      class_values(names, ratios, std::vector<double>(names.size(), -1), "--ratio");
  at::Tensor uncovered = at::ones({targets.size(0)}, at::kBool);
  for (std::int64_t index = 0; index < std::ssize(names); ++index) {
    if (values[index] >= 0) {
      const at::Tensor covered = !multi_label                  ? targets == index
                                 : index < std::ssize(classes) ? targets.select(1, index) > 0.5
                                                               : (targets < 0.5).all(1);
      add_source(values[index], covered, groups);
      uncovered &= ~covered;
    }
  }
  add_source(1, uncovered, groups);
  if (order(Key()).empty()) {
    throw InputError("--ratio: these ratios leave no sample to train on");
  }
}

void RatioSampler::add_source(double ratio, const at::Tensor& covered,
                              const std::vector<std::int64_t>& groups) {
  const auto is_covered = covered.accessor<bool, 1>();
  std::map<std::int64_t, std::vector<std::int64_t>> units;
  for (std::int64_t row = 0; row < is_covered.size(0); ++row) {
    if (is_covered[row]) {
      units[groups.empty() ? row : groups[row]].push_back(row);
    }
  }
  Source& source = sources_.emplace_back(Source{.ratio = ratio});
  for (auto& [group, rows] : units) {
    source.units.push_back(std::move(rows));
  }
}

std::vector<std::int64_t> RatioSampler::order(Key key) const {
  Random random(key);
  std::vector<std::int64_t> drawn;
  for (const auto& [ratio, units] : sources_) {
    std::vector<std::int64_t> rows = random.permutation(std::ssize(units));
    for (std::int64_t& row : rows) {
      row = units[row][random.integer(0, std::ssize(units[row]))];
    }
    // The margin makes 100 rows at 0.29 give 29, which binary fractions alone would not.
    const auto count = static_cast<std::size_t>(ratio * static_cast<double>(rows.size()) + 1e-7);
    for (std::size_t taken = 0; taken < count; ++taken) {
      drawn.push_back(rows[taken % rows.size()]);
    }
  }
  std::vector<std::int64_t> shuffled = random.permutation(std::ssize(drawn));
  for (std::int64_t& position : shuffled) {
    position = drawn[position];
  }
  return shuffled;
}

}  // namespace fovea::classify
