#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/batch/cache.h"
#include "fovea/tasks/superres/data/bicubic.h"
#include "fovea/tasks/superres/data/layout.h"
#include "fovea/tasks/superres/data/ranges.h"
#include "fovea/workflow/requests.h"

namespace fovea::superres {

inline constexpr int kMaxScale = 16;

/// An HR file that was read and fits its LR files.
struct Source {
  PairFiles files;
  ImageFacts high;
  std::map<int, ImageFacts> low;
};

/// One image: a page of a source.
struct Frame {
  std::int64_t source = 0;
  std::int64_t page = 0;
};

struct Reading {
  ImageReadOptions read;
  bool skip_unreadable = false;
  Edge edge = Edge::mirror;
  std::int64_t cache_mb = 0;
  std::optional<double> given_range;
  std::optional<DataRange> model_range;
};

/// Stored pixels [H, W, C] without alpha, shared with the cache. `high` may exceed `scale` times
/// the size of `low` at the bottom and right.
struct StoredPair {
  at::Tensor low;
  at::Tensor high;
  Levels low_levels;
  Levels high_levels;
};

/// The listed files, audited. Sources with an error are left out and have a finding.
class ImageSet {
 public:
  ImageSet(const Listing& listing, const Reading& reading);

  const std::vector<Source>& sources() const { return sources_; }
  const std::vector<Finding>& findings() const { return findings_; }
  /// By position in sources().
  const std::vector<TwinPair>& twins() const { return twins_; }
  const Ranges& ranges() const { return ranges_; }
  Edge edge() const { return reading_.edge; }

  std::vector<Frame> frames_of(const std::vector<std::int64_t>& sources) const;
  std::vector<std::int64_t> all_sources() const;
  /// The file's name, with the page where there are several.
  std::string name_of(const Frame& frame) const;

  /// The most common number of channels; 3 where grey and RGB are mixed.
  std::int64_t natural_channels() const;
  /// An error for each of the sources' files that cannot be given `channels` channels.
  std::vector<Finding> channel_findings(const std::vector<std::int64_t>& sources,
                                        std::int64_t channels) const;
  /// Each channel's mean over the HR images, as a share of the range.
  std::vector<double> mean_of(const std::vector<std::int64_t>& sources,
                              std::int64_t channels) const;
  std::map<std::string, std::uint64_t> fingerprint() const;

  /// Both are thread-safe.
  StoredPair stored(const Frame& frame, int scale) const;
  Pair pair(const Frame& frame, int scale, std::int64_t channels) const;

 private:
  ImageAudit audit(const std::vector<Path>& files, TwinSearch twins);
  at::Tensor pages_of(const Path& file) const;

  Reading reading_;
  std::vector<Source> sources_;
  std::vector<Finding> findings_;
  std::vector<TwinPair> twins_;
  Ranges ranges_;
  /// A file's cache entries begin at its id; `scale` further on is its shrunken copy.
  std::map<Path, std::int64_t> cache_ids_;
  std::unique_ptr<SampleCache> cache_;
};

/// A window of a stored pair, given in LR pixels, with `channels` channels.
Pair window_of(const StoredPair& stored, std::int64_t top, std::int64_t left, std::int64_t height,
               std::int64_t width, int scale, std::int64_t channels);

}  // namespace fovea::superres
