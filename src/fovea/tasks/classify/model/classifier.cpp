#include "fovea/tasks/classify/model/classifier.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/run/weights.h"

namespace fovea::classify {
namespace {

std::string view_field(std::size_t model, int view) {
  return fmt::format("image {} {}", model, view);
}

std::string table_field(std::size_t model) { return fmt::format("table {}", model); }

/// Every model's every view of a record, from one decoding.
class ViewDataset : public Dataset {
 public:
  ViewDataset(const std::vector<Classifier>& models, const std::vector<Record>& records,
              const RunSettings& settings)
      : models_(models), records_(records), settings_(settings) {}

  std::int64_t size() const override { return std::ssize(records_); }

  Fields get(const Draw& draw) const override {
    const Record& record = records_[draw.index];
    const Image image = settings_.decoded ? settings_.decoded(draw.index)
                                          : read_image(record.file, {settings_.accept_truncated});
    const Key key = Key(settings_.seed).with("view").with(record.file.filename().string());
    Fields sample;
    for (std::size_t model = 0; model < models_.size(); ++model) {
      const ModelSpec& spec = *models_[model].spec;
      sample.set(table_field(model), spec.table.encode(record));
      for (int view = 0; view < settings_.views; ++view) {
        Random random(key.with(view));
        try {
          sample.set(view_field(model, view),
                     prepare_image(image, spec.images, view > 0 ? &random : nullptr));
        } catch (const InputError& fault) {
          throw InputError("{}: {}", record.file.string(), fault.what());
        }
      }
    }
    return sample;
  }

 private:
  const std::vector<Classifier>& models_;
  const std::vector<Record>& records_;
  const RunSettings& settings_;
};

Fields run_views(Network& network, const Batch& batch, std::size_t model, int views) {
  std::vector<at::Tensor> logits;
  std::vector<at::Tensor> features;
  for (int view = 0; view < views; ++view) {
    const Fields outputs = network.head(network.feature_map(batch[view_field(model, view)]),
                                        {{"table", batch[table_field(model)]}});
    logits.push_back(outputs["logits"]);
    features.push_back(outputs["features"]);
  }
  return {{"logits", at::stack(logits, 1)}, {"features", at::stack(features, 1)}};
}

}  // namespace

Classifier load_classifier(const ModelFile& file, at::Device device) {
  const auto spec = std::make_shared<const ModelSpec>(to_model_spec(file.info, file.path));
  const auto network = std::make_shared<Network>(spec->architecture);
  load_strict(*network, file.weights, file.path.string());
  network->to(device);
  network->eval();
  return {spec, network};
}

std::vector<Classifier> load_ensemble(const ModelRequest& request) {
  std::vector<Classifier> models;
  for (const ModelFile& file : request.models) {
    models.push_back(load_classifier(file, request.machine.device));
    const ModelSpec& spec = *models.back().spec;
    const ModelSpec& first = *models.front().spec;
    if (spec.classes != first.classes ||
        spec.architecture.multi_label != first.architecture.multi_label) {
      throw InputError("{}: has the {} {}, unlike {}", file.path.string(),
                       spec.architecture.multi_label ? "labels" : "classes",
                       join_first(spec.classes, 12), request.models.front().path.string());
    }
    if (!spec.table.columns.empty() && spec.table.names() != first.table.names()) {
      throw InputError("{}: reads the columns {}, unlike the first model, {}", file.path.string(),
                       join(spec.table.names(), ", "), request.models.front().path.string());
    }
  }
  return models;
}

void run_classifiers(
    const std::vector<Classifier>& models, const std::vector<Record>& records,
    const RunSettings& settings,
    const std::function<void(std::int64_t first, const std::vector<Outputs>&)>& consume) {
  std::vector<Predictor> predictors;
  for (std::size_t model = 0; model < models.size(); ++model) {
    require_no_errors(encoding_faults(models[model].spec->table, records));
    predictors.emplace_back([&, model](const Batch& batch) {
      return run_views(*models[model].network, batch, model, settings.views);
    });
  }
  predict_batches(predictors, ViewDataset(models, records, settings), settings.machine,
                  settings.batch_size, [&](const Batch& batch, const std::vector<Fields>& results) {
                    std::vector<Outputs> outputs;
                    outputs.reserve(results.size());
                    for (const Fields& result : results) {
                      outputs.push_back({result["logits"], result["features"]});
                    }
                    consume(batch.draws.front().index, outputs);
                  });
}

at::Tensor all_logits(const std::vector<Classifier>& models, const std::vector<Record>& records,
                      const RunSettings& settings) {
  at::Tensor logits = at::empty({std::ssize(models), std::ssize(records), settings.views,
                                 models.front().spec->architecture.classes});
  run_classifiers(models, records, settings,
                  [&](std::int64_t first, const std::vector<Outputs>& outputs) {
                    for (std::int64_t model = 0; model < std::ssize(outputs); ++model) {
                      const at::Tensor& part = outputs[model].logits;
                      logits[model].narrow(0, first, part.size(0)).copy_(part);
                    }
                  });
  return logits;
}

at::Tensor mean_probabilities(const at::Tensor& logits, bool multi_label) {
  return probabilities_of(logits, multi_label).mean(at::IntArrayRef{0, 2});
}

}  // namespace fovea::classify
