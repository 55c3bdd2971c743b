#include "fovea/io/dicom/series/dicom_phase.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "fovea/base/text/text.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

constexpr char kPhaseSeparator = '|';

enum class TraitForm : std::uint8_t { text, counts, floats, doubles };

struct TraitField {
  DicomTag tag = 0;
  TraitForm form = TraitForm::text;
  /// The functional group that holds it in an enhanced file.
  DicomTag group = 0;
};

struct PhaseTrait {
  std::string_view name;
  /// The first that is there counts.
  std::array<TraitField, 2> fields;
};

constexpr DicomTag kFrameContentGroupTag = 0x00209111;
constexpr DicomTag kDiffusionGroupTag = 0x00189117;

constexpr std::array<PhaseTrait, 15> kPhaseTraits{{
    {"echo", {{{0x00180086}}}},
    {"time point", {{{0x00209128, TraitForm::counts, kFrameContentGroupTag}, {0x00200100}}}},
    {"b-value", {{{0x00189087, TraitForm::doubles, kDiffusionGroupTag}}}},
    {"echo time", {{{0x00189082, TraitForm::doubles, 0x00189114}, {0x00180081}}}},
    {"image type", {{{0x00089007, TraitForm::text, 0x00189226}, {0x00080008}}}},
    {"stack", {{{0x00209056, TraitForm::text, kFrameContentGroupTag}}}},
    // Siemens and GE keep the b-value in private fields.
    {"diffusion weighting", {{{0x0019100C}, {0x00431039}}}},
    {"gradient", {{{0x00189089, TraitForm::doubles}}}},
    {"inversion time", {{{0x00180082}}}},
    {"sequence or kernel", {{{0x00180024}, {0x00181210}}}},
    {"cardiac phase", {{{0x00209241, TraitForm::floats, 0x00189118}}}},
    {"trigger time", {{{0x00209153, TraitForm::doubles, 0x00189118}, {0x00181060}}}},
    {"acquisition", {{{0x00200012}}}},
    {"time", {{{0x00189074, TraitForm::text, kFrameContentGroupTag}, {0x00080032}}}},
    {"index", {{{0x00209157, TraitForm::counts, kFrameContentGroupTag}}}},
}};

std::string trait_value(const DicomDataSet& data, const TraitField& field) {
  constexpr std::size_t kMostBytes = 64;
  const DicomElement* element = field.tag == 0 ? nullptr : data.find(field.tag);
  if (element == nullptr) {
    return "";
  }
  if (field.form == TraitForm::text) {
    const std::vector<double> numbers = data.numbers(field.tag);
    return numbers.size() == 1 ? fmt::format("{}", numbers[0]) : data.code(field.tag);
  }
  if (element->value.size() > kMostBytes) {
    return "";
  }
  std::vector<std::string> parts;
  if (field.form == TraitForm::counts) {
    for (std::size_t at = 0; at + 4 <= element->value.size(); at += 4) {
      parts.push_back(std::to_string(number_at(element->value, at, 4, element->big_endian)));
    }
  } else {
    for (const double value : data.floats(field.tag, field.form == TraitForm::floats ? 4 : 8)) {
      parts.push_back(fmt::format("{:.5g}", value));
    }
  }
  return join(parts, "\\");
}

}  // namespace

std::string read_phase(const FrameSettings& settings, std::size_t frame) {
  std::string phase;
  for (const PhaseTrait& trait : kPhaseTraits) {
    std::string value;
    for (const TraitField& field : trait.fields) {
      if (value.empty()) {
        value =
            trait_value(field.group == 0 ? settings.top() : settings.of(frame, field.group), field);
      }
    }
    std::erase(value, kPhaseSeparator);
    phase += value + kPhaseSeparator;
  }
  phase.erase(phase.find_last_not_of(kPhaseSeparator) + 1);
  return phase;
}

std::vector<std::string> phase_values(std::string_view phase) {
  std::vector<std::string> values = split(phase, kPhaseSeparator);
  values.resize(kPhaseTraits.size());
  return values;
}

std::string_view phase_trait_name(std::size_t trait) { return kPhaseTraits.at(trait).name; }

}  // namespace fovea
