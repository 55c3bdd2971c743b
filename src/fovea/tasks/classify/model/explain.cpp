#include "fovea/tasks/classify/model/explain.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/utils.h>

#include "fovea/base/files/file_names.h"
#include "fovea/base/log/progress.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/image_names.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::classify {
namespace {

/// Far finer than any backbone's last map.
constexpr std::int64_t kLongestHeatSide = 1024;

/// Both are {height, width}.
Warp zoom_between(at::IntArrayRef from, at::IntArrayRef to) {
  return Warp::zoom(static_cast<double>(to[1]) / static_cast<double>(from[1]),
                    static_cast<double>(to[0]) / static_cast<double>(from[0]));
}

/// `logit_of` reads the outputs of the network's head.
at::Tensor heat_of_logit(const Classifier& model, const Image& image, const at::Tensor& table,
                         Evidence evidence, std::int64_t longest,
                         const std::function<at::Tensor(const Fields&)>& logit_of) {
  Network& network = *model.network;
  const Preprocessing& steps = model.spec->images;
  const at::Device device = network.parameters().front().device();
  at::Tensor map;
  {
    const torch::NoGradGuard no_grad;
    map = network.feature_map(prepare_image(image, steps).unsqueeze(0).to(device));
  }
  const at::AutoGradMode with_grad(true);
  map = map.detach().requires_grad_();

  const at::Tensor logit = logit_of(network.head(map, {{"table", table.unsqueeze(0).to(device)}}));
  const at::Tensor gradient = torch::autograd::grad({logit}, {map}).front();
  const at::Tensor votes = (gradient.mean({2, 3}, true) * map.detach()).sum(1)[0].cpu();
  // A transformer's class token votes alike in every cell, which says nothing of where.
  const bool is_local = !nn::backbone_facts(network.architecture().backbone).is_transformer();
  const at::Tensor coarse =
      (evidence == Evidence::positive && is_local ? votes : votes - votes.mean()).relu();

  const std::int64_t side = std::max({image.height(), image.width(), longest});
  const std::int64_t height = std::max<std::int64_t>(image.height() * longest / side, 1);
  const std::int64_t width = std::max<std::int64_t>(image.width() * longest / side, 1);
  if (steps.fit == "stretch") {
    return resize_bilinear(coarse.unsqueeze(2), height, width).squeeze(2);
  }
  const Warp to_image = input_to_image(steps, image.height(), image.width());
  return warp_image(resize_bilinear(coarse.unsqueeze(2), steps.size, steps.size),
                    to_image.then(zoom_between({image.height(), image.width()}, {height, width})),
                    {height, width})
      .squeeze(2);
}

}  // namespace

Image explained_frame(const Image& image, const ModelSpec& spec) {
  return frame_of(image, spec.images.used_frames(image.frames()) / 2);
}

at::Tensor grad_cam(const Classifier& model, const Image& image, const Case& listed,
                    std::int64_t label, Evidence evidence, std::int64_t longest) {
  return heat_of_logit(model, image, model.spec->table.encode(listed), evidence, longest,
                       [&](const Fields& outputs) { return outputs["logits"][0][label]; });
}

at::Tensor grad_cam_of_features(const Classifier& model, const Image& image,
                                const at::Tensor& gradient) {
  return heat_of_logit(model, image, at::zeros({0}), Evidence::above_average, kReportedSide,
                       [&](const Fields& outputs) { return outputs["features"][0].dot(gradient); });
}

at::Tensor scaled_to_one(const at::Tensor& heat) { return heat / heat.max().clamp_min(1e-30); }

at::Tensor heat_overlay(const Image& image, const at::Tensor& heat) {
  // In strips, as the steps in float32 take fifty times the memory of a grey image.
  constexpr std::int64_t kStripPixels = std::int64_t{1} << 17;
  const std::int64_t colours = colour_channels(image);
  const bool is_plain = colours == 1 || colours == 3;
  const at::Tensor pixels = with_channels(image, is_plain ? colours : image.channels());
  const ValueRange range = viewer_range(image, pixels);
  const Warp stretch = zoom_between(heat.sizes(), pixels.sizes());
  const std::int64_t step = std::max<std::int64_t>(kStripPixels / image.width(), 1);
  at::Tensor picture = at::empty({image.height(), image.width(), 3}, at::kByte);
  for (std::int64_t top = 0; top < image.height(); top += step) {
    const std::int64_t rows = std::min(step, image.height() - top);
    const at::Tensor values = to_unit_scale(pixels.narrow(0, top, rows), range);
    const at::Tensor shown = is_plain ? values : values.mean(2, true);
    const at::Tensor level =
        warp_image(heat.unsqueeze(2), stretch.then(Warp::shift(0, -static_cast<double>(top))),
                   {rows, image.width()});
    const at::Tensor colour =
        at::cat({at::ones_like(level), (2 * level - 1).clamp_min(0), at::zeros_like(level)}, 2);
    picture.narrow(0, top, rows).copy_((at::lerp(shown, colour, level / 2) * 255).round());
  }
  return picture;
}

void write_explanations(const Path& folder, const std::vector<Classifier>& models,
                        const Study& study, const std::vector<std::int64_t>& labels) {
  Progress progress("explaining", study.size());
  UniqueNames stems;

  const auto draw = [&](std::int64_t index) -> Parcel {
    const Image image = explained_frame(study.image(index), *models.front().spec);
    at::Tensor heat = at::zeros({});
    for (const Classifier& model : models) {
      heat = heat + scaled_to_one(grad_cam(model, image, study[index], labels[index],
                                           Evidence::positive, kLongestHeatSide));
    }
    return {{{"picture", heat_overlay(image, scaled_to_one(heat))}}};
  };
  share_out(study.size(), Audience::first, draw, [&](std::int64_t index, const Parcel& drawn) {
    const std::string& name = models.front().spec->classes[labels[index]];
    const std::string stem = stems.claim(without_image_suffix(study[index].file().filename()));
    const std::string ending = fmt::format("-gradcam-{}.png", safe_file_name(name));
    write_png(folder / fitting_file_name(stem, ending), drawn.tensors["picture"]);
    progress.advance();
  });
}

}  // namespace fovea::classify
