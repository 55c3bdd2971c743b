#include "fovea/tasks/detect/task.h"

#include "fovea/tasks/detect/geometry/merging.h"
#include "fovea/tasks/detect/model/loss.h"

namespace fovea::detect {

Fields DetectionTask::forward(const Batch& batch) {
  const Pass pass(parts_.ensemble, batch["image"]);
  Fields outputs = pass.boxes_at(object_cells(batch.fields));
  outputs.set("hm", pass.heat());
  if (!network().is_training()) {
    outputs.set("found", detection_rows(pass.decode(parts_.decoding), batch.draws));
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
  return {{"found", outputs["found"]}};
}

Metrics DetectionTask::score(const Fields& rows) const {
  return {{"map", mean_ap(class_scores(rows))}};
}

std::vector<Detections> DetectionTask::detections(const Fields& rows) const {
  return merge_views(rows["found"], *parts_.validation, parts_.decoding.nms_iou);
}

std::vector<ClassScore> DetectionTask::class_scores(const Fields& rows) const {
  return score_classes(detections(rows), objects_of(parts_.validation->scenes()),
                       parts_.model.classes.size(), parts_.scoring);
}

Json to_json(const std::vector<ClassScore>& scores, const ClassNames& classes) {
  Json table = Json::object();
  for (std::size_t label = 0; label < classes.size(); ++label) {
    const ClassScore& score = scores[label];
    table[classes[label]] = {{"ap", json_number(score.ap)},
                             {"recall", json_number(score.recall)},
                             {"objects", score.objects},
                             {"detections", score.detections}};
  }
  return table;
}

std::vector<Objects> objects_of(const Scenes& scenes) {
  std::vector<Objects> objects;
  objects.reserve(scenes.size());
  for (const Scene& scene : scenes) {
    objects.push_back(scene.objects);
  }
  return objects;
}

}  // namespace fovea::detect
