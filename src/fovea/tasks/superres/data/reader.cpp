#include "fovea/tasks/superres/data/reader.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/study/audit/pair_content.h"
#include "fovea/data/study/study.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/superres/scores/scoring.h"
#include "fovea/workflow/predict/image_folder.h"

namespace fovea::superres {
namespace {

constexpr NumberRange kDiv2kTrain{1, 800};
constexpr NumberRange kDiv2kVal{801, 810};

/// Why the LR file does not fit the HR file, if it does not.
std::optional<Finding> pair_mismatch(const Case& listed, int scale) {
  if (!listed.images.contains(low_role(scale))) {
    return std::nullopt;
  }
  const ImageFacts& high = listed.facts();
  const ImageFacts& low = listed.facts(low_role(scale));
  std::string cause;
  if (low.height != high.height / scale || low.width != high.width / scale) {
    cause = fmt::format("it is {} x {}, but at x{} the {} x {} HR image needs {} x {}", low.width,
                        low.height, scale, high.width, high.height, high.width / scale,
                        high.height / scale);
  } else if (low.frames != high.frames) {
    cause = fmt::format("it has {} pages, but the HR image has {}", low.frames, high.frames);
  } else if (!channels_convert(colour_channels(low), colour_channels(high))) {
    cause = fmt::format("the number of channels is {}, but the HR image has {}",
                        colour_channels(low), colour_channels(high));
  } else {
    return std::nullopt;
  }
  const std::string file = listed.file(low_role(scale)).string();
  return Finding{FindingKind::bad_label,
                 Severity::error,
                 fmt::format("{}: {} ({})", file, cause, listed.place()),
                 {file, listed.file().string()}};
}

/// Bicubic pairs are far easier than measured ones, so their score would say nothing of the model.
Findings degradation_findings(const Cases& cases) {
  const auto is_measured = [](const Case& one) { return one.as<PairOrigin>().is_measured; };
  const auto made = std::ranges::find_if(
      cases, [&](const Case& one) { return one.is_held_out() && !is_measured(one); });
  if (made == cases.end() || std::ranges::none_of(cases, [&](const Case& one) {
        return !one.is_held_out() && is_measured(one);
      })) {
    return {};
  }
  return {{FindingKind::unsuited,
           Severity::error,
           fmt::format("{}: the training pairs are measured, but this {} image would be scored on "
                       "a bicubic LR image; {}",
                       made->place(), subset_name(made->subset.value_or(Subset::val)),
                       made->name.starts_with(kValidationMark)
                           ? "name the measured ones with --val-low-res, or leave out --val"
                           : "put the measured ones in an LR folder beside its HR folder"),
           {made->file().string()}}};
}

/// Compares the middle page of each pair that has an LR file.
Findings content_findings(const Study& study, const std::vector<int>& scales) {
  const Pairs pairs(study, Ranges(study.cases, std::nullopt, std::nullopt), Edge{});
  std::vector<std::pair<std::int64_t, int>> files;
  for (const std::int64_t index : study.all()) {
    for (const int scale : scales) {
      if (!study[index].fault && study[index].images.contains(low_role(scale))) {
        files.emplace_back(index, scale);
      }
    }
  }
  std::vector<PairContent> contents(files.size());
  for_each_index(std::ssize(files), [&](std::int64_t file) {
    const auto [index, scale] = files[file];
    const StoredPair pair = pairs.stored({index, study[index].facts().frames / 2}, scale);
    const std::int64_t height = pair.low.size(0);
    const std::int64_t width = pair.low.size(1);
    const at::Tensor high = pair.high.slice(0, 0, scale * height).slice(1, 0, scale * width);
    contents[file] = compare_content(
        pair.low.to(at::kFloat).mean(2) / pair.low_levels.peak,
        resize_antialiased(high.contiguous(), height, width).to(at::kFloat).mean(2) /
            pair.high_levels.peak);
    contents[file].input = study[index].file(low_role(scale));
    contents[file].target = study[index].file();
  });
  return pair_content_findings(contents);
}

}  // namespace

PairReader::PairReader(Options& options, const Job& job)
    : options_(options),
      data_(job.data),
      command_(job.command),
      divides_(job.command == Command::train || job.reads_like_its_run),
      has_own_fraction_(job.options != nullptr && job.options->given_by_name("val-fraction")) {
  if (!options.val_low_res.empty() && job.data.val.empty()) {
    throw InputError("--val-low-res names the LR images of --val, which is not given");
  }
}

Listing PairReader::list(const Path& data, bool is_validation) {
  const Path& low_res = is_validation ? options_.val_low_res : options_.low_res;
  if (options_.scales.empty()) {
    options_.scales = {scale_of_pairs(data, low_res).value_or(2)};
  }
  Listing listing = list_pairs(data, low_res, options_.scales);
  is_benchmark_ = is_benchmark_folder(data);
  if (!is_validation) {
    pick_by_numbers(listing, data);
  }
  for (const Case& pair : listing.cases) {
    listed_.push_back(pair);
    listed_.back().name.insert(0, is_validation ? kValidationMark : "");
  }
  for (Finding& finding : listing.findings) {
    if (finding.kind == FindingKind::missing && data_.skip_unreadable) {
      finding.severity = Severity::warning;
    }
  }
  return listing;
}

void PairReader::pick_by_numbers(Listing& listing, const Path& data) const {
  Cases& cases = listing.cases;
  if (const auto scored = parse_number_range(options_.numbers, "--numbers", cases);
      scored && !divides_) {
    std::erase_if(cases, [&](const Case& pair) { return !scored->holds(pair); });
  }
  auto train = parse_number_range(options_.train_numbers, "--train-numbers", cases);
  auto val = parse_number_range(options_.val_numbers, "--val-numbers", cases);
  if (train && val && train->first <= val->last && val->first <= train->last) {
    throw InputError("--train-numbers {}-{} and --val-numbers {}-{} overlap", train->first,
                     train->last, val->first, val->last);
  }
  bool validates_by_number = true;
  if (divides_ && !train && !val && data_.split.empty() && is_div2k_folder(data) &&
      kDiv2kTrain.holds_any(cases) && kDiv2kVal.holds_any(cases)) {
    train = kDiv2kTrain;
    if (data_.val.empty() && !data_.folds && data_.val_fraction > 0) {
      val = kDiv2kVal;
    }
    // They stay listed under a --val-fraction, as a resumed run always has one.
    validates_by_number = !has_own_fraction_;
    listing.subsets_yield = true;
  }
  std::erase_if(cases, [&](const Case& pair) {
    return train && !train->holds(pair) && !(val && val->holds(pair));
  });
  for (Case& pair : cases) {
    if (validates_by_number && val && val->holds(pair)) {
      pair.subset = Subset::val;
    }
  }
}

Listing PairReader::list_inputs(const std::vector<Path>& inputs) {
  return with_input_places(Reader::list_inputs(inputs), inputs);
}

void PairReader::read_labels(Study& study) {
  for (Case& pair : study.cases) {
    for (const int scale : options_.scales) {
      pair.fault = pair.fault ? pair.fault : pair_mismatch(pair, scale);
    }
    if (const auto small = too_small_to_score(pair, options_.scales, convention());
        small && !pair.fault) {
      if (divides_ && !pair.is_held_out()) {
        pair.use = CaseUse::training;
      } else {
        pair.fault = small;
      }
    }
  }
  append(study.findings, content_findings(study, options_.scales));
  if (command_ == Command::train) {
    append(study.findings, degradation_findings(study.cases));
  }
}

Convention PairReader::convention() const {
  const bool benchmark = options_.psnr == "auto" ? is_benchmark_ : options_.psnr == "benchmark";
  return benchmark ? Convention::benchmark : Convention::rgb;
}

bool has_measured_pairs(const Study& study, const Indices& indices) {
  return std::ranges::any_of(
      indices, [&](std::int64_t index) { return study[index].as<PairOrigin>().is_measured; });
}

}  // namespace fovea::superres
