#include "fovea/tasks/series/report_material.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/classify/model/explain.h"
#include "fovea/tasks/classify/scores/report_material.h"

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

void add_report_material(Material& material, Network& network, const ModelSpec& spec,
                         const Study& study, const std::vector<Series>& scored,
                         const Fields& rows) {
  const classify::ScoreRules rules = classify::score_rules(spec.scoring, spec.classes, true);
  const classify::Scored calls{classify::probabilities_of(rows["logits"], true), rows["target"]};
  const std::vector<std::int64_t> slices = study.labelled_slices(scored);
  std::vector<classify::Mistake> mistakes = classify::worst_mistakes(calls, rules);
  std::optional<classify::Classifier> slice_model;
  for (auto& [row, label, error, card] : mistakes) {
    const std::int64_t slice = slices[row];
    const Series& members = *std::ranges::find_if(
        scored, [&](const Series& one) { return std::ranges::count(one, slice) > 0; });
    const std::int64_t position = std::ranges::find(members, slice) - members.begin();
    card.title = Path(study.scans.slices[slice].image).filename().string();
    card.note += fmt::format("; slice {} of {}", position + 1, members.size());
    try {
      const Image image = read_image(study.scans.slices[slice].path);
      if (!slice_model) {
        slice_model =
            classify::load_classifier(spec.slice_model, network.parameters().front().device());
      }
      const at::Tensor weights =
          feature_gradient(network, study.scans.stored_features(members), position, label);
      card.panels = classify::heat_panels(
          image, classify::grad_cam_of_features(*slice_model, image, weights), spec.classes[label]);
    } catch (const InputError& fault) {
      card.note += fmt::format(". No picture: {}", fault.what());
    }
  }
  classify::add_report_sections(material, calls, rules, std::move(mistakes));
}

}  // namespace fovea::series
