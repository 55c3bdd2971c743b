// fovea.load(): Fovea::predict for tensors [slices, height, width, channels].
#include <torch/custom_class.h>
#include <torch/library.h>

#include "fovea/base/text/text.h"
#include "fovea/predict/conversion.h"
#include "fovea/predict/models.h"

namespace fovea::python {
namespace {

using predict::Pixels;
using Predicted = std::tuple<std::string, std::vector<at::Tensor>>;

/// A call's keywords. It refuses those that nobody has asked for.
class Keywords {
 public:
  explicit Keywords(const std::string& text) : given_(Json::parse(text)) {}

  template <typename Value>
  void read(const std::string& name, std::optional<Value>& field) {
    known_.push_back(name);
    if (!given_.contains(name)) {
      return;
    }
    const Json& given = given_[name];
    try {
      field = given.get<Value>();
    } catch (const Json::exception&) {
      field.reset();
    }
    // The way back shows a number that was cut to fit.
    TORCH_CHECK_TYPE(field && (!std::is_integral_v<Value> || Json(*field) == given), name, ": ",
                     given.dump(), " is of the wrong type");
  }

  void require_all_known() const {
    for (const auto& item : given_.items()) {
      TORCH_CHECK_TYPE(std::ranges::count(known_, item.key()) > 0, "unknown keyword '", item.key(),
                       "'; this model takes ", join(known_, ", "));
    }
  }

 private:
  Json given_;
  std::vector<std::string> known_;
};

predict::Volume volume_of(const at::Tensor& array, Keywords& keywords) {
  std::optional<bool> has_alpha;
  std::optional<std::string> name;
  Pixels like;
  keywords.read("full_scale", like.full_scale);
  keywords.read("has_alpha", has_alpha);
  keywords.read("name", name);
  // As in a PNG file.
  like.has_alpha = has_alpha.value_or(array.scalar_type() == at::kByte && array.size(3) == 4);
  like.name = name.value_or("array");
  predict::Volume volume;
  for (std::int64_t slice = 0; slice < array.size(0); ++slice) {
    volume.slices.push_back(predict::to_pixels(array[slice], like));
  }
  return volume;
}

at::Tensor stacked_pixels(const std::vector<Pixels>& frames) {
  return predict::to_image(predict::Volume{frames}).pixels;
}

predict::ViewOptions view_options(Keywords& keywords) {
  predict::ViewOptions options;
  keywords.read("views", options.views);
  keywords.read("seed", options.seed);
  keywords.require_all_known();
  return options;
}

Predicted classified(const std::vector<predict::Classification>& results) {
  Json all = Json::array();
  for (const auto& [prediction, probabilities, number] : results) {
    all.push_back({{"prediction", prediction},
                   {"probabilities", probabilities},
                   {"number", number ? Json(*number) : Json()}});
  }
  return {json_text(all), {}};
}

Predicted predict_with(const predict::Classifier& model, const predict::Volume& input,
                       Keywords& keywords) {
  std::optional<predict::Columns> columns;
  keywords.read("columns", columns);
  return classified({model.predict(input.slices.front(), columns.value_or(predict::Columns()),
                                   view_options(keywords))});
}

Predicted predict_with(const predict::SeriesClassifier& model, const predict::Volume& input,
                       Keywords& keywords) {
  return classified(model.predict(input.slices, view_options(keywords)));
}

Predicted predict_with(const predict::Segmenter& model, predict::Volume input, Keywords& keywords) {
  predict::SegmentOptions options;
  std::optional<std::array<std::array<double, 3>, 3>> anatomical_steps;
  keywords.read("views", options.views);
  keywords.read("probabilities", options.probabilities);
  keywords.read("steps", input.steps);
  keywords.read("anatomical_steps", anatomical_steps);
  keywords.require_all_known();
  input.is_anatomical = anatomical_steps.has_value();
  input.steps = anatomical_steps ? anatomical_steps : input.steps;
  const predict::Segmentation result = model.predict(input, options);
  const std::array<std::int64_t, 3> sizes = {std::ssize(input.slices), input.slices[0].height,
                                             input.slices[0].width};
  return {"null",
          {result.probabilities.empty()
               ? at::tensor(result.labels).view(sizes).unsqueeze(3)
               : at::tensor(result.probabilities).view({sizes[0], sizes[1], sizes[2], -1})}};
}

Predicted predict_with(const predict::Enlarger& model, const predict::Volume& input,
                       Keywords& keywords) {
  predict::EnlargeOptions options;
  keywords.read("scale", options.scale);
  keywords.read("range", options.range);
  keywords.read("self_ensemble", options.self_ensemble);
  keywords.read("tile_size", options.tile_size);
  keywords.require_all_known();
  return {"null", {stacked_pixels({model.predict(input.slices.front(), options)})}};
}

Predicted predict_with(const predict::Denoiser& model, const predict::Volume& input,
                       Keywords& keywords) {
  predict::DenoiseOptions options;
  keywords.read("views", options.views);
  keywords.require_all_known();
  return {"null", {stacked_pixels(model.predict(input, options).slices)}};
}

Predicted predict_with(const predict::Detector& model, const predict::Volume& input,
                       Keywords& keywords) {
  predict::DetectOptions options;
  keywords.read("threshold", options.threshold);
  keywords.read("nms_iou", options.nms_iou);
  keywords.read("max_boxes", options.max_boxes);
  keywords.read("tile_size", options.tile_size);
  keywords.read("overlap", options.overlap);
  keywords.require_all_known();
  Json boxes = Json::array();
  for (const auto& [label, score, corners] : model.predict(input.slices.front(), options)) {
    boxes.push_back({{"label", label}, {"score", score}, {"corners", corners}});
  }
  return {json_text(boxes), {}};
}

Predicted predict_with(const predict::Emulator& model, const predict::Volume& input,
                       Keywords& keywords) {
  predict::SampleOptions options;
  keywords.read("label", options.label);
  keywords.read("samples", options.samples);
  keywords.read("seed", options.seed);
  keywords.read("sampler", options.sampler);
  keywords.read("sample_steps", options.sample_steps);
  keywords.read("eta", options.eta);
  keywords.read("crop", options.crop);
  keywords.require_all_known();
  return {"null", {stacked_pixels(model.predict(input.slices.front(), options))}};
}

struct LoadedModel : torch::CustomClassHolder {
  /// The `task`, and the `classes`.
  Json facts;
  std::function<Predicted(const predict::Volume&, Keywords&)> predict;

  template <typename Kind>
  void open(const std::string& path, const predict::LoadOptions& options) {
    const Kind model(path, options);
    if constexpr (requires { model.classes(); }) {
      facts["classes"] = model.classes();
    }
    predict = [model](const predict::Volume& input, Keywords& keywords) {
      return predict_with(model, input, keywords);
    };
  }
};

/// `paths` are the model and those that join it.
std::tuple<c10::intrusive_ptr<LoadedModel>, std::string> load_model(
    const std::vector<std::string>& paths, const std::string& given) {
  static const std::map<std::string, decltype(&LoadedModel::open<predict::Classifier>)> openers = {
      {"classify", &LoadedModel::open<predict::Classifier>},
      {"series", &LoadedModel::open<predict::SeriesClassifier>},
      {"segment", &LoadedModel::open<predict::Segmenter>},
      {"superres", &LoadedModel::open<predict::Enlarger>},
      {"denoise", &LoadedModel::open<predict::Denoiser>},
      {"detect", &LoadedModel::open<predict::Detector>},
      {"diffusion", &LoadedModel::open<predict::Emulator>}};
  predict::LoadOptions options{.with = {paths.begin() + 1, paths.end()}};
  Keywords keywords(given);
  keywords.read("device", options.device);
  keywords.read("precision", options.precision);
  keywords.read("threads", options.threads);
  const auto model = c10::make_intrusive<LoadedModel>();
  const std::string task = predict::task_of(paths.front());
  model->facts = {{"task", task}, {"classes", Json::array()}};
  std::invoke(openers.at(task), *model, paths.front(), options);
  return {model, json_text(model->facts)};
}

Predicted predict_array(const c10::intrusive_ptr<LoadedModel>& model, const at::Tensor& array,
                        const std::string& given) {
  Keywords keywords(given);
  return model->predict(volume_of(array, keywords), keywords);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.class_<LoadedModel>("LoadedModel");
  library.def("load", torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, load_model));
  library.def("predict",
              torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, predict_array));
}

}  // namespace fovea::python
