// What a task leaves in the run folder for the report, which can then be made again without the
// task, the model or the data. All text is plain text.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"
#include "fovea/report/charts/count_chart.h"
#include "fovea/report/charts/line_chart.h"

namespace fovea {

inline constexpr int kReportFormatVersion = 1;

/// Colours are 0xRRGGBB.
struct Pen {
  std::uint32_t colour = 0;
  bool dashed = false;
};

/// A closed shape on a panel.
struct PanelOutline {
  /// x, y, x, y and so on, in the panel's pixels.
  std::vector<double> corners;
  Pen pen;
  std::string label;
};

/// Absent without `colours`, which are evenly spaced from `low` to `high`.
struct ColourBar {
  std::vector<std::uint32_t> colours;
  std::string low;
  std::string high;
};

/// One picture.
struct Panel {
  std::string caption;
  /// A PNG or BMP file, in base64.
  std::string image;
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// Enlarged without smoothing, for pictures whose single pixels matter.
  bool shows_pixels = false;
  ColourBar bar;
  std::vector<PanelOutline> outlines;
};

/// The pictures of one sample, side by side.
struct Card {
  std::string title;
  std::string note;
  std::vector<Panel> panels;
};

struct LegendEntry {
  Pen pen;
  std::string label;
};

struct TextTable {
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

struct Section {
  std::string title;
  std::string note;
  std::vector<LineChart> charts;
  std::vector<CountChart> count_charts;
  std::vector<TextTable> tables;
  std::vector<LegendEntry> legend;
  std::vector<Card> cards;
};

struct Material {
  std::vector<Section> sections;
};

inline Path material_path(const Path& run) { return run / "report" / "material.json"; }

void write_material(const Path& run, const Material& material);
/// Empty if the run has none. Throws InputError for a damaged file or a newer format.
Material read_material(const Path& run);

using TextEdit = std::function<std::string(std::string_view)>;
/// With `edit` applied to every text in it, keys too.
Json with_texts_edited(const Json& value, const TextEdit& edit);
Material with_texts_edited(const Material& material, const TextEdit& edit);

/// Throws InputError if `version`, that of the file at `path`, is not one that this release reads.
void require_report_format(std::int64_t version, const Path& path);

std::string base64(std::string_view bytes);

}  // namespace fovea
