#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/workflow/requests.h"

namespace fovea::classify {

class Network;
struct ModelSpec;

/// A trained model, in evaluation mode on its device.
struct Classifier {
  std::shared_ptr<const ModelSpec> spec;
  std::shared_ptr<Network> network;
};

Classifier load_classifier(const ModelFile& file, at::Device device = at::kCPU);

/// The images that `predict` was given, in order: files, folders of them, and tables that list
/// them. Each is decoded once; unreadable ones are an InputError that lists them all, or are left
/// out with `skip_unreadable`.
struct Inputs {
  std::vector<Record> records;
  /// Each record's DICOM header, where it has one.
  std::vector<std::optional<DicomInfo>> headers;
};

/// `remembered` is as for read_catalog().
Inputs find_inputs(const PredictRequest& request, const CatalogOptions& columns = {},
                   const CatalogOptions& remembered = {});

struct RunSettings {
  Machine machine;
  /// View 0 is the plain image. The others are augmented as in training, keyed by `seed`, the
  /// view and the file's name.
  int views = 1;
  std::int64_t seed = 0;
  std::int64_t batch_size = 32;
  bool accept_truncated = false;
  /// Where set, it gives a record's image in place of its file.
  std::function<Image(std::int64_t record)> decoded;
};

/// One model's outputs for a run of records, as float32 on the CPU.
struct Outputs {
  /// [records, views, classes].
  at::Tensor logits;
  /// [records, views, features]: what the last linear layer reads.
  at::Tensor features;
};

/// Refuses models that differ in their classes or their feature columns.
std::vector<Classifier> load_ensemble(const ModelRequest& request);

/// Decodes each file once, and calls `consume` batch by batch, in order, with the index of the
/// batch's first record and the outputs of each model.
void run_classifiers(
    const std::vector<Classifier>& models, const std::vector<Record>& records,
    const RunSettings& settings,
    const std::function<void(std::int64_t first, const std::vector<Outputs>&)>& consume);

/// run_classifiers() for the logits alone: [models, records, views, classes].
at::Tensor all_logits(const std::vector<Classifier>& models, const std::vector<Record>& records,
                      const RunSettings& settings);

/// The mean over models and views of the probabilities: float64 [records, classes].
at::Tensor mean_probabilities(const at::Tensor& logits, bool multi_label);

}  // namespace fovea::classify
