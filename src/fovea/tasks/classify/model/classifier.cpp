#include "fovea/tasks/classify/model/classifier.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/data/channels.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/run/weights.h"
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
      for (int view = 0; view < settings_.views && !models_[model].twin; ++view) {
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

std::string output_field(const char* name, std::size_t model) {
  return fmt::format("{} {}", name, model);
}

/// Appends one view's along the second axis.
void add_outputs(Fields& outputs, Network& network, const at::Tensor& map, const Batch& batch,
                 std::size_t model) {
  const at::Tensor& table = batch[table_field(model)];
  const Fields own = network.head(map, {{"table", table}});
  const at::Tensor of_image = network.architecture().table_inputs > 0
                                  ? network.head(map, {{"table", at::zeros_like(table)}})["logits"]
                                  : own["logits"];
  for (const auto& [name, values] : {std::pair("logits", own["logits"]),
                                     {"of image", of_image},
                                     {"features", own["features"]}}) {
    const std::string field = output_field(name, model);
    outputs.set(field, outputs.has(field) ? at::cat({outputs[field], values.unsqueeze(1)}, 1)
                                          : values.unsqueeze(1));
  }
}

Fields run_views(const std::vector<Classifier>& models, int views, const Batch& batch) {
  Fields outputs;
  for (std::size_t first = 0; first < models.size(); ++first) {
    for (int view = 0; view < views && !models[first].twin; ++view) {
      const at::Tensor map = models[first].network->feature_map(batch[view_field(first, view)]);
      for (std::size_t model = first; model < models.size(); ++model) {
        if (models[model].twin.value_or(model) == first) {
          add_outputs(outputs, *models[model].network, map, batch, model);
        }
      }
    }
  }
  return outputs;
}

bool gives_same_maps(const Classifier& one, const Classifier& other) {
  if (one.spec->images != other.spec->images || one.spec->images.window == "learned" ||
      one.spec->architecture.backbone != other.spec->architecture.backbone ||
      one.spec->architecture.backbone_options.small_stem !=
          other.spec->architecture.backbone_options.small_stem) {
    return false;
  }
  return std::ranges::equal(
      state_of(one.network->backbone()), state_of(other.network->backbone()),
      [](const auto& own, const auto& theirs) { return own.second.equal(theirs.second); });
}

Findings lost_operating_point(const ModelSpec& spec) {
  if (!spec.needs_operating_point || !spec.point.method.empty()) {
    return {};
  }
  return {{FindingKind::unsuited, Severity::warning,
           "these weights have no calibration and no chosen threshold, as those were fitted to the "
           "run's own model, best.safetensors"}};
}

Findings missing_columns(const ModelSpec& spec, const Study& study, const Indices& indices) {
  const auto lacks_them = [&](std::int64_t index) {
    return record_of(study[index]).features.empty();
  };
  const auto first = std::ranges::find_if(indices, lacks_them);
  if (spec.table.inputs() == 0 || first == indices.end()) {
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

Fields mean_of_common_fields(const std::vector<Fields>& answers) {
  Fields means;
  for (const auto& [name, first] : answers.front()) {
    std::vector<at::Tensor> each;
    for (const Fields& answer : answers) {
      if (answer.has(name)) {
        each.push_back(answer[name]);
      }
    }
    if (each.size() == answers.size()) {
      means.set(name, at::stack(each).mean(0));
    }
  }
  return means;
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
  const ViewDataset data(models, study, indices, settings);
  std::vector<Outputs> means(models.size());
  const auto take_batch = [&](const Batch& batch, const std::vector<Fields>& results) {
    for (std::int64_t row = 0; row < batch.size(); ++row) {
      const auto [item, frame] = data.rows()[batch.draws[row].index];
      const std::int64_t frames = data.rows().frames(item);
      for (std::size_t model = 0; model < models.size(); ++model) {
        const Link link = models[model].spec->link();
        const Outputs share{
            values_of_logits(results[0][output_field("logits", model)][row], link) / frames,
            values_of_logits(results[0][output_field("of image", model)][row], link) / frames,
            results[0][output_field("features", model)][row] / frames};
        Outputs& mean = means[model];
        mean = frame == 0 ? share
                          : Outputs{mean.values + share.values, mean.of_image + share.of_image,
                                    mean.features + share.features};
      }
      if (frame + 1 == frames) {
        consume(indices[item], means);
      }
    }
  };
  predict_batches({[&](const Batch& batch) { return run_views(models, settings.views, batch); }},
                  data, settings.machine, settings.batch_size, take_batch);
}

Findings input_findings(const ModelSpec& spec, const Study& study, const Indices& indices) {
  Findings findings =
      channel_findings(study, indices, spec.images.reads_hounsfield() ? 1 : spec.images.channels);
  append(findings, encoding_faults(spec.table, study.cases, indices));
  append(findings, missing_columns(spec, study, indices));
  append(findings, unused_frames(spec, study, indices));
  append(findings, missing_cell_findings(spec.table, study.cases, indices));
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
    Classifier& member = members_.emplace_back(load_classifier(file, settings.machine.device));
    for (std::size_t earlier = 0; earlier + 1 < members_.size() && !member.twin; ++earlier) {
      member.twin =
          gives_same_maps(members_[earlier], member) ? std::optional(earlier) : std::nullopt;
    }
    const ModelSpec& own = *member.spec;
    if (own.link() != spec().link()) {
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
    Findings own = input_findings(*member.spec, study, indices);
    append(own, lost_operating_point(*member.spec));
    std::ranges::copy_if(own, std::back_inserter(findings), [&](const Finding& finding) {
      return said.insert(finding.message).second;
    });
  }
  return findings;
}

void ClassifierEnsemble::predict(const Study& study, const Indices& indices, Purpose /*purpose*/,
                                 const PredictionSink& sink) const {
  run_classifiers(
      members_, study, indices, settings_,
      [&](std::int64_t index, const std::vector<Outputs>& outputs) {
        std::vector<Fields> answers;
        answers.reserve(outputs.size());
        for (std::size_t model = 0; model < outputs.size(); ++model) {
          answers.push_back(answer_of(*members_[model].spec, outputs[model], study[index]));
        }
        Fields predicted = mean_of_common_fields(answers);
        predicted.set(kFeatures, outputs.front().features);
        sink(index, predicted);
      });
}

ClassifierEnsemble ClassifierEnsemble::with_views(int views, std::int64_t seed) const {
  ClassifierEnsemble other = *this;
  other.settings_.views = views;
  other.settings_.seed = seed;
  return other;
}

}  // namespace fovea::classify
