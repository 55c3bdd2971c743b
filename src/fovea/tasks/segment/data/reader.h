#pragma once

#include <optional>

#include "fovea/data/study/study.h"
#include "fovea/tasks/segment/data/label_set.h"
#include "fovea/tasks/segment/model/model_spec.h"
#include "fovea/tasks/segment/options.h"

namespace fovea::segment {

class ScanReader : public Reader {
 public:
  /// `model` is the one that will see the scans, in `eval` and `predict`. In `score`,
  /// `predicted_classes` are the values and names that came with the predictions.
  ScanReader(const Options& options, const Job& job, std::optional<ModelSpec> model,
             LabelSet predicted_classes = {});

  Listing list(const Path& data, bool is_validation) override;
  Listing list_inputs(const std::vector<Path>& inputs) override;
  ReaderTraits traits() const override;
  Image decode(const Case& listed, const std::string& role,
               const ImageReadOptions& options) const override;
  void read_labels(Study& study) override;

  const LabelSet& labels() const { return labels_; }
  const std::optional<DatasetJson>& dataset_json() const { return dataset_json_; }

 private:
  Options options_;
  Command command_;
  bool are_classes_certain_;
  std::optional<ModelSpec> model_;
  std::optional<DatasetJson> dataset_json_;
  LabelSet labels_;
  bool has_masks_alone_ = false;
};

inline const LabelSet& labels_of(const Study& study) { return study.reader<ScanReader>().labels(); }

}  // namespace fovea::segment
