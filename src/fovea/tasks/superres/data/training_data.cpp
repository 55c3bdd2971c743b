#include "fovea/tasks/superres/data/training_data.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"

namespace fovea::superres {
namespace {

/// Sets the images of `--val` apart from DATA's in split.csv.
constexpr const char* kValidationMark = "val:";

/// Places the files by their numbers, and drops those that neither range holds.
void place_by_numbers(Listing& listing, std::optional<NumberRange> train,
                      std::optional<NumberRange> val) {
  if (train && val && train->first <= val->last && val->first <= train->last) {
    throw InputError("--train-numbers {}-{} and --val-numbers {}-{} overlap", train->first,
                     train->last, val->first, val->last);
  }
  if (train) {
    require_files_in(*train, listing, "--train-numbers");
  }
  if (val) {
    require_files_in(*val, listing, "--val-numbers");
  }
  std::vector<PairFiles> kept;
  for (PairFiles& files : listing.files) {
    const bool validates = val && val->holds(files);
    if (validates) {
      files.subset = Subset::val;
    }
    if (validates || !train || train->holds(files)) {
      kept.push_back(files);
    }
  }
  listing.files = kept;
}

Listing list_numbered_data(const Options& options, const DataOptions& data) {
  Listing listing = list_pairs(data.data, options.low_res, options.scales);
  std::optional<NumberRange> train = parse_number_range(options.train_numbers, "--train-numbers");
  std::optional<NumberRange> val = parse_number_range(options.val_numbers, "--val-numbers");
  const auto has_any = [&](const NumberRange& range) {
    return std::ranges::any_of(listing.files,
                               [&](const PairFiles& files) { return range.holds(files); });
  };
  constexpr NumberRange kDiv2kTrain{1, 800};
  constexpr NumberRange kDiv2kVal{801, 810};
  if (listing.is_div2k && !train && !val && data.split.empty() && has_any(kDiv2kTrain) &&
      has_any(kDiv2kVal)) {
    train = kDiv2kTrain;
    val = data.val.empty() && data.val_fraction > 0 ? std::optional(kDiv2kVal) : std::nullopt;
  }
  place_by_numbers(listing, train, val);
  return listing;
}

bool has_measured_pairs(const Listing& listing) {
  return std::ranges::any_of(listing.files,
                             [](const PairFiles& pair) { return !pair.low.empty(); });
}

Listing list_training_data(const Options& options, const DataOptions& data) {
  Listing listing = list_numbered_data(options, data);
  if (data.val.empty()) {
    if (!options.val_low_res.empty()) {
      throw InputError("--val-low-res names the LR images of --val, which is not given");
    }
    return listing;
  }
  const Listing validation = list_pairs(data.val, options.val_low_res, options.scales);
  if (!options.low_res.empty() && !has_measured_pairs(validation)) {
    log_warning("the LR images of --val are made by bicubic; --val-low-res names measured ones");
  }
  std::erase_if(listing.files, [](const PairFiles& files) { return files.subset == Subset::val; });
  for (PairFiles files : validation.files) {
    files.name = kValidationMark + files.name;
    files.subset = Subset::val;
    listing.files.push_back(files);
  }
  listing.findings.insert(listing.findings.end(), validation.findings.begin(),
                          validation.findings.end());
  listing.is_benchmark = validation.is_benchmark;
  return listing;
}

std::vector<std::string> source_names(const ImageSet& images) {
  std::vector<std::string> names(images.sources().size());
  std::ranges::transform(images.sources(), names.begin(),
                         [](const Source& source) { return source.files.name; });
  return names;
}

void place_by_split_file(TrainingData& read, const Path& split) {
  const std::vector<std::string> names = source_names(*read.images);
  read.subsets = read_split(split, names);
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names[index].starts_with(kValidationMark)) {
      read.subsets[index] = read.subsets[index].value_or(Subset::val);
    }
  }
  if (const auto unlisted = std::ranges::count(read.subsets, std::optional<Subset>())) {
    log_warning(fmt::format("{} does not list {} of the images, which are left out", split.string(),
                            unlisted));
  }
}

/// Splits off what the user's folders and options have not. Twins stay together, and an image
/// that is too small to score stays in training.
void place_automatically(TrainingData& read, const DataOptions& data, std::int64_t seed) {
  const ImageSet& images = *read.images;
  const std::vector<std::int64_t> groups =
      merge_groups(std::ssize(images.sources()), twin_groups(images.twins()));
  std::set<std::int64_t> must_train;
  for (const std::int64_t index : images.all_sources()) {
    read.subsets.emplace_back(images.sources()[index].files.subset.value_or(Subset::train));
    if (!size_findings(images, {index}, read.scoring).empty()) {
      must_train.insert(groups[index]);
    }
  }
  std::vector<std::int64_t> free = read.sources_in(Subset::train);
  std::erase_if(free, [&](std::int64_t index) { return must_train.contains(groups[index]); });
  if (free.empty()) {
    return;
  }
  std::vector<SplitItem> items(free.size());
  std::ranges::transform(free, items.begin(),
                         [&](std::int64_t index) { return SplitItem{.group = groups[index]}; });
  const std::vector<Subset> placed = split_items(
      items, read.sources_in(Subset::val).empty() ? data.val_fraction : 0,
      read.sources_in(Subset::test).empty() ? data.test_fraction : 0, Key(seed).with("split"));
  for (std::size_t position = 0; position < free.size(); ++position) {
    read.subsets[free[position]] = placed[position];
  }
}

std::vector<Finding> twin_findings_of(const TrainingData& read) {
  std::vector<Subset> subsets(read.subsets.size());
  std::ranges::transform(read.subsets, subsets.begin(),
                         [](const auto& subset) { return subset.value_or(Subset::train); });
  std::vector<TwinPair> twins = read.images->twins();
  std::erase_if(twins, [&](const TwinPair& pair) {
    return !read.subsets[pair.first] || !read.subsets[pair.second];
  });
  return twin_findings(twins, source_names(*read.images), {}, subsets);
}

}  // namespace

std::vector<std::int64_t> TrainingData::sources_in(Subset subset) const {
  std::vector<std::int64_t> sources = images->all_sources();
  std::erase_if(sources, [&](std::int64_t index) { return subsets[index] != subset; });
  return sources;
}

SplitTable TrainingData::split_table() const {
  SplitTable table;
  for (const std::int64_t index : images->all_sources()) {
    if (const std::optional<Subset> subset = subsets[index]) {
      table.samples.push_back(images->sources()[index].files.name);
      table.subsets.push_back(*subset);
    }
  }
  return table;
}

std::vector<int> scales_for_data(const Options& options, const Path& folder) {
  return options.scales.empty() ? std::vector{scale_of_pairs(folder, options.low_res).value_or(2)}
                                : options.scales;
}

TrainingData read_training_data(const Options& options, const DataOptions& data,
                                const Reading& reading, std::int64_t seed) {
  const Listing listing = list_training_data(options, data);
  TrainingData read{.images = std::make_shared<ImageSet>(listing, reading)};
  const ImageSet& images = *read.images;
  read.scoring = {.scales = options.scales,
                  .convention = choose_convention(options.psnr, listing.is_benchmark),
                  .channels = options.channels.value_or(images.natural_channels())};
  if (data.split.empty()) {
    place_automatically(read, data, seed);
  } else {
    place_by_split_file(read, data.split);
  }
  for (const std::vector<Finding>& more :
       {images.findings(), images.channel_findings(images.all_sources(), read.scoring.channels),
        size_findings(images, read.sources_in(Subset::val), read.scoring),
        size_findings(images, read.sources_in(Subset::test), read.scoring),
        twin_findings_of(read)}) {
    read.findings.insert(read.findings.end(), more.begin(), more.end());
  }
  return read;
}

}  // namespace fovea::superres
