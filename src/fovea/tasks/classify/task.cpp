#include "fovea/tasks/classify/task.h"

#include <ATen/ATen.h>

#include "fovea/base/files/checksum.h"
#include "fovea/base/text.h"

namespace fovea::classify {

StudyDataset::StudyDataset(const Study& study, std::vector<std::int64_t> indices,
                           const ModelSpec& spec, const PoolSampler* pool)
    : study_(study),
      indices_(std::move(indices)),
      spec_(spec),
      pool_(pool),
      cache_slot_(study.images->new_slot()) {}

Fields StudyDataset::get(const Draw& draw) const {
  const std::int64_t index = indices_[draw.index];
  const Record& record = study_.record(index);
  Random random(draw.key.with("augment"));
  Fields sample = {{"image", draw.training && spec_.images.augment != "none"
                                 ? study_.images->augmented_input(index, spec_.images, random)
                                 : study_.images->plain_input(index, spec_.images, cache_slot_)},
                   {"target", study_.targets[index]},
                   {kWeightField, at::scalar_tensor(record.weight)}};
  if (pool_ != nullptr && draw.training) {
    sample.set("table", pool_->sample(sample["target"].item<std::int64_t>(), draw));
  } else if (spec_.architecture.table_inputs > 0) {
    sample.set("table", spec_.table.encode(record));
  }
  return sample;
}

ClassifyTask::ClassifyTask(const Study& study, const FitPlan& plan)
    : study_(study),
      plan_(plan),
      network_(std::make_shared<Network>(plan.spec.architecture)),
      objective_(objective_of(plan.spec)),
      training_(study, plan.training, plan.spec, plan.pool ? &*plan.pool : nullptr),
      validation_(study, plan.validation, plan.spec) {}

std::vector<LossTerm> ClassifyTask::loss(const Fields& outputs, const Batch& batch) {
  objective_.class_weights = objective_.class_weights.to(outputs["logits"].device());
  return {{"loss", objective_.sum(outputs["logits"], batch.fields)}};
}

double ClassifyTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return Objective::count(batch.fields);
}

Fields ClassifyTask::running_totals(const Fields& outputs, const Batch& batch) {
  if (plan_.spec.architecture.multi_label) {
    return {};
  }
  return {{"accuracy", 100 * (outputs["logits"].argmax(1) == batch["target"]).sum()}};
}

const Dataset* ClassifyTask::validation_data() const {
  return validation_.size() > 0 ? &validation_ : nullptr;
}

Fields ClassifyTask::score_rows(const Fields& outputs, const Batch& batch) {
  return {{"logits", outputs["logits"]}, {"target", batch["target"]}};
}

Metrics ClassifyTask::score(const Fields& rows) const {
  return classification_metrics(scored_rows(rows), plan_.spec.rules());
}

Goal ClassifyTask::goal() const {
  return plan_.spec.architecture.multi_label ? Goal{"log_loss", false} : Goal{"auc", true};
}

std::vector<std::int64_t> ClassifyTask::epoch_order(std::int64_t epoch, Key key) const {
  return plan_.sampler ? plan_.sampler->order(key) : Task::epoch_order(epoch, key);
}

void ClassifyTask::prepare_batch(Batch& batch) {
  if (plan_.mixup > 0) {
    mix_up(batch, plan_.mixup);
  }
}

std::vector<std::int64_t> ClassifyTask::companion_rows(const std::vector<Draw>& batch,
                                                       const std::vector<std::int64_t>& own) const {
  if (plan_.mixup == 0) {
    return {};
  }
  const std::vector<std::int64_t> partners =
      mixup_partners(batch.front().batch_key, std::ssize(batch));
  std::vector<std::int64_t> rows(own.size());
  std::ranges::transform(own, rows.begin(), [&](std::int64_t row) { return partners[row]; });
  return rows;
}

std::map<std::string, std::uint64_t> ClassifyTask::fingerprint() const {
  std::map<std::string, std::uint64_t> checksums;
  for (const std::vector<std::int64_t>* indices : {&plan_.training, &plan_.validation}) {
    for (const std::int64_t index : *indices) {
      const Record& record = study_.record(index);
      const std::string row = fmt::format("{}\n{}\n{}\n{}\n{}", join(record.labels, "\t"),
                                          join(record.unknown_labels, "\t"), record.all_unknown,
                                          join(record.features, "\t"), record.weight);
      checksums[record.name] += checksum(row, study_.images->facts(index).checksum);
      // One entry, as a single new file can move many others to the other side.
      checksums["the split"] += indices == &plan_.training ? checksum(record.name) : 0;
    }
  }
  if (plan_.pool) {
    checksums["the pool"] = plan_.pool_checksum;
  }
  return checksums;
}

Objective objective_of(const ModelSpec& spec) {
  return {at::tensor(spec.rules().weights, at::kFloat), spec.focus};
}

Scored scored_rows(const Fields& rows) {
  return {probabilities_of(rows["logits"], rows["target"].dim() == 2), rows["target"]};
}

}  // namespace fovea::classify
