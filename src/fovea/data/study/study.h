#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/batch/cache.h"
#include "fovea/data/study/case.h"
#include "fovea/data/study/reader.h"
#include "fovea/weights/model_file.h"

namespace fovea {

/// Cases that have all been looked at, and their decoded images. Reading is thread-safe.
class Study {
 public:
  Study(std::shared_ptr<Reader> reader, std::int64_t cache_mb, ImageReadOptions options = {});

  /// Only the usable ones; `findings` tells of the rest.
  Cases cases;
  Findings findings;
  /// How many cases take no part, by cause.
  std::map<std::string, std::int64_t> left_out;
  /// "the column 'patient'"; empty without patients.
  std::string grouped_by;
  /// "test", say, if only that part was read to be scored; "data" for all of it.
  std::string part;
  /// The table's columns that the task or the grouping reads.
  std::vector<std::string> used_columns;
  /// The group column and the exclusions that a model may keep.
  Json notes = Json::object();

  // A reader sets these in read_labels().

  std::vector<std::string> classes;
  /// Checksums of files that no case stands for, so that a change is noticed.
  std::map<std::string, std::uint64_t> other_sources;
  /// Of a model that made these data, as a slice model makes features.
  Provenance upstream;

  std::int64_t size() const { return std::ssize(cases); }
  const Case& operator[](std::int64_t index) const { return cases[index]; }
  /// Every case but those that are only context.
  Indices all() const;
  /// Those of the main images.
  std::vector<ImageFacts> facts(const Indices& indices) const;

  /// For a case that is to take no part: makes it context, if the reader wants that.
  bool keep_as_context(Case& listed) const;

  /// Takes out each case with a `fault`, and reports it. With `skip_unreadable`, one that is
  /// missing or unreadable is only a warning.
  void drop_faulty_cases(bool skip_unreadable);

  template <typename Own = Reader>
  const Own& reader() const {
    return dynamic_cast<const Own&>(*reader_);
  }

  /// From the cache as far as its budget goes, with no-data set aside. Never change the pixels in
  /// place.
  Image image(std::int64_t index, const std::string& role = kMainImage) const;
  /// The main image, at no more than the reader's `cached_side`: for augmentation.
  Image reduced_image(std::int64_t index) const;
  /// Caches what `make` computes from a case. `what` must always stand for the same computation.
  Fields derived(std::int64_t index, std::string_view what,
                 const std::function<Fields()>& make) const;

  /// Decodes an image for the first time, takes its facts, and offers it to the cache.
  Image decode(const Case& listed, const std::string& role, ImageFacts& facts) const;

 private:
  Image stored_image(const Case& listed, const std::string& role) const;
  bool is_cached_reduced(const Case& listed, const std::string& role) const;
  Image cached(const Case& listed, const std::string& role) const;
  Fields to_cache(const Image& image, const std::string& role) const;
  Image decode_again(const Case& listed, const std::string& role) const;

  std::shared_ptr<Reader> reader_;
  std::shared_ptr<SampleCache> cache_;
  bool caches_;
  ImageReadOptions options_;
};

/// Cases whose images are held in memory, with their facts, for a program that calls a model.
/// Throws InputError for values that are not finite.
Study study_in_memory(std::shared_ptr<Reader> reader, Cases cases);

}  // namespace fovea
