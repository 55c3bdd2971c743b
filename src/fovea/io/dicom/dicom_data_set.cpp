#include "fovea/io/dicom/dicom_data_set.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/dicom/frame_codecs.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

constexpr std::size_t kDicomPreambleBytes = 128;
constexpr std::string_view kDicomMark = "DICM";
constexpr std::uint32_t kDicomMetaGroup = 0x0002;
constexpr DicomTag kDicomSyntaxTag = 0x00020010;
constexpr DicomTag kDicomStoredClassTag = 0x00020002;
constexpr DicomTag kDicomClassTag = 0x00080016;
constexpr DicomTag kDicomItem = 0xFFFEE000;
constexpr DicomTag kDicomItemEnd = 0xFFFEE00D;
constexpr DicomTag kDicomSequenceEnd = 0xFFFEE0DD;
constexpr std::uint32_t kDicomNoLength = 0xFFFFFFFF;
constexpr int kMaxDicomNesting = 64;
constexpr std::size_t kMaxInflatedDicomBytes = std::size_t{1} << 30U;

bool has_dicom_preamble(std::string_view bytes) {
  return bytes.size() > kDicomPreambleBytes &&
         bytes.substr(kDicomPreambleBytes).starts_with(kDicomMark);
}

/// Whether the element that `bytes` start with names its value representation.
bool names_dicom_type(std::string_view bytes) {
  const auto capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  return bytes.size() >= 6 && capital(bytes[4]) && capital(bytes[5]);
}

bool starts_like_bare_big_endian(std::string_view bytes) {
  return names_dicom_type(bytes) && number_at(bytes, 0, 4, true) - 0x00080000 <= 0x0018;
}

bool has_long_dicom_length(std::string_view type) {
  constexpr std::array<std::string_view, 13> types{"OB", "OD", "OF", "OL", "OV", "OW", "SQ",
                                                   "SV", "UC", "UN", "UR", "UT", "UV"};
  return std::ranges::find(types, type) != types.end();
}

/// Takes elements off the front of some bytes.
class DicomCursor {
 public:
  /// `may_be_explicit` is checked against each data set, as real files are often wrong about it.
  DicomCursor(std::string_view bytes, bool big_endian, bool may_be_explicit, int depth = 0)
      : rest_(bytes), big_endian_(big_endian), may_be_explicit_(may_be_explicit), depth_(depth) {
    if (depth > kMaxDicomNesting) {
      throw InputError("sequences are nested deeper than the limit of {}", kMaxDicomNesting);
    }
  }

  /// The cursor for the items of a sequence. One of unknown type is implicit and little-endian.
  static DicomCursor inside(const DicomElement& element, int depth = 0) {
    return {element.value, element.big_endian && element.type != "UN", !element.type.empty(),
            depth};
  }

  std::string_view rest() const { return rest_; }

  DicomTag next_tag() const {
    return number_at(rest_, 0, 2, big_endian_) << 16U | number_at(rest_, 2, 2, big_endian_);
  }

  /// Up to the end of the bytes or of the item, or until `is_last` says so after an element.
  template <typename IsLast>
  DicomDataSet take_data_set(const IsLast& is_last) {
    const bool is_explicit = may_be_explicit_ && names_dicom_type(rest_);
    std::map<DicomTag, DicomElement> elements;
    while (!rest_.empty() && next_tag() != kDicomItemEnd) {
      const DicomTag tag = next_tag();
      elements.emplace(tag, take_element(is_explicit));
      if (is_last(tag)) {
        break;
      }
    }
    return DicomDataSet(std::move(elements));
  }

  DicomDataSet take_data_set() {
    return take_data_set([](DicomTag) { return false; });
  }

  std::string_view take_item() {
    if (next_tag() != kDicomItem) {
      throw InputError("damaged DICOM: a sequence holds something that is not an item");
    }
    take(4);
    const std::uint32_t length = take_number(4);
    if (length != kDicomNoLength) {
      return take(length);
    }
    const std::string_view start = rest_;
    take_data_set();
    const std::string_view content = start.substr(0, start.size() - rest_.size());
    take(8);
    return content;
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      throw InputError("truncated or damaged DICOM: an element needs {} bytes, and {} are left",
                       count, rest_.size());
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint32_t take_number(int count) { return number_at(take(count), 0, count, big_endian_); }

  DicomElement take_element(bool is_explicit) {
    DicomElement element{.big_endian = big_endian_};
    const bool typed = is_explicit && names_dicom_type(rest_);
    take(4);
    element.type = take(typed ? 2 : 0);
    const bool padded = has_long_dicom_length(element.type);
    take(padded ? 2 : 0);
    const std::uint32_t length = take_number(typed && !padded ? 2 : 4);
    if (length != kDicomNoLength) {
      element.value = take(length);
      return element;
    }
    element.delimited = true;
    element.value = rest_;
    DicomCursor items = inside(element, depth_ + 1);
    while (items.next_tag() != kDicomSequenceEnd) {
      items.take_item();
    }
    element.value = take(rest_.size() - items.rest_.size());
    take(8);
    return element;
  }

  std::string_view rest_;
  bool big_endian_;
  bool may_be_explicit_;
  int depth_;
};

}  // namespace

bool starts_like_dicom(std::string_view start) {
  if (has_dicom_preamble(start) || starts_like_bare_big_endian(start)) {
    return true;
  }
  // Older files begin straight with one of the first elements of group 2 or 8.
  if (start.size() < 8) {
    return false;
  }
  const std::uint32_t group = number_at(start, 0, 2, false);
  const std::uint32_t length = number_at(start, 4, 4, false);
  return (group == kDicomMetaGroup || group == 0x0008) && number_at(start, 2, 2, false) <= 0x0018 &&
         (names_dicom_type(start) || (length > 0 && length < 256 && length % 2 == 0));
}

bool DicomDataSet::has_any(DicomTag first, DicomTag last) const {
  return elements_->lower_bound(first) != elements_->upper_bound(last);
}

const DicomElement* DicomDataSet::find(DicomTag tag) const {
  const auto found = elements_->find(tag);
  return found == elements_->end() || found->second.value.empty() ? nullptr : &found->second;
}

std::string DicomDataSet::text(DicomTag tag) const {
  const DicomElement* element = find(tag);
  return element == nullptr ? "" : trim(element->value.substr(0, element->value.find('\0')));
}

std::string DicomDataSet::code(DicomTag tag) const {
  // So that a damaged length cannot draw in the fields after it.
  std::string cut = text(tag).substr(0, 64);
  cut.erase(std::ranges::find_if(cut, [](char letter) { return letter < ' ' || letter > '~'; }),
            cut.end());
  return cut;
}

std::vector<double> DicomDataSet::numbers(DicomTag tag) const {
  std::vector<double> values;
  for (std::string& part : split(text(tag), '\\')) {
    std::ranges::replace(part, ',', '.');  // Written under a locale with decimal commas.
    const std::optional<double> value = parse_real(trim(part));
    if (!value || !std::isfinite(*value)) {
      return {};
    }
    values.push_back(*value);
  }
  return values;
}

std::optional<double> DicomDataSet::number(DicomTag tag) const {
  const std::vector<double> values = numbers(tag);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::vector<double> DicomDataSet::floats(DicomTag tag, int bytes) const {
  std::vector<double> values;
  const DicomElement* element = find(tag);
  for (std::size_t at = 0; element != nullptr && at + bytes <= element->value.size(); at += bytes) {
    const bool big = element->big_endian;
    const std::uint32_t first = number_at(element->value, at, 4, big);
    if (bytes == 4) {
      values.push_back(std::bit_cast<float>(first));
      continue;
    }
    const std::uint64_t second = number_at(element->value, at + 4, 4, big);
    values.push_back(
        std::bit_cast<double>(big ? std::uint64_t{first} << 32U | second : second << 32U | first));
  }
  return values;
}

std::optional<std::int64_t> DicomDataSet::word(DicomTag tag, std::size_t index) const {
  const DicomElement* element = find(tag);
  if (element == nullptr || element->value.size() < 2 * index + 2) {
    return std::nullopt;
  }
  return number_at(element->value, 2 * index, 2, element->big_endian);
}

std::vector<DicomDataSet> DicomDataSet::items(DicomTag tag) const {
  std::vector<DicomDataSet> sets;
  if (const DicomElement* sequence = find(tag)) {
    DicomElement item = *sequence;
    for (const std::string_view bytes : dicom_item_bytes(*sequence)) {
      item.value = bytes;
      sets.push_back(DicomCursor::inside(item).take_data_set());
    }
  }
  return sets;
}

std::vector<std::string_view> dicom_item_bytes(const DicomElement& element) {
  std::vector<std::string_view> items;
  for (DicomCursor cursor = DicomCursor::inside(element); !cursor.rest().empty();) {
    items.push_back(cursor.take_item());
  }
  return items;
}

DicomFile::DicomFile(const Path& path) : file_(path) {
  const std::size_t start =
      has_dicom_preamble(file_.bytes()) ? kDicomPreambleBytes + kDicomMark.size() : 0;
  DicomCursor meta(file_.bytes().substr(start), false, true);
  const auto past_meta = [&](DicomTag) { return meta.next_tag() >> 16U != kDicomMetaGroup; };
  if (!past_meta(0)) {
    const DicomDataSet about = meta.take_data_set(past_meta);
    syntax_ = about.text(kDicomSyntaxTag);
    sop_class_ = about.code(kDicomStoredClassTag);
  }
  std::string_view body = meta.rest();
  if (syntax_ == "1.2.840.10008.1.2.1.99") {
    inflated_ = inflate_raw(body, kMaxInflatedDicomBytes);
    body = inflated_;
  }
  const bool big_endian =
      syntax_.empty() ? starts_like_bare_big_endian(body) : syntax_ == "1.2.840.10008.1.2.2";
  data_ = DicomCursor(body, big_endian, true).take_data_set([](DicomTag tag) {
    return tag >= kDicomFloatPixels && tag <= kDicomPixels;
  });
  if (data_.find(kDicomClassTag) != nullptr) {
    sop_class_ = data_.code(kDicomClassTag);
  }
}

void DicomFile::release_pages() const {
  constexpr std::size_t kLargeFile = std::size_t{16} << 20U;
  if (const std::string_view bytes = file_.bytes(); bytes.size() > kLargeFile) {
    ::madvise(const_cast<char*>(bytes.data()), bytes.size(), MADV_DONTNEED);
  }
}

}  // namespace fovea
