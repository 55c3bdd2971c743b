#include "fovea/data/study/image_audit.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <type_traits>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/transform/pixel_values.h"

namespace fovea {
namespace {

template <typename Value, typename Count>
void measure_channel(const Value* values, std::int64_t count, Count step, bool is_alpha,
                     ImageFacts& facts) {
  using Sum = std::conditional_t<std::is_integral_v<Value>, std::uint64_t, double>;
  Sum sum = 0;
  Sum squares = 0;
  Value lowest = *values;
  Value highest = *values;
  for (std::int64_t pixel = 0; pixel < count; ++pixel) {
    const Value value = values[pixel * step];
    sum += value;
    squares += static_cast<Sum>(value) * value;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  facts.sums.push_back(static_cast<double>(sum));
  facts.square_sums.push_back(static_cast<double>(squares));
  if (!is_alpha) {
    facts.minimum = std::min<double>(facts.minimum, lowest);
    facts.maximum = std::max<double>(facts.maximum, highest);
  }
}

template <typename Value>
bool colours_differ(const Value* values, std::int64_t count, std::int64_t channels,
                    std::int64_t colours) {
  for (std::int64_t colour = 1; colour < colours; ++colour) {
    for (std::int64_t pixel = 0; pixel < count; ++pixel) {
      if (values[pixel * channels + colour] != values[pixel * channels]) {
        return true;
      }
    }
  }
  return false;
}

/// Throws InputError with the path and the cause.
void examine_image_file(const Path& file, std::int64_t index, const ImageAuditOptions& options,
                        ImageFacts& facts, Signature& signature) {
  Image image = read_image(file, options.read);
  ImageFacts found = image_facts(image);
  if (!std::ranges::all_of(found.sums, [](double sum) { return std::isfinite(sum); })) {
    throw InputError("{}: some values are NaN or infinite; expected finite numbers", file.string());
  }
  try {
    if (options.on_image) {
      options.on_image(index, image);
    }
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    throw InputError(cause.starts_with(file.string())
                         ? std::string(cause)
                         : fmt::format("{}: {}", file.string(), cause));
  }
  Signature made = image_signature(image, options.twins);
  image = {};  // The checksum maps the file, which may be as large as its pixels.
  found.checksum = file_checksum(file);
  facts = std::move(found);
  signature = std::move(made);
}

Finding unusable_file_finding(const Path& file, std::int64_t index, const InputError& error,
                              const ImageAuditOptions& options) {
  std::error_code ignored;
  const bool absent =
      std::filesystem::status(file, ignored).type() == std::filesystem::file_type::not_found;
  const std::string origin = options.origin ? options.origin(index) : "";
  return {absent ? FindingKind::missing : FindingKind::unreadable,
          options.skip_unreadable ? Severity::warning : Severity::error,
          fmt::format("{}{}{}", origin.empty() ? "" : origin + ": ",
                      absent ? file.string() + ": no such file" : error.what(),
                      options.skip_unreadable ? " (skipped)" : ""),
          {file.string()}};
}

}  // namespace

ImageFacts image_facts(const Image& image) {
  ImageFacts facts{.readable = true,
                   .frames = image.frames(),
                   .height = image.height(),
                   .width = image.width(),
                   .channels = image.channels(),
                   .type = image.pixels.scalar_type(),
                   .full_scale = image.full_scale,
                   .has_alpha = image.has_alpha,
                   .orientation = image.orientation,
                   .minimum = std::numeric_limits<double>::infinity(),
                   .maximum = -std::numeric_limits<double>::infinity(),
                   .dicom = image.dicom};
  const std::int64_t count = facts.frames * facts.height * facts.width;
  const std::int64_t colours = colour_channels(image);
  with_pixel_values(image.pixels, [&](const auto* values) {
    with_channel_count(facts.channels, [&](auto channels) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        measure_channel(values + channel, count, channels, channel >= colours, facts);
      }
    });
    facts.coloured = colours_differ(values, count, facts.channels, colours);
  });
  return facts;
}

ImageAudit audit_images(const std::vector<Path>& files, const ImageAuditOptions& options) {
  ImageAudit audit{.facts = std::vector<ImageFacts>(files.size())};
  std::vector<Signature> signatures(files.size());
  std::map<std::int64_t, InputError> failures;
  std::mutex mutex;
  Progress progress("Reading images", std::ssize(files));
  for_each_index(std::ssize(files), [&](std::int64_t index) {
    try {
      examine_image_file(files[index], index, options, audit.facts[index], signatures[index]);
    } catch (const InputError& error) {
      const std::scoped_lock lock(mutex);
      failures.emplace(index, error);
    }
    progress.advance();
  });
  for (const auto& [index, error] : failures) {
    audit.findings.push_back(unusable_file_finding(files[index], index, error, options));
  }
  audit.twins = find_twins(signatures);
  return audit;
}

}  // namespace fovea
