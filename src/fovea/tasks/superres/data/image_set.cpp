#include "fovea/tasks/superres/data/image_set.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

namespace fovea::superres {
namespace {

Fields pages_without_alpha(const Image& image) {
  return {{"pages", image.has_alpha ? image.pixels.slice(3, 0, -1).contiguous() : image.pixels}};
}

Fields shrunken_pages(const at::Tensor& pages, int scale, const Levels& levels, Edge edge) {
  at::Tensor low =
      at::empty({pages.size(0), pages.size(1) / scale, pages.size(2) / scale, pages.size(3)},
                pages.options());
  for (std::int64_t page = 0; page < pages.size(0); ++page) {
    low[page].copy_(pixels_of(shrink_bicubic(planes_of(pages[page]), scale, levels, edge), levels));
  }
  return {{"pages", low}};
}

/// Why the two do not make a pair; empty if they do.
std::string pair_mismatch(const ImageFacts& high, const ImageFacts& low, int scale) {
  if (low.height != high.height / scale || low.width != high.width / scale) {
    return fmt::format("it is {} x {}, but at x{} the {} x {} HR image needs {} x {}", low.width,
                       low.height, scale, high.width, high.height, high.width / scale,
                       high.height / scale);
  }
  if (low.frames != high.frames) {
    return fmt::format("it has {} pages, but the HR image has {}", low.frames, high.frames);
  }
  return "";
}

/// Whether all of the source's files were read and fit each other. Adds a finding where not.
bool is_sound_source(const Source& source, std::vector<Finding>& findings) {
  bool sound = source.high.readable;
  for (const auto& [scale, low] : source.low) {
    if (!source.high.readable || !low.readable) {
      sound = false;
    } else if (const std::string cause = pair_mismatch(source.high, low, scale); !cause.empty()) {
      const std::string file = source.files.low.at(scale).string();
      const std::string high = source.files.high.string();
      findings.push_back({FindingKind::bad_label,
                          Severity::error,
                          fmt::format("{}: {} ({})", file, cause, high),
                          {file, high}});
      sound = false;
    }
  }
  return sound;
}

}  // namespace

ImageSet::ImageSet(const Listing& listing, const Reading& reading)
    : reading_(reading),
      findings_(listing.findings),
      cache_(std::make_unique<SampleCache>(reading.cache_mb)) {
  for (Finding& finding : findings_) {
    if (reading.skip_unreadable && finding.kind == FindingKind::missing) {
      finding.severity = Severity::warning;
    }
  }
  std::vector<Path> high_files(listing.files.size());
  std::ranges::transform(listing.files, high_files.begin(), &PairFiles::high);
  std::vector<Path> low_files;
  for (const PairFiles& files : listing.files) {
    for (const auto& [scale, file] : files.low) {
      low_files.push_back(file);
    }
  }
  const ImageAudit lows = audit(low_files, TwinSearch::exact);
  const ImageAudit highs = audit(high_files, TwinSearch::near);

  std::map<std::int64_t, std::int64_t> kept_as;
  auto low_facts = lows.facts.begin();
  for (std::int64_t index = 0; index < std::ssize(listing.files); ++index) {
    Source source{.files = listing.files[index], .high = highs.facts[index]};
    for (const auto& [scale, file] : source.files.low) {
      source.low[scale] = *low_facts++;
    }
    if (is_sound_source(source, findings_)) {
      kept_as[index] = std::ssize(sources_);
      sources_.push_back(source);
    }
  }
  for (TwinPair twin : highs.twins) {
    if (kept_as.contains(twin.first) && kept_as.contains(twin.second)) {
      twin.first = kept_as[twin.first];
      twin.second = kept_as[twin.second];
      twins_.push_back(twin);
    }
  }

  std::vector<ImageFacts> all = highs.facts;
  all.insert(all.end(), lows.facts.begin(), lows.facts.end());
  ranges_ = Ranges(all, reading.given_range, reading.model_range);
  if (!ranges_.warning().empty()) {
    findings_.push_back({FindingKind::bad_label, Severity::warning, ranges_.warning()});
  }
}

ImageAudit ImageSet::audit(const std::vector<Path>& files, TwinSearch twins) {
  for (const Path& file : files) {
    cache_ids_.try_emplace(file, std::ssize(cache_ids_) * (kMaxScale + 1));
  }
  const auto keep = [&](std::int64_t index, const Image& image) {
    cache_->offer(cache_ids_.at(files[index]), pages_without_alpha(image));
  };
  ImageAudit audited = audit_images(files, {.read = reading_.read,
                                            .skip_unreadable = reading_.skip_unreadable,
                                            .twins = twins,
                                            .on_image = keep});
  findings_.insert(findings_.end(), audited.findings.begin(), audited.findings.end());
  return audited;
}

std::vector<Frame> ImageSet::frames_of(const std::vector<std::int64_t>& sources) const {
  std::vector<Frame> frames;
  for (const std::int64_t source : sources) {
    for (std::int64_t page = 0; page < sources_[source].high.frames; ++page) {
      frames.push_back({.source = source, .page = page});
    }
  }
  return frames;
}

std::vector<std::int64_t> ImageSet::all_sources() const {
  std::vector<std::int64_t> all(sources_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::string ImageSet::name_of(const Frame& frame) const {
  const Source& source = sources_[frame.source];
  return source.high.frames > 1 ? fmt::format("{} page {}", source.files.name, frame.page + 1)
                                : source.files.name;
}

std::int64_t ImageSet::natural_channels() const {
  std::map<std::int64_t, std::int64_t> counts;
  for (const Source& source : sources_) {
    ++counts[colour_channels(source.high)];
  }
  if (counts.empty()) {
    return 3;
  }
  const std::int64_t commonest =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  return commonest == 1 && counts.contains(3) ? 3 : commonest;
}

std::vector<Finding> ImageSet::channel_findings(const std::vector<std::int64_t>& sources,
                                                std::int64_t channels) const {
  std::vector<Finding> findings;
  const auto check = [&](const Path& file, const ImageFacts& facts) {
    if (!channels_convert(colour_channels(facts), channels)) {
      findings.push_back({FindingKind::bad_label,
                          Severity::error,
                          fmt::format("{}: the number of channels is {}; expected {}",
                                      file.string(), colour_channels(facts), channels),
                          {file.string()}});
    }
  };
  for (const std::int64_t index : sources) {
    const Source& source = sources_[index];
    check(source.files.high, source.high);
    for (const auto& [scale, low] : source.low) {
      check(source.files.low.at(scale), low);
    }
  }
  return findings;
}

std::vector<double> ImageSet::mean_of(const std::vector<std::int64_t>& sources,
                                      std::int64_t channels) const {
  at::Tensor total = at::zeros({channels}, at::kDouble);
  double pixels = 0;
  for (const std::int64_t index : sources) {
    const ImageFacts& facts = sources_[index].high;
    const auto count = static_cast<double>(facts.frames * facts.height * facts.width);
    const at::Tensor mean =
        at::tensor(facts.sums, at::kDouble).slice(0, 0, colour_channels(facts)) /
        (count * ranges_.levels_of(facts).peak);
    total += count * match_channels(mean.view({-1, 1, 1}), channels, 1).flatten();
    pixels += count;
  }
  total /= pixels;
  return {total.const_data_ptr<double>(), total.const_data_ptr<double>() + channels};
}

std::map<std::string, std::uint64_t> ImageSet::fingerprint() const {
  std::map<std::string, std::uint64_t> checksums;
  for (const Source& source : sources_) {
    checksums[source.files.name] = source.high.checksum;
    for (const auto& [scale, low] : source.low) {
      checksums[fmt::format("{} (LR x{})", source.files.name, scale)] = low.checksum;
    }
  }
  return checksums;
}

at::Tensor ImageSet::pages_of(const Path& file) const {
  const auto decode = [&] { return pages_without_alpha(read_image(file, reading_.read)); };
  return cache_->get(cache_ids_.at(file), decode)["pages"];
}

StoredPair ImageSet::stored(const Frame& frame, int scale) const {
  const Source& source = sources_[frame.source];
  const at::Tensor high = pages_of(source.files.high);
  const Levels levels = ranges_.levels_of(source.high);
  if (source.low.contains(scale)) {
    return {pages_of(source.files.low.at(scale))[frame.page], high[frame.page],
            ranges_.levels_of(source.low.at(scale)), levels};
  }
  const Fields low = cache_->get(cache_ids_.at(source.files.high) + scale,
                                 [&] { return shrunken_pages(high, scale, levels, edge()); });
  return {low["pages"][frame.page], high[frame.page], levels, levels};
}

Pair ImageSet::pair(const Frame& frame, int scale, std::int64_t channels) const {
  const StoredPair whole = stored(frame, scale);
  return window_of(whole, 0, 0, whole.low.size(0), whole.low.size(1), scale, channels);
}

Pair window_of(const StoredPair& stored, std::int64_t top, std::int64_t left, std::int64_t height,
               std::int64_t width, int scale, std::int64_t channels) {
  const auto cut = [&](const at::Tensor& pixels, const Levels& levels, int factor) {
    const at::Tensor window =
        pixels.narrow(0, factor * top, factor * height).narrow(1, factor * left, factor * width);
    return Picture{match_channels(planes_of(window), channels, levels.peak), levels};
  };
  return {cut(stored.low, stored.low_levels, 1), cut(stored.high, stored.high_levels, scale)};
}

}  // namespace fovea::superres
