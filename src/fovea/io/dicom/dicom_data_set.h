// The structure of a DICOM file (PS3.5 and PS3.10). Every length is checked against the file before
// it is used. Failures are InputErrors with the cause but no path.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// The group in the high half, and the element in the low half.
using DicomTag = std::uint32_t;

inline constexpr DicomTag kDicomFloatPixels = 0x7FE00008;
inline constexpr DicomTag kDicomDoublePixels = 0x7FE00009;
inline constexpr DicomTag kDicomPixels = 0x7FE00010;

struct DicomElement {
  std::string_view value;
  /// The value representation, such as "OW". Empty where the file leaves it implicit.
  std::string_view type;
  bool big_endian = false;
  /// The value is a run of items that a delimiter ends, such as compressed pixels.
  bool delimited = false;
};

/// One level of elements, as views into the file. Copies are cheap.
class DicomDataSet {
 public:
  using Elements = std::map<DicomTag, DicomElement>;

  DicomDataSet() : DicomDataSet(Elements()) {}
  explicit DicomDataSet(Elements elements)
      : elements_(std::make_shared<const Elements>(std::move(elements))) {}

  /// Whether there is an element, even an empty one, with a tag from `first` to `last`.
  bool has_any(DicomTag first, DicomTag last) const;

  /// Null if the element is absent or empty.
  const DicomElement* find(DicomTag tag) const;
  /// Without padding; "" if absent.
  std::string text(DicomTag tag) const;
  /// A code or a UID: printable ASCII, cut where that ends.
  std::string code(DicomTag tag) const;
  /// The values of a decimal or integer string. Empty if it is absent or if one is not a number.
  std::vector<double> numbers(DicomTag tag) const;
  std::optional<double> number(DicomTag tag) const;
  /// Binary floats of 4 or 8 `bytes`.
  std::vector<double> floats(DicomTag tag, int bytes) const;
  /// A binary 16-bit value.
  std::optional<std::int64_t> word(DicomTag tag, std::size_t index = 0) const;
  /// The data sets of a sequence.
  std::vector<DicomDataSet> items(DicomTag tag) const;

 private:
  std::shared_ptr<const Elements> elements_;
};

/// The content of each item in a sequence or in compressed pixels.
std::vector<std::string_view> dicom_item_bytes(const DicomElement& element);

/// A file with or without the preamble, read up to and including its pixels.
class DicomFile {
 public:
  explicit DicomFile(const Path& path);

  const DicomDataSet& data() const { return data_; }
  /// The UID of the transfer syntax; "" if the file names none.
  const std::string& syntax() const { return syntax_; }
  /// The UID of the kind of object; "" if the file names none.
  const std::string& sop_class() const { return sop_class_; }
  /// Keeps what has been read of a large file from counting against the memory.
  void release_pages() const;

 private:
  MappedFile file_;
  std::string inflated_;
  std::string syntax_;
  std::string sop_class_;
  DicomDataSet data_;
};

}  // namespace fovea
