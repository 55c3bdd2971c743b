#include "fovea/tasks/classify/model/classifier.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/data/channels.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/train/evaluate.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::classify {
namespace {

std::string view_field(std::size_t model, int view) {
  return fmt::format("image {} {}", model, view);
}
std::string table_field(std::size_t model) { return fmt::format("table {}", model); }

/// For each frame, every model's every view.
class ViewDataset : public Dataset {
 public:
  ViewDataset(const std::vector<Classifier>& models, const Study& study, const Indices& indices,
              const RunSettings& settings)
      : models_(models),
        study_(study),
        indices_(indices),
        settings_(settings),
        rows_(used_frames(), [this](std::int64_t item) { return study_.image(indices_[item]); }) {}

  std::int64_t size() const override { return rows_.size(); }
  const FrameRows& rows() const { return rows_; }

  Fields get(const Draw& draw) const override {
    const auto [item, frame] = rows_[draw.index];
    const Case& listed = study_[indices_[item]];
    const Image image = rows_.image(item);
    const Key key = Key(settings_.seed).with("view").with(listed.file().filename().string());
    Fields sample;
    for (std::size_t model = 0; model < models_.size(); ++model) {
      const ModelSpec& spec = *models_[model].spec;
      const Image shown = frame_of(image, frame % spec.images.used_frames(image.frames()));
      sample.set(table_field(model), spec.table.encode(listed));
      for (int view = 0; view < settings_.views; ++view) {
        Random random(key.with(view));
        sample.set(view_field(model, view),
                   prepare_image(shown, spec.images, view > 0 ? &random : nullptr));
      }
    }
    return sample;
  }

 private:
  std::vector<std::int64_t> used_frames() const {
    std::vector<std::int64_t> frames(indices_.size(), 1);
    for (const Classifier& model : models_) {
      for (std::size_t item = 0; item < frames.size(); ++item) {
        frames[item] = std::max(
            frames[item], model.spec->images.used_frames(study_[indices_[item]].facts().frames));
      }
    }
    return frames;
  }

  const std::vector<Classifier>& models_;
  const Study& study_;
  const Indices& indices_;
  const RunSettings& settings_;
  FrameRows rows_;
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

Findings missing_columns(const ModelSpec& spec, const Study& study, const Indices& indices) {
  const auto lacks_them = [&](std::int64_t index) {
    return record_of(study[index]).features.empty();
  };
  const auto first = std::ranges::find_if(indices, lacks_them);
  if (spec.architecture.table_inputs == 0 || first == indices.end()) {
    return {};
  }
  const std::string cause =
      fmt::format("{}: the model reads the columns {} beside the image, which {} of {} images lack",
                  origin_of(study[*first]), join_first(spec.table.names(), 8),
                  std::ranges::count_if(indices, lacks_them), indices.size());
  if (spec.learnt_from_pool) {
    return {{FindingKind::unsuited,
             Severity::warning,
             cause + "; it gets zeros, so these results are image-only",
             {}}};
  }
  return {{FindingKind::unsuited,
           Severity::error,
           cause +
               "; give a table that lists the images with those columns, in which an empty cell "
               "means missing. --feature-column names them where their headers differ",
           {}}};
}

Findings unused_frames(const ModelSpec& spec, const Study& study, const Indices& indices) {
  const auto clips = std::ranges::count_if(indices, [&](std::int64_t index) {
    const std::int64_t frames = study[index].facts().frames;
    return spec.images.used_frames(frames) < frames;
  });
  if (clips == 0) {
    return {};
  }
  return {
      {FindingKind::left_out,
       Severity::warning,
       fmt::format("{} files have several frames, but this model reads only the first; one trained "
                   "with --frames all reads them all",
                   clips),
       {}}};
}

}  // namespace

Classifier load_classifier(const ModelFile& file, at::Device device) {
  const auto spec = std::make_shared<const ModelSpec>(to_model_spec(file.info, file.path));
  return {spec, trained_network<Network>(file.weights, file.path, device, spec->architecture)};
}

void declare_views_option(OptionSet& options, int& views) {
  options
      .add("views", views,
           "Test-time augmentation: average over the plain image and augmented ones, this many in "
           "all")
      .range(1, 64);
}

void run_classifiers(
    const std::vector<Classifier>& models, const Study& study, const Indices& indices,
    const RunSettings& settings,
    const std::function<void(std::int64_t index, const std::vector<Outputs>&)>& consume) {
  std::vector<Predictor> predictors;
  predictors.reserve(models.size());
  for (std::size_t model = 0; model < models.size(); ++model) {
    predictors.emplace_back([&, model](const Batch& batch) {
      return run_views(*models[model].network, batch, model, settings.views);
    });
  }
  const ViewDataset data(models, study, indices, settings);
  std::vector<Outputs> means(models.size());
  const auto take_batch = [&](const Batch& batch, const std::vector<Fields>& results) {
    for (std::int64_t row = 0; row < batch.size(); ++row) {
      const auto [item, frame] = data.rows()[batch.draws[row].index];
      const std::int64_t frames = data.rows().frames(item);
      for (std::size_t model = 0; model < models.size(); ++model) {
        const Outputs share{probabilities_of(results[model]["logits"][row],
                                             models[model].spec->architecture.multi_label) /
                                frames,
                            results[model]["features"][row] / frames};
        Outputs& mean = means[model];
        mean = frame == 0 ? share
                          : Outputs{mean.probabilities + share.probabilities,
                                    mean.features + share.features};
      }
      if (frame + 1 == frames) {
        consume(indices[item], means);
      }
    }
  };
  predict_batches(predictors, data, settings.machine, settings.batch_size, take_batch);
}

Findings input_findings(const ModelSpec& spec, const Study& study, const Indices& indices) {
  Findings findings =
      channel_findings(study, indices, spec.images.reads_hounsfield() ? 1 : spec.images.channels);
  append(findings, encoding_faults(spec.table, study.cases, indices));
  append(findings, missing_columns(spec, study, indices));
  append(findings, unused_frames(spec, study, indices));
  return findings;
}

void note_table_inputs(Json& result, const ModelSpec& spec, const Case& first) {
  if (!spec.table.columns.empty()) {
    result["inputs"] = record_of(first).features.empty() ? "image-only" : "image and table";
  }
}

ClassifierEnsemble::ClassifierEnsemble(const std::vector<ModelFile>& files,
                                       const RunSettings& settings)
    : settings_(settings) {
  for (const ModelFile& file : files) {
    const ModelSpec& own =
        *members_.emplace_back(load_classifier(file, settings.machine.device)).spec;
    if (own.architecture.multi_label != spec().architecture.multi_label) {
      throw InputError("{}: has the {} {}, unlike {}", file.path.string(),
                       own.architecture.multi_label ? "labels" : "classes",
                       join_first(own.classes, 12), files.front().path.string());
    }
    if (!own.table.columns.empty() && own.table.names() != spec().table.names()) {
      throw InputError("{}: reads the columns {}, unlike the first model, {}", file.path.string(),
                       join(own.table.names(), ", "), files.front().path.string());
    }
  }
}

Findings ClassifierEnsemble::check(const Study& study, const Indices& indices) const {
  Findings findings;
  std::set<std::string> said;
  for (const Classifier& member : members_) {
    std::ranges::copy_if(
        input_findings(*member.spec, study, indices), std::back_inserter(findings),
        [&](const Finding& finding) { return said.insert(finding.message).second; });
  }
  return findings;
}

void ClassifierEnsemble::predict(const Study& study, const Indices& indices, Purpose /*purpose*/,
                                 const PredictionSink& sink) const {
  run_classifiers(members_, study, indices, settings_,
                  [&](std::int64_t index, const std::vector<Outputs>& outputs) {
                    std::vector<at::Tensor> views(outputs.size());
                    std::ranges::transform(outputs, views.begin(), &Outputs::probabilities);
                    sink(index, {{kProbabilities, at::cat(views).mean(0)},
                                 {kFeatures, outputs.front().features}});
                  });
}

ClassifierEnsemble ClassifierEnsemble::with_views(int views, std::int64_t seed) const {
  ClassifierEnsemble other = *this;
  other.settings_.views = views;
  other.settings_.seed = seed;
  return other;
}

}  // namespace fovea::classify
