#include "fovea/io/image/length_units.h"

#include <map>
#include <string>

#include "fovea/base/text/text.h"

namespace fovea {

std::optional<double> millimetres_per(std::string_view unit) {
  constexpr double inch = kMillimetresPerInch;
  static const std::map<std::string, double, std::less<>> kUnits{
      {"pm", 1e-9},
      {"angstrom", 1e-7},
      {"nm", 1e-6},
      {"nanometer", 1e-6},
      {"nanometre", 1e-6},
      {"um", 1e-3},
      {"micron", 1e-3},
      {"micrometer", 1e-3},
      {"micrometre", 1e-3},
      {"mm", 1},
      {"millimeter", 1},
      {"millimetre", 1},
      {"cm", 10},
      {"centimeter", 10},
      {"centimetre", 10},
      {"dm", 100},
      {"m", 1e3},
      {"meter", 1e3},
      {"metre", 1e3},
      {"km", 1e6},
      {"in", inch},
      {"inch", inch},
      {"inches", inch},
      {"ft", 12 * inch},
      // The micro sign and the angstrom: in UTF-8, as their look-alikes, in Latin-1, and escaped.
      {"\u00b5m", 1e-3},
      {"\u03bcm", 1e-3},
      {"\xb5m", 1e-3},
      {"\\u00b5m", 1e-3},
      {"\\u03bcm", 1e-3},
      {"\u00c5", 1e-7},
      {"\u212b", 1e-7},
      {"\xc5", 1e-7},
      {"\\u00c5", 1e-7},
      {"\\u212b", 1e-7}};
  std::string name = lowercase(trim(unit));
  if (!kUnits.contains(name) && name.ends_with('s')) {
    name.pop_back();
  }
  const auto found = kUnits.find(name);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace fovea
