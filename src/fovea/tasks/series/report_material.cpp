#include "fovea/tasks/series/report_material.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/io/image/no_data.h"
#include "fovea/tasks/classify/model/explain.h"
#include "fovea/tasks/classify/scores/report_material.h"
#include "fovea/tasks/series/ensemble.h"
#include "fovea/tasks/series/features.h"
#include "fovea/tasks/series/reader.h"

namespace fovea::series {
namespace {

/// How the series model's logit for one slice and label depends on that slice's features: [F].
at::Tensor feature_gradient(Network& network, const at::Tensor& stored, std::int64_t position,
                            std::int64_t label) {
  const at::AutoGradMode with_grad(true);
  const at::Tensor input =
      padded_rows(stored.flatten(1), 0).to(network.parameters().front().device()).requires_grad_();
  const at::Tensor logit = network.forward(input.unsqueeze(0))[0][position][label];
  return torch::autograd::grad({logit}, {input}).front()[position].view_as(stored[0]).sum(0);
}

}  // namespace

void add_report_material(Material& material, const Illustration& run, const Machine& machine) {
  const Study& study = run.study;
  const std::vector<Series> series = series_of(study, run.indices);
  const classify::SliceImageReader images;
  const auto explain = [&](classify::Mistake& mistake, std::int64_t slice) {
    const Series& members = *std::ranges::find_if(
        series, [&](const Series& one) { return std::ranges::count(one, slice) > 0; });
    const std::int64_t position = std::ranges::find(members, slice) - members.begin();
    Card& card = mistake.card;
    card.title = Path(study[slice].name).filename().string();
    card.note += fmt::format("; slice {} of {}", position + 1, members.size());
    const SeriesModel& model = dynamic_cast<const SeriesEnsemble&>(run.model_of(slice)).first();
    try {
      const Case source{
          .images = {{kMainImage, study.reader<SliceReader>().image_source(study[slice])}}};
      Image decoded = images.decode(source, kMainImage, {});
      set_aside_no_data(decoded);
      const Image image = classify::explained_frame(decoded, *model.slice_classifier.spec);
      const SliceFeatures features =
          study.reader<SliceReader>().first_file() != nullptr
              ? SliceFeatures(study)
              : SliceFeatures(study, {members}, model.slice_classifier,
                              {.machine = machine,
                               .views = static_cast<int>(model.spec.views),
                               .seed = model.spec.view_seed});
      const at::Tensor weights =
          feature_gradient(*model.network, features(members), position, mistake.label);
      card.panels = classify::heat_panels(
          image, classify::grad_cam_of_features(model.slice_classifier, image, weights),
          model.spec.classes[mistake.label]);
    } catch (const InputError&) {
      card.note += ". No picture: its file cannot be read where it was";
    }
  };
  classify::add_report_sections(material, dynamic_cast<const classify::ClassScorer&>(*run.scorer),
                                explain);
}

}  // namespace fovea::series
