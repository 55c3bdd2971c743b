#include "fovea/tasks/detect/model/loss.h"

#include <ATen/ATen.h>

#include "fovea/tasks/detect/model/targets.h"

namespace fovea::detect {
namespace {

/// From logits, as the log of a saturated sigmoid is not finite.
at::Tensor focal_sum(const at::Tensor& logits, const at::Tensor& heat) {
  const at::Tensor at_peak = heat == 1;
  // Turned so that a high value is the right answer, both kinds of cell have one formula.
  const at::Tensor right = at::where(at_peak, logits, -logits);
  const at::Tensor weight =
      at::where(at_peak, heat, (1 - heat).square().square()).masked_fill_(heat == kNoHeat, 0);
  return -(weight * at::sigmoid(-right).square() * at::log_sigmoid(right)).sum();
}

}  // namespace

at::Tensor object_cells(const Fields& targets) {
  const at::Tensor& cells = targets["ind"];
  const std::int64_t per_image = targets["hm"].size(2) * targets["hm"].size(3);
  const at::Tensor first_cells = at::arange(cells.size(0), cells.options()) * per_image;
  const at::Tensor all = cells + first_cells.unsqueeze(1);
  return cells.is_cpu() ? all.masked_select(targets["reg_mask"]) : all.flatten();
}

std::vector<LossTerm> loss_terms(const Fields& outputs, const Fields& targets) {
  const at::Tensor& is_filled = targets["reg_mask"];
  const auto wanted = [&](const char* name) {
    return is_filled.is_cpu() ? targets[name].index({is_filled}) : targets[name].flatten(0, 1);
  };
  const auto summed = [&](const at::Tensor& losses) {
    return (is_filled.is_cpu() ? losses : losses * is_filled.reshape({-1, 1})).sum();
  };
  constexpr auto each = at::Reduction::None;
  return {{"hm", focal_sum(outputs["hm"], targets["hm"])},
          {"wh", summed(at::smooth_l1_loss(outputs["wh"], wanted("wh"), each))},
          {"reg", summed(at::smooth_l1_loss(outputs["reg"], wanted("reg"), each))},
          {"cls_theta", summed(at::binary_cross_entropy_with_logits(
                            outputs["cls_theta"], wanted("cls_theta"), {}, {}, each))}};
}

double loss_denominator(const std::string& term, const Fields& targets) {
  if (term == "hm") {
    return targets.on_host("peaks").sum().item<double>();
  }
  return targets.on_host("reg_mask").sum().item<double>() *
         static_cast<double>(targets[term].size(2));
}

}  // namespace fovea::detect
