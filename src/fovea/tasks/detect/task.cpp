#include "fovea/tasks/detect/task.h"

#include "fovea/tasks/detect/model/loss.h"
#include "fovea/tasks/detect/model/merging.h"
#include "fovea/tasks/detect/scores/scorer.h"

namespace fovea::detect {

Fields DetectionTask::forward(const Batch& batch) {
  const Pass pass({parts_.network}, batch["image"]);
  Fields outputs = pass.boxes_at(object_cells(batch.fields));
  outputs.set("hm", pass.heat());
  if (!network().is_training()) {
    for (const auto& [name, values] : pass.decode(parts_.decoding)) {
      outputs.set(name, values);
    }
  }
  return outputs;
}

std::vector<LossTerm> DetectionTask::loss(const Fields& outputs, const Batch& batch) {
  return loss_terms(outputs, batch.fields);
}

double DetectionTask::denominator(const std::string& term, const Batch& batch) const {
  return loss_denominator(term, batch.fields);
}

Fields DetectionTask::running_totals(const Fields& /*outputs*/, const Batch& batch) {
  return {{"dropped_boxes", batch["dropped"].sum()}};
}

Fields DetectionTask::score_rows(const Fields& outputs, const Batch& /*batch*/) {
  return {{"boxes", outputs["boxes"]},
          {"counts", outputs["counts"]},
          {"over_limit", outputs["over_limit"]}};
}

Metrics DetectionTask::score(const Fields& rows) const {
  const Study& study = parts_.validation->study();
  BoxScorer scorer(study, parts_.scoring);
  ViewMerger(*parts_.validation, parts_.decoding.nms_iou, std::bind_front(&BoxScorer::add, &scorer))
      .add(rows);
  scorer.finish();
  return {{"map", scorer.metrics(std::vector<double>(scorer.rows().size(), 1))["map"]}};
}

}  // namespace fovea::detect
