#include "fovea/tasks/classify/model/classifier.h"

#include <algorithm>

#include "fovea/base/text.h"
#include "fovea/io/table/table.h"
#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/tasks/classify/prediction.h"

namespace fovea::predict {
namespace {

classify::Record record_of(const Pixels& image, const Columns& cells,
                           const std::vector<std::string>& names) {
  classify::Record record{.name = image.name,
                          .file = image.name,
                          .origin = image.name,
                          .features = std::vector<std::string>(names.size())};
  for (const auto& [name, cell] : cells) {
    const auto found = std::ranges::find(names, column_key(name), column_key);
    if (found == names.end()) {
      throw InputError("{}: the model has no column '{}'; it reads {}", image.name, name,
                       names.empty() ? "images alone" : join(names, ", "));
    }
    record.features[found - names.begin()] = is_missing(cell) ? "" : label_text(trim(cell));
  }
  return record;
}

}  // namespace

struct Classifier::State {
  Machine machine;
  std::vector<classify::Classifier> models;

  const classify::ModelSpec& spec() const { return *models.front().spec; }
};

Classifier::Classifier(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const ModelRequest request = open_models(model, options, "classify");
        return std::make_shared<State>(State{request.machine, classify::load_ensemble(request)});
      })) {}

const std::vector<std::string>& Classifier::classes() const { return state_->spec().classes; }

std::vector<std::string> Classifier::columns() const { return state_->spec().table.names(); }

Classification Classifier::predict(const Pixels& image, const Columns& columns,
                                   const ViewOptions& options) const {
  return predict_batch({image}, {columns}, options).front();
}

std::vector<Classification> Classifier::predict_batch(const std::vector<Pixels>& images,
                                                      const std::vector<Columns>& columns,
                                                      const ViewOptions& options) const {
  return run_on(state_->machine, [&] {
    if (!columns.empty() && columns.size() != images.size()) {
      throw InputError("found {} rows of columns; expected none, or one for each of {} images",
                       columns.size(), images.size());
    }
    classify::PredictOptions own;
    OptionSet declared;
    declare_options(declared, own);
    give(declared, "views", options.views);

    const classify::ModelSpec& spec = state_->spec();
    std::vector<classify::Record> records;
    for (std::size_t index = 0; index < images.size(); ++index) {
      records.push_back(record_of(images[index], columns.empty() ? Columns() : columns[index],
                                  spec.table.names()));
    }
    std::vector<Image> decoded(images.size());
    std::ranges::transform(images, decoded.begin(), to_image);
    const at::Tensor logits =
        classify::all_logits(state_->models, records,
                             {.machine = state_->machine,
                              .views = own.views,
                              .seed = options.seed.value_or(0),
                              .decoded = [&](std::int64_t index) { return decoded[index]; }});
    const bool multi_label = spec.architecture.multi_label;
    return to_classifications({.classes = spec.classes,
                               .probabilities = classify::mean_probabilities(logits, multi_label),
                               .multi_label = multi_label},
                              spec.scoring.threshold);
  });
}

}  // namespace fovea::predict
