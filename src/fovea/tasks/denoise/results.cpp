#include "fovea/tasks/denoise/results.h"

#include <ATen/ATen.h>

#include "fovea/io/folder.h"
#include "fovea/report/material.h"
#include "fovea/tasks/denoise/denoiser.h"
#include "fovea/tasks/denoise/scorer.h"
#include "fovea/workflow/predict/image_folder.h"
#include "fovea/workflow/predict/outputs.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::denoise {
namespace {

constexpr std::int64_t kShownImages = 4;
constexpr std::int64_t kShownSide = 192;

class DenoisedWriter : public PredictionWriter {
 public:
  DenoisedWriter(const Study& study, const Path& path, const char* key, bool overwrite)
      : images_(study, 1, path, result_place),
        output_(open_output_folder(path, study, {.overwrite = overwrite})),
        result_{{key, path.string()}} {
    images_.stage_in(*output_);
  }

  void add(std::int64_t index, const Fields& predicted) override {
    images_.write(index, predicted[kDenoisedField]);
  }

  Json commit() override {
    output_->commit();
    return result_;
  }

 private:
  ImageFolder images_;
  std::unique_ptr<OutputFolder> output_;
  Json result_;
};

class DenoisedFolder : public PredictionFiles {
 public:
  DenoisedFolder(Path path, const Study& truth)
      : path_(std::move(path)), truth_(truth), files_(collect_images({path_})) {}

  std::vector<Entry> entries() const override {
    std::vector<Entry> all;
    for (const Path& file : files_) {
      all.push_back(
          {name_below_any(file, {file == path_ ? file.parent_path() : path_}).generic_string()});
    }
    return all;
  }

  Fields read(std::size_t entry, std::int64_t index) const override {
    const Planes result = planes_of(read_image(files_[entry]));
    const ImageFacts& facts = truth_[index].facts();
    if (result.values.sizes() !=
        at::IntArrayRef{colour_channels(facts), facts.frames, facts.height, facts.width}) {
      throw InputError("{}: its size or its channels are not those of {}", files_[entry].string(),
                       truth_[index].place());
    }
    if (no_data_count(facts) == 0 && !result.values.isfinite().all().item<bool>()) {
      throw InputError("{}: it holds values that are not finite", files_[entry].string());
    }
    return {{kDenoisedField, result.values.nan_to_num().movedim(0, 3)}};
  }

 private:
  Path path_;
  const Study& truth_;
  std::vector<Path> files_;
};

/// The middle slice's square with the most contrast, of the first channel.
class Detail {
 public:
  explicit Detail(const at::Tensor& smooth) {
    double best = -1;
    const at::Tensor plane = smooth[0][smooth.size(1) / 2];
    for (std::int64_t top = 0; top == 0 || top + kShownSide <= plane.size(0);
         top += kShownSide / 2) {
      for (std::int64_t left = 0; left == 0 || left + kShownSide <= plane.size(1);
           left += kShownSide / 2) {
        if (const auto contrast = plane.slice(0, top, top + kShownSide)
                                      .slice(1, left, left + kShownSide)
                                      .std(false)
                                      .item<double>();
            contrast > best) {
          best = contrast;
          top_ = top;
          left_ = left;
        }
      }
    }
    const at::Tensor ends = of(smooth).quantile(at::tensor({0.001F, 0.999F}));
    black_ = ends[0].item<double>();
    span_ = std::max(ends[1].item<double>() - black_, 1e-30);
  }

  Panel panel(const std::string& caption, const at::Tensor& values,
              bool is_difference = false) const {
    const at::Tensor shown =
        is_difference ? (of(values) / span_) + 0.5 : (of(values) - black_) / span_;
    Panel picture = picture_panel(caption, shown.clamp(0, 1).unsqueeze(2), kShownSide);
    picture.shows_pixels = true;
    return picture;
  }

 private:
  at::Tensor of(const at::Tensor& values) const {
    return values[0][values.size(1) / 2]
        .slice(0, top_, top_ + kShownSide)
        .slice(1, left_, left_ + kShownSide);
  }

  std::int64_t top_ = 0;
  std::int64_t left_ = 0;
  double black_ = 0;
  double span_ = 1;
};

}  // namespace

std::unique_ptr<PredictionWriter> image_writer(const Study& study, const Destination& destination) {
  if (destination.purpose == Purpose::out_of_fold) {
    return std::make_unique<DenoisedWriter>(study, destination.path / "oof", "oof", true);
  }
  return destination.purpose == Purpose::prediction
             ? std::make_unique<DenoisedWriter>(study, destination.path, "out",
                                                destination.overwrite)
             : nullptr;
}

std::unique_ptr<PredictionFiles> open_images(const Path& path, const Study& truth) {
  return std::make_unique<DenoisedFolder>(path, truth);
}

void add_report_section(const Illustration& run, Material& material) {
  Section section{.title = "Denoised images",
                  .note =
                      "Details of the first channel, on one grey scale. What was taken away should "
                      "look like noise alone."};
  for (const std::int64_t row : spread_indices(std::ssize(run.indices), kShownImages)) {
    const std::int64_t index = run.indices[row];
    const Image image = run.study.image(index);
    const Planes noisy = planes_of(image);
    const at::Tensor result =
        planes_of({.pixels = dynamic_cast<const Denoiser&>(run.model_of(index)).denoise(image),
                   .has_alpha = image.has_alpha})
            .values;
    const Detail detail(result);
    Card card{.title = run.study[index].name, .panels = {detail.panel("noisy", noisy.values)}};
    if (run.scorer != nullptr) {
      const double deviation = dynamic_cast<const NoiseScorer&>(*run.scorer).blurs()[row];
      card.panels.push_back(detail.panel(
          fmt::format("blurred by {:.1f} pixels", deviation),
          blurred(noisy.values, deviation, is_deep_volume(run.study[index].facts()) ? 3 : 2)));
    }
    card.panels.push_back(detail.panel("denoised", result));
    if (has_clean_images(run.study)) {
      card.panels.push_back(
          detail.panel("clean", fitted_to(clean_planes(run.study, index, noisy).values, noisy)));
    }
    card.panels.push_back(detail.panel("taken away", noisy.values - result, true));
    section.cards.push_back(std::move(card));
  }
  material.sections.push_back(std::move(section));
}

}  // namespace fovea::denoise
