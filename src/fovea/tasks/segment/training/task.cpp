#include "fovea/tasks/segment/training/task.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/score/intervals.h"
#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/data/scan_files.h"
#include "fovea/tasks/segment/scores/case_score.h"
#include "fovea/tasks/segment/training/loss.h"
#include "fovea/tasks/segment/training/planning.h"

namespace fovea::segment {

namespace {

constexpr std::int64_t kMostRepeats = 16;

/// Objects are scored together, so a case that has many comes up more often.
Indices weighted_cases(const Fit& fit) {
  if (!labels_of(fit.study).are_instances) {
    return fit.training;
  }
  const auto objects = [&](std::int64_t index) {
    return std::max(1.0, static_cast<double>(fit.study[index].as<ScanDetail>().regions.size()));
  };
  std::vector<double> counts;
  std::ranges::transform(fit.training, std::back_inserter(counts), objects);
  const double usual = quantile_of(counts, 0.25);
  Indices cases;
  for (const std::int64_t index : fit.training) {
    cases.insert(cases.end(),
                 std::clamp<std::int64_t>(std::llround(objects(index) / usual), 1, kMostRepeats),
                 index);
  }
  return cases;
}

}  // namespace

SegmentTask::SegmentTask(const std::shared_ptr<const PreparedCases>& cases, const Options& options,
                         const Fit& fit, const Machine& machine, std::int64_t batch_size)
    : study_(fit.study),
      spec_(cases->spec()),
      network_(std::make_shared<Network>(spec_.network)),
      segmenter_(spec_, {{network_, spec_.preparation.intensities}}, machine),
      training_(cases, weighted_cases(fit), options.augment != "none"),
      validation_(cases, watched_cases(spec_, fit, batch_size), false),
      epoch_samples_(options.steps_per_epoch.value() * batch_size),
      has_unlabelled_(spec_.labels.ignored ||
                      std::ranges::any_of(study_.cases, [](const Case& scan) {
                        return no_data_count(scan.facts()) > 0;
                      })) {}

std::vector<std::int64_t> SegmentTask::epoch_order(std::int64_t /*epoch*/, Key key) const {
  return repeated_permutations(key, training_.size(), epoch_samples_);
}

void SegmentTask::prepare_data() {
  training_.prepare();
  validation_.prepare();
}

Fields SegmentTask::forward(const Batch& batch) {
  Fields outputs;
  int head = 0;
  for (at::Tensor& logits : network_->forward(batch["image"])) {
    outputs.set(fmt::format("logits {}", head++), std::move(logits));
  }
  return outputs;
}

std::vector<LossTerm> SegmentTask::loss(const Fields& outputs, const Batch& batch) {
  const std::int64_t classes = 1 + std::ssize(spec_.labels.values);
  std::vector<at::Tensor> logits;
  for (const auto& [name, head] : outputs) {
    logits.push_back(spec_.labels.are_instances ? head.slice(1, 0, classes) : head);
  }
  std::vector<LossTerm> terms = supervised_terms(logits, batch["classes"], has_unlabelled_);
  if (spec_.labels.are_instances) {
    terms.push_back(
        flow_term(outputs["logits 0"].slice(1, classes), batch["flows"], batch["classes"]));
  }
  return terms;
}

Fields SegmentTask::score_rows(const Fields& /*outputs*/, const Batch& batch) {
  const auto index = batch.fields.on_host("case").item<std::int64_t>();
  const CaseScore scored =
      score_case(segmenter_.segment(study_, index)[kMaskField],
                 read_truth(study_, index, spec_.labels), spec_.labels.are_instances);
  // For each class: the voxels that are true, found and both. Then the same for objects.
  at::Tensor counts = at::zeros({1, std::ssize(spec_.labels.values) + 1, 3}, at::kLong);
  const auto put = [&](std::int64_t row, const Overlap& overlap) {
    counts[0][row].copy_(at::tensor({overlap.truth, overlap.found, overlap.both}));
  };
  for (const auto& [value, own] : scored.classes) {
    put(*spec_.labels.position_of(value), own.voxels);
  }
  put(-1, scored.objects);
  return {{"counts", counts}};
}

Metrics SegmentTask::score(const Fields& rows) const {
  const auto counts = rows["counts"].accessor<std::int64_t, 3>();
  std::vector<CaseScore> cases(counts.size(0));
  for (std::int64_t row = 0; row < counts.size(0); ++row) {
    const auto overlap = [&](std::int64_t at) {
      return Overlap{counts[row][at][0], counts[row][at][1], counts[row][at][2]};
    };
    for (std::int64_t position = 0; position + 1 < counts.size(1); ++position) {
      cases[row].classes[position].voxels = overlap(position);
    }
    cases[row].objects = overlap(counts.size(1) - 1);
  }
  const Metrics all =
      pooled_metrics(cases, std::vector<double>(cases.size(), 1), spec_.labels.are_instances);
  return {{goal().metric, all[goal().metric]}};
}

}  // namespace fovea::segment
