#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/progress.h"
#include "fovea/tasks/superres/commands.h"

namespace fovea::superres {
namespace {

Partners find_predictions(const Path& folder, const std::vector<PairFiles>& truth, int scale) {
  std::vector<std::string> names(truth.size());
  std::ranges::transform(truth, names.begin(), &PairFiles::name);
  return find_partners(names, folder, scale, "SR");
}

/// `--scale`, else what the predictions' names say, else what the LR images show, else 2.
int scale_to_score(const Options& options, const Path& predictions, const Path& truth) {
  if (options.scales.size() > 1) {
    throw InputError("--scale: score takes one scale, not {}", scales_text(options.scales));
  }
  if (!options.scales.empty()) {
    return options.scales.front();
  }
  const std::vector<PairFiles> files = list_pairs(truth, {}, {}).files;
  const auto matches = [&](int scale) {
    return std::ranges::count(find_predictions(predictions, files, scale).files, false,
                              &Path::empty);
  };
  // No name is marked with the scale 0, so that counts the names without any mark.
  const std::int64_t unmarked = matches(0);
  for (const int scale : {2, 3, 4, 8}) {
    if (matches(scale) > unmarked) {
      return scale;
    }
  }
  return scale_of_pairs(truth, options.low_res).value_or(2);
}

/// Why the prediction cannot be scored against the truth; empty if it can.
std::string prediction_mismatch(const ImageFacts& found, const ImageFacts& truth, int scale,
                                std::int64_t channels) {
  const auto fits = [&](std::int64_t side, std::int64_t true_side) {
    return side == true_side || side == true_side / scale * scale;
  };
  if (!fits(found.height, truth.height) || !fits(found.width, truth.width)) {
    return fmt::format(
        "it is {} x {}, but the truth is {} x {}, or {} x {} when cut for --scale {}", found.width,
        found.height, truth.width, truth.height, truth.width / scale * scale,
        truth.height / scale * scale, scale);
  }
  if (found.frames != truth.frames) {
    return fmt::format("it has {} pages, but the truth has {}", found.frames, truth.frames);
  }
  if (!channels_convert(colour_channels(found), channels)) {
    return fmt::format("the number of channels is {}; expected {}", colour_channels(found),
                       channels);
  }
  // Unrounded floats may stand for integers, but nothing tells what else another depth means.
  if (found.type != truth.type && found.type != at::kFloat) {
    return fmt::format("its pixels are {}, but the truth's are {}", type_name(found.type),
                       type_name(truth.type));
  }
  return "";
}

/// Each source's prediction. Throws, listing all of them, if any is absent or does not fit.
std::vector<Path> checked_predictions(const Path& folder, const ImageSet& images,
                                      const Scoring& scoring) {
  const int scale = scoring.scales.front();
  std::vector<PairFiles> truth(images.sources().size());
  std::ranges::transform(images.sources(), truth.begin(), &Source::files);
  Partners partners = find_predictions(folder, truth, scale);
  std::vector<Path> present = partners.files;
  std::erase(present, Path());
  const ImageAudit audit = audit_images(present, {.twins = TwinSearch::exact});

  std::vector<Finding>& findings = partners.findings;
  const auto add = [&](FindingKind kind, Severity severity, const Path& file,
                       const std::string& cause) {
    findings.push_back({kind, severity, file.string() + ": " + cause, {file.string()}});
  };
  auto facts = audit.facts.begin();
  for (std::size_t index = 0; index < truth.size(); ++index) {
    if (partners.files[index].empty()) {
      add(FindingKind::missing, Severity::error, truth[index].high,
          "there is no prediction of this name in " + folder.string());
    } else if (const ImageFacts& found = *facts++; found.readable) {
      const std::string cause =
          prediction_mismatch(found, images.sources()[index].high, scale, scoring.channels);
      if (!cause.empty()) {
        add(FindingKind::bad_label, Severity::error, partners.files[index], cause);
      }
    }
  }
  for (const Path& file : partners.left_over) {
    add(FindingKind::missing, Severity::warning, file, "no true image has this name");
  }
  report_findings({images.findings(), audit.findings, findings,
                   images.channel_findings(images.all_sources(), scoring.channels),
                   size_findings(images, images.all_sources(), scoring)});
  return partners.files;
}

at::Tensor score_prediction(const Image& prediction, const ImageSet& images, const Frame& frame,
                            const Scoring& scoring) {
  const int scale = scoring.scales.front();
  const StoredPair stored = images.stored(frame, scale);
  const auto planes = [&](const at::Tensor& pixels) {
    const at::Tensor cut =
        pixels.narrow(0, 0, prediction.height()).narrow(1, 0, prediction.width());
    return match_channels(planes_of(cut), scoring.channels, stored.high_levels.peak);
  };
  const at::Tensor pixels = prediction.pixels[frame.page].narrow(2, 0, colour_channels(prediction));
  return score_row(score_of(planes(pixels), {planes(stored.high), stored.high_levels}, scale,
                            scoring.convention),
                   bicubic_score(images.pair(frame, scale, scoring.channels), scale,
                                 scoring.convention, images.edge()));
}

}  // namespace

Json run_score(const Options& options, const Path& predictions, const Path& truth) {
  const int scale = scale_to_score(options, predictions, truth);
  const Listing listing = list_scored_pairs(options, truth, {scale});
  const ImageSet images(listing, reading_of(options, {}, Machine().cache_mb, std::nullopt));
  const Scoring scoring{.scales = {scale},
                        .convention = choose_convention(options.psnr, listing.is_benchmark),
                        .channels = images.natural_channels()};
  const std::vector<Path> files = checked_predictions(predictions, images, scoring);

  Progress progress("scoring", std::ssize(files));
  std::vector<at::Tensor> rows;
  for (const std::int64_t source : images.all_sources()) {
    const Image prediction = read_image(files[source]);
    for (const Frame& frame : images.frames_of({source})) {
      rows.push_back(score_prediction(prediction, images, frame, scoring));
    }
    progress.advance();
  }
  return scores_result(at::stack(rows).unsqueeze(1), scoring, images.ranges());
}

}  // namespace fovea::superres
