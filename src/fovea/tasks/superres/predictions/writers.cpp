#include "fovea/tasks/superres/predictions/writers.h"

#include <ATen/ATen.h>

#include <map>
#include <set>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/image/no_data.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/predictions/prediction_folder.h"
#include "fovea/workflow/outputs.h"

namespace fovea::superres {
namespace {

/// A TIFF or a volume keeps its format. Anything else becomes a PNG, where that loses nothing.
Path enlargement_name(const Path& name, const ImageFacts& facts) {
  std::string suffix = lowercase(name.extension().string());
  if (!volume_suffix(name).empty()) {
    return name;
  }
  if (suffix != ".tif" && suffix != ".tiff") {
    const bool as_png = facts.frames == 1 && suits_png(facts.type, colour_channels(facts)) &&
                        !facts.described.place.map && no_data_count(facts) == 0;
    suffix = as_png ? ".png" : ".tif";
  }
  return name.parent_path() / fitting_file_name(without_image_suffix(name.filename()), suffix);
}

/// `pages` with `mark` wherever `source` has no data.
at::Tensor with_no_data_of(const Image& source, const at::Tensor& pages, int growth, float mark) {
  at::Tensor marked = pages.clone(at::MemoryFormat::Contiguous);
  for (std::int64_t page = 0; page < pages.size(0); ++page) {
    at::Tensor missing = at::zeros(marked[page].sizes(), at::kBool);
    if (source.missing.defined()) {
      const at::Tensor own = source.missing[page];
      missing.copy_(enlarged_marks(own.size(2) == missing.size(2) ? own : own.any(2, true), growth)
                        .slice(0, 0, missing.size(0))
                        .slice(1, 0, missing.size(1)));
    }
    put_no_data(marked[page], missing, mark);
  }
  return marked;
}

/// A folder with an image for each case, which `score` reads.
class ResultFolder {
 public:
  /// `name_of` gives a case's path below the folder, with its own suffix. A result is `growth`
  /// times as fine as the case's main image.
  ResultFolder(const Pairs& pairs, int scale, int growth, Path folder,
               const std::function<Path(const Case&)>& name_of)
      : pairs_(pairs), scale_(scale), growth_(growth), folder_(std::move(folder)) {
    std::set<Path> inputs;
    for (const Case& listed : pairs.study().cases) {
      inputs.insert(std::filesystem::weakly_canonical(listed.file()));
    }
    Findings findings;
    std::map<Path, Path> source_of;
    for (const Case& listed : pairs.study().cases) {
      const Path& output =
          files_.emplace_back(folder_ / enlargement_name(name_of(listed), listed.facts()));
      const auto refuse = [&](const std::string& cause) {
        findings.push_back(
            {FindingKind::unsuited, Severity::error, fmt::format("{}: {}", listed.place(), cause)});
      };
      if (const auto [other, is_new] = source_of.emplace(output, listed.file()); !is_new) {
        refuse(fmt::format("it and {} would both become {}; rename one", other->second.string(),
                           output.string()));
      } else if (inputs.contains(std::filesystem::weakly_canonical(output))) {
        refuse(fmt::format("its result would replace the input {}", output.string()));
      }
    }
    require_no_errors(findings);
  }

  /// From now on it writes by way of `output`, which stands for the same folder.
  void stage_in(const OutputFolder& output) {
    for (Path& file : files_) {
      file = output.stage(file.lexically_relative(folder_));
    }
    folder_ = output.staging();
  }

  /// Gives the file.
  const Path& write(std::int64_t index, const Fields& predicted) const {
    const ImageFacts& facts = pairs_.study()[index].facts();
    Image result{
        .pixels = as_shown(predicted[enlarged_field(scale_)], pairs_.ranges().levels_of(facts)),
        .described = facts.described};
    result.has_alpha = facts.has_alpha && result.channels() == facts.channels;
    result.described.place = place_of_part(facts.described.place, 0, 0, growth_);
    const Path& file = files_[index];
    if (const std::optional<float> mark = no_data_mark(facts.type, facts.described.no_data);
        mark && file.extension() != ".png") {
      result.pixels = with_no_data_of(pairs_.study().image(index), result.pixels, growth_, *mark);
      result.described.no_data = NoData{*mark, *mark};
    }
    write_image(file, result);
    return file;
  }

  void finish() const { write_note(folder_, {scale_, pairs_.ranges().deepest(), pairs_.noise()}); }

 private:
  const Pairs& pairs_;
  int scale_;
  int growth_;
  Path folder_;
  std::vector<Path> files_;
};

std::optional<std::int64_t> page_among_several(const Study& study, const Frame& frame) {
  return study[frame.index].facts().frames > 1 ? std::optional(frame.page) : std::nullopt;
}

class EnlargementWriter : public PredictionWriter {
 public:
  EnlargementWriter(Pairs inputs, const Options& options, const Destination& destination)
      : inputs_(std::move(inputs)),
        scale_(options.scales.front()),
        results_(inputs_, scale_, scale_, destination.path,
                 [](const Case& one) { return one.as<InputPlace>().name; }),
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
    const Path& file = results_.write(index, predicted);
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
                       [](const Case& one) { return Path(one.name); });
    }
  }

  void add(std::int64_t index, const Fields& predicted) override {
    if (results_) {
      results_->write(index, predicted);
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
