#include "fovea/tasks/superres/predictions/writers.h"

#include <ATen/ATen.h>

#include <map>
#include <set>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/image/no_data.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/predictions/prediction_folder.h"
#include "fovea/workflow/predict/image_folder.h"
#include "fovea/workflow/predict/outputs.h"

namespace fovea::superres {
namespace {

/// The enlargements at one scale, with the note that `score` reads.
class ResultFolder : public ImageFolder {
 public:
  ResultFolder(const Pairs& pairs, int scale, int growth, Path folder,
               const std::function<Path(const Case&)>& name_of)
      : ImageFolder(pairs.study(), growth, std::move(folder), name_of),
        pairs_(pairs),
        scale_(scale) {}

  const Path& add(std::int64_t index, const Fields& predicted) const {
    return write(index, as_shown(predicted[enlarged_field(scale_)],
                                 pairs_.ranges().levels_of(pairs_.study()[index].facts())));
  }

  void finish() const { write_note(folder(), {scale_, pairs_.ranges().deepest(), pairs_.noise()}); }

 private:
  const Pairs& pairs_;
  int scale_;
};

std::optional<std::int64_t> page_among_several(const Study& study, const Frame& frame) {
  return study[frame.index].facts().frames > 1 ? std::optional(frame.page) : std::nullopt;
}

class EnlargementWriter : public PredictionWriter {
 public:
  EnlargementWriter(Pairs inputs, const Options& options, const Destination& destination)
      : inputs_(std::move(inputs)),
        scale_(options.scales.front()),
        // A case with its truth is the large image itself.
        results_(inputs_, scale_, destination.has_truth ? 1 : scale_, destination.path,
                 result_place),
        output_(open_output_folder(
            destination.path, inputs_.study(),
            {.overwrite = destination.overwrite,
             .own_names = kNoteFile,
             .unlisted_names = std::filesystem::exists(destination.path / kNoteFile) ? "*" : ""})),
        gallery_(output_->staging(), options.gallery),
        saves_branches_(options.gallery.wants("branches")) {
    results_.stage_in(*output_);
  }

  void add(std::int64_t index, const Fields& predicted) override {
    const Study& study = inputs_.study();
    const Path& file = results_.add(index, predicted);
    for (const Frame& frame : frames_of(study, saves_branches_ ? Indices{index} : Indices{})) {
      gallery_.add_branches(gallery_.claim_stem(file, page_among_several(study, frame)), scale_,
                            predicted[branches_field(scale_, frame.page)],
                            inputs_.ranges().levels_of(study[index].facts()));
    }
  }

  Json commit() override {
    results_.finish();
    gallery_.finish();
    output_->commit();
    return {{"scale", scale_}};
  }

 private:
  Pairs inputs_;
  int scale_;
  ResultFolder results_;
  std::unique_ptr<OutputFolder> output_;
  Gallery gallery_;
  bool saves_branches_;
};

class ReviewWriter : public PredictionWriter {
 public:
  ReviewWriter(PageScoring scoring, const Options& options, const Destination& destination)
      : scoring_(std::move(scoring)),
        lists_scores_(destination.purpose == Purpose::evaluation),
        output_(lists_scores_ ? std::make_unique<OutputFolder>(options.save_to,
                                                               OutputRules{.keeps_list = false})
                              : nullptr),
        folder_(output_ ? output_->staging() : destination.path),
        pictures_(options.gallery),
        gallery_(folder_, pictures_) {
    if (destination.purpose == Purpose::out_of_fold) {
      results_.emplace(scoring_.pairs(), scoring_.scales().front(), 1, folder_ / "oof",
                       result_place);
    }
  }

  void add(std::int64_t index, const Fields& predicted) override {
    if (results_) {
      results_->add(index, predicted);
    }
    for (const Frame& frame : frames_of(scoring_.pairs().study(), {index})) {
      if (!pictures_.kinds.empty()) {
        add_pictures(frame, predicted);
      }
      if (lists_scores_) {
        add_scores(frame, predicted);
      }
    }
  }

  Json commit() override {
    gallery_.finish();
    if (lists_scores_) {
      std::string table = csv_line(
          {"image", "scale", "convention", "psnr", "ssim", "bicubic_psnr", "bicubic_ssim"});
      for (const auto& [index, lines] : score_lines_) {
        table += lines;
      }
      write_file(folder_ / "scores.csv", table);
      output_->commit();
    }
    if (!results_) {
      return Json::object();
    }
    results_->finish();
    return {{"oof", (folder_ / "oof").string()}};
  }

 private:
  void add_pictures(const Frame& frame, const Fields& predicted) {
    const Study& study = scoring_.pairs().study();
    const std::string stem =
        gallery_.claim_stem(study[frame.index].file(), page_among_several(study, frame));
    for (const int scale : scoring_.scales()) {
      const Pair pair = scoring_.pairs().scored(frame, scale);
      gallery_.add(stem, scale, pair, planes_of(predicted[enlarged_field(scale)][frame.page]));
      if (pictures_.wants("branches")) {
        gallery_.add_branches(stem, scale, predicted[branches_field(scale, frame.page)],
                              pair.high.levels);
      }
    }
  }

  void add_scores(const Frame& frame, const Fields& predicted) {
    const std::vector<PageScore> scores = scoring_.score_page(frame, predicted);
    for (std::size_t position = 0; position < scores.size(); ++position) {
      const auto& [own, bicubic] = scores[position];
      score_lines_[frame.index] += csv_line(
          {frame_name(scoring_.pairs().study(), frame), std::to_string(scoring_.scales()[position]),
           convention_name(scoring_.convention()), csv_number(own.psnr), csv_number(own.ssim),
           csv_number(bicubic.psnr), csv_number(bicubic.ssim)});
    }
  }

  PageScoring scoring_;
  bool lists_scores_;
  /// Null in a run's folder.
  std::unique_ptr<OutputFolder> output_;
  Path folder_;
  GalleryOptions pictures_;
  Gallery gallery_;
  std::optional<ResultFolder> results_;
  /// By case.
  std::map<std::int64_t, std::string> score_lines_;
};

}  // namespace

std::unique_ptr<PredictionWriter> enlargement_writer(Pairs inputs, const Options& options,
                                                     const Destination& destination) {
  return std::make_unique<EnlargementWriter>(std::move(inputs), options, destination);
}

std::unique_ptr<PredictionWriter> review_writer(PageScoring scoring, const Options& options,
                                                const Destination& destination) {
  const Purpose purpose = destination.purpose;
  const bool writes = purpose == Purpose::out_of_fold ||
                      (purpose == Purpose::validation && !options.gallery.kinds.empty()) ||
                      (purpose == Purpose::evaluation && !options.save_to.empty());
  return writes ? std::make_unique<ReviewWriter>(std::move(scoring), options, destination)
                : nullptr;
}

void require_free_review_folder(const Options& options, const OptionSet& given) {
  const Path& folder = options.save_to;
  // With --subset, --save may come from the run's own settings.
  if (folder.empty() && given.given(options.gallery.kinds)) {
    throw InputError("--save needs --save-to, the folder to write into");
  }
  if (!is_free_folder(folder)) {
    throw InputError("--save-to: {} exists; name a new or empty folder", folder.string());
  }
}

}  // namespace fovea::superres
