#include "fovea/data/study/study.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/no_data.h"

namespace fovea {
namespace {

std::int64_t cache_id(const Case& listed, std::string_view what) {
  return static_cast<std::int64_t>(checksum(what, listed.serial));
}

}  // namespace

Study::Study(std::shared_ptr<Reader> reader, std::int64_t cache_mb, ImageReadOptions options)
    : reader_(std::move(reader)),
      cache_(std::make_shared<SampleCache>(cache_mb)),
      caches_(cache_mb > 0 && reader_->traits().is_cached),
      options_(options) {}

std::vector<ImageFacts> Study::facts(const Indices& indices) const {
  std::vector<ImageFacts> each(indices.size());
  std::ranges::transform(indices, each.begin(),
                         [&](std::int64_t index) { return cases[index].facts(); });
  return each;
}

bool Study::keep_as_context(Case& listed) const {
  if (listed.use != CaseUse::context && reader_->traits().keeps_context && !listed.images.empty()) {
    listed.use = CaseUse::context;
    listed.subset.reset();
    // Its labels no longer matter.
    if (listed.fault && listed.fault->kind == FindingKind::bad_label) {
      listed.fault.reset();
    }
  }
  return listed.use == CaseUse::context;
}

Indices Study::all() const {
  Indices indices;
  for (std::int64_t index = 0; index < size(); ++index) {
    if (cases[index].use != CaseUse::context) {
      indices.push_back(index);
    }
  }
  return indices;
}

void Study::drop_faulty_cases(bool skip_unreadable) {
  for (Case& listed : cases) {
    if (!listed.fault) {
      continue;
    }
    Finding& fault = *listed.fault;
    if (fault.kind == FindingKind::missing || fault.kind == FindingKind::unreadable) {
      ++left_out["unreadable"];
      if (skip_unreadable && fault.severity == Severity::error) {
        fault.severity = Severity::warning;
        fault.message += " (skipped)";
      }
    }
    // The rows of one bad file share its fault.
    if (findings.empty() || findings.back().message != fault.message) {
      findings.push_back(fault);
    }
  }
  std::erase_if(cases, [](const Case& listed) { return listed.fault.has_value(); });
}

Image Study::image(std::int64_t index, const std::string& role) const {
  const Case& listed = cases[index];
  return !reader_->traits().is_cached || is_cached_reduced(listed, role)
             ? decode_again(listed, role)
             : cached(listed, role);
}

Image Study::reduced_image(std::int64_t index) const { return cached(cases[index], kMainImage); }

Fields Study::derived(std::int64_t index, std::string_view what,
                      const std::function<Fields()>& make) const {
  return cache_->get(cache_id(cases[index], fmt::format("derived {}", what)), make);
}

Image Study::stored_image(const Case& listed, const std::string& role) const {
  const ImageSource& source = listed.images.at(role);
  if (!source.held) {
    return reader_->decode(listed, role, options_);
  }
  Image image = *source.held;
  if (image.described.no_data) {
    image.pixels = image.pixels.clone();
  }
  return image;
}

Image Study::decode(const Case& listed, const std::string& role, ImageFacts& facts) const {
  Image image = stored_image(listed, role);
  facts = image_facts(image);
  set_aside_no_data(image);
  if (caches_) {
    cache_->offer(cache_id(listed, role), to_cache(image, role));
  }
  return image;
}

bool Study::is_cached_reduced(const Case& listed, const std::string& role) const {
  const ImageFacts& facts = listed.facts(role);
  return role == kMainImage && std::min(facts.height, facts.width) > reader_->traits().cached_side;
}

Image Study::cached(const Case& listed, const std::string& role) const {
  const ImageFacts& facts = listed.facts(role);
  const std::int64_t id = cache_id(listed, role);
  const auto decoded = [&] { return to_cache(decode_again(listed, role), role); };
  const Fields kept =
      cache_->get(id, [&] { return facts.frames > 1 ? cache_->recent(id, decoded) : decoded(); });
  return {.pixels = kept["pixels"],
          .full_scale = facts.full_scale,
          .has_alpha = facts.has_alpha,
          .format = facts.format,
          .orientation = facts.orientation,
          .dicom = facts.dicom,
          .described = facts.described,
          .missing = kept.has("missing") ? kept["missing"] : at::Tensor()};
}

Fields Study::to_cache(const Image& image, const std::string& role) const {
  const std::int64_t side = reader_->traits().cached_side;
  const std::int64_t shorter = std::min(image.height(), image.width());
  if (role != kMainImage || shorter <= side) {
    return image.missing.defined() ? Fields{{"pixels", image.pixels}, {"missing", image.missing}}
                                   : Fields{{"pixels", image.pixels}};
  }
  at::Tensor reduced = at::empty({image.frames(), image.height() * side / shorter,
                                  image.width() * side / shorter, image.channels()},
                                 image.pixels.options());
  for (std::int64_t frame = 0; frame < image.frames(); ++frame) {
    reduced[frame].copy_(resize_antialiased(image.pixels[frame], reduced.size(1), reduced.size(2)));
  }
  return {{"pixels", reduced}};
}

Image Study::decode_again(const Case& listed, const std::string& role) const {
  const ImageSource& source = listed.images.at(role);
  Image image = stored_image(listed, role);
  if (!source.held && pixel_digest(image) != source.facts.digest) {
    throw InputError("{}: has changed since the data were checked", source.path.string());
  }
  set_aside_no_data(image);
  return image;
}

}  // namespace fovea
