#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/text/escapes.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/model/explain.h"
#include "fovea/tasks/classify/scores/report_material.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kShownMistakes = 8;

/// [N, C]: for each wrong call, the probability that did not go to the truth; otherwise -1.
at::Tensor errors_of_wrong_calls(const Scored& scored, const ScoreRules& rules) {
  const at::Tensor& probabilities = scored.probabilities;
  if (scored.multi_label()) {
    const at::Tensor wrong =
        scored.targets.ge(0).logical_and(scored.calls(rules).ne(scored.targets.gt(0.5)));
    return at::where(wrong, (probabilities - scored.targets).abs(), -1);
  }
  const at::Tensor called = leading_classes(probabilities, rules, scored.thresholds).unsqueeze(1);
  const at::Tensor truth = scored.targets.unsqueeze(1);
  return at::full_like(probabilities, -1)
      .scatter_(1, called, at::where(called.ne(truth), 1 - probabilities.gather(1, truth), -1));
}

std::string mistake_note(const Scored& scored, const ScoreRules& rules, const Mistake& mistake) {
  const std::string& name = rules.classes[mistake.label];
  const auto probability = scored.probabilities[mistake.row][mistake.label].item<double>();
  if (scored.multi_label()) {
    return fmt::format(
        "{} is {} (p\u00A0=\u00A0{:.2f})", name,
        scored.targets[mistake.row][mistake.label].item<double>() > 0.5 ? "missed" : "a false call",
        probability);
  }
  return fmt::format("{}, called {} (p\u00A0=\u00A0{:.2f})",
                     rules.classes[scored.targets[mistake.row].item<std::int64_t>()], name,
                     probability);
}

}  // namespace

std::vector<Mistake> worst_mistakes(const Scored& scored, const ScoreRules& rules) {
  const auto [errors, labels] = errors_of_wrong_calls(scored, rules).nan_to_num(-1).max(1);
  const at::Tensor order = errors.argsort(/*stable=*/true, 0, /*descending=*/true);
  std::vector<Mistake> mistakes;
  for (std::int64_t rank = 0; rank < std::min(order.size(0), kShownMistakes); ++rank) {
    const auto row = order[rank].item<std::int64_t>();
    Mistake mistake{row, labels[row].item<std::int64_t>(), errors[row].item<double>()};
    if (mistake.error >= 0) {
      mistake.card.note = mistake_note(scored, rules, mistake);
      mistakes.push_back(std::move(mistake));
    }
  }
  return mistakes;
}

std::vector<Panel> heat_panels(const Image& image, const at::Tensor& heat,
                               const std::string& label) {
  Image shown = image;
  shown.pixels = resize_antialiased(image.pixels[0], heat.size(0), heat.size(1)).unsqueeze(0);
  shown.missing = at::Tensor();
  const bool is_flat = !(heat.max().item<double>() > 0);
  return {picture_panel("image", heat_overlay(shown, at::zeros_like(heat)) / 255, kReportedSide),
          picture_panel(is_flat ? "no heat" : "for " + label,
                        heat_overlay(shown, scaled_to_one(heat)) / 255, kReportedSide)};
}

std::string shown_name(const Case& listed) {
  const Path path = without_validation_mark(listed.name);
  return escaped_utf8(path.is_absolute() ? path.filename().string() : listed.name);
}

void add_report_sections(Material& material, const ClassScorer& scorer,
                         const std::function<void(Mistake&, std::int64_t index)>& explain) {
  Resampling resampling;
  for (const std::int64_t index : scorer.indices()) {
    resampling.groups.push_back(scorer.study()[index].group);
  }
  material.sections.push_back(prediction_section(scorer.scored(), scorer.rules(), resampling));
  Section section{.title = "Worst mistakes"};
  for (Mistake& mistake : worst_mistakes(scorer.scored(), scorer.rules())) {
    explain(mistake, scorer.indices()[mistake.row]);
    section.cards.push_back(std::move(mistake.card));
  }
  section.note = section.cards.empty() ? "The model made no mistake on the scored samples."
                                       : "The most confident first. The heat map (Grad-CAM) shows "
                                         "what spoke for the named class: "
                                         "red some, yellow most.";
  material.sections.push_back(std::move(section));
}

}  // namespace fovea::classify
