#pragma once

#include <memory>

#include "fovea/tasks/detect/options.h"
#include "fovea/tasks/detect/view_dataset.h"

namespace fovea::detect {

/// `fovea predict`.
Json predict_boxes(const PredictRequest& request, const Options& options, const OptionSet& set);

/// The scenes as a finished model looks at them. It warns of those that are shrunk out of sight.
std::shared_ptr<ViewDataset> views_to_predict(const Scenes& scenes, const ModelSettings& model,
                                              const DataOptions& data);
std::int64_t batch_size_for(const ModelRequest& request);

/// Each scene's boxes, merged over its views.
std::vector<Detections> detect_in_views(const Ensemble& ensemble, const ViewDataset& data,
                                        const ModelRequest& request,
                                        const DecodeSettings& decoding);

}  // namespace fovea::detect
