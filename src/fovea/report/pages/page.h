// The parts that every page is built from. Arguments are plain text unless they are named markup.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/report/material.h"

namespace fovea {

struct PlotFile {
  /// A safe file name.
  std::string name;
  std::string svg;
};

/// One HTML page, and each of its charts as a file.
class Page {
 public:
  /// `lead` is markup that goes between a section's note and its charts. A section with nothing in
  /// it is left out.
  void add(const Section& section, std::string_view lead = "");
  /// A chart that takes the page's whole width, as markup for a `lead`.
  std::string wide_chart(const LineChart& chart);

  /// With `is_live` the page reloads itself.
  std::string html(std::string_view title, std::string_view header_markup, bool is_live) const;
  const std::vector<PlotFile>& plots() const { return plots_; }
  /// Those of the sections.
  const std::vector<TextTable>& tables() const { return tables_; }

 private:
  std::string keep_plot(const std::string& name, const std::string& svg);

  std::string links_;
  std::string body_;
  std::vector<PlotFile> plots_;
  std::vector<TextTable> tables_;
  UniqueNames plot_names_;
};

std::string table_markup(const TextTable& table);
/// A table of cells that are markup already.
std::string table_of_markup(const TextTable& table);
/// A shell command, with a button that copies it.
std::string command_markup(std::string_view command);
/// `kind` is "warning" or "failure".
std::string notice_markup(std::string_view kind, std::string_view text);

/// Whether a file that starts with these bytes is such a page, and so may be replaced.
bool starts_like_page(std::string_view start);

}  // namespace fovea
