#include "fovea/tasks/classify/model/classifier.h"

#include <algorithm>

#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"
#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/classify/data/reader.h"

namespace fovea::predict {
namespace {

Case case_with_cells(const Pixels& image, const Columns& cells,
                     const std::vector<std::string>& names) {
  classify::Record record{.features = std::vector<std::string>(cells.empty() ? 0 : names.size())};
  for (const auto& [name, cell] : cells) {
    const auto found = std::ranges::find(names, column_key(name), column_key);
    if (found == names.end()) {
      throw InputError("{}: the model has no column '{}'; it reads {}", image.name, name,
                       names.empty() ? "images alone" : join(names, ", "));
    }
    record.features[found - names.begin()] = is_missing(cell) ? "" : label_text(trim(cell));
  }
  Case listed = to_case(image);
  listed.detail = std::move(record);
  return listed;
}

}  // namespace

struct Classifier::State {
  classify::ClassifierEnsemble models;
};

Classifier::Classifier(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const Job job = open_models(model, options, "classify");
        return std::make_shared<State>(State{{job.models, {.machine = job.machine}}});
      })) {}

const std::vector<std::string>& Classifier::classes() const {
  return state_->models.spec().classes;
}

std::vector<std::string> Classifier::columns() const { return state_->models.spec().table.names(); }

Classification Classifier::predict(const Pixels& image, const Columns& columns,
                                   const ViewOptions& options) const {
  return predict_batch({image}, {columns}, options).front();
}

std::vector<Classification> Classifier::predict_batch(const std::vector<Pixels>& images,
                                                      const std::vector<Columns>& columns,
                                                      const ViewOptions& options) const {
  const classify::ClassifierEnsemble& models = state_->models;
  return run_on(models.settings().machine, [&] {
    if (!columns.empty() && columns.size() != images.size()) {
      throw InputError("found {} rows of columns; expected none, or one for each of {} images",
                       columns.size(), images.size());
    }
    int views = 1;
    OptionSet declared;
    classify::declare_views_option(declared, views);
    give(declared, "views", options.views);

    Cases cases;
    cases.reserve(images.size());
    for (std::size_t index = 0; index < images.size(); ++index) {
      cases.push_back(case_with_cells(images[index], columns.empty() ? Columns() : columns[index],
                                      models.spec().table.names()));
    }
    return classify_cases(
        models.with_views(views, options.seed.value_or(0)),
        study_in_memory(std::make_shared<classify::LabelledImageReader>(), std::move(cases)),
        models.spec().rules());
  });
}

}  // namespace fovea::predict
