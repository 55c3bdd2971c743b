// Text for HTML and SVG. Whatever a user named reaches a page only through escape_markup().
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fovea {

/// Any bytes as text for XML or HTML, in an element or a quoted attribute. What XML cannot hold
/// (control characters, broken UTF-8) becomes U+FFFD.
std::string escape_markup(std::string_view text);

/// `<tag attributes>text</tag>` with the text escaped, or nothing for an empty text.
std::string text_element(std::string_view tag, std::string_view text,
                         std::string_view attributes = "");
/// The same around markup.
std::string element(std::string_view tag, std::string_view markup,
                    std::string_view attributes = "");

std::string svg_text(double x, double y, std::string_view text, std::string_view attributes = "");
/// A whole file, or a part of an HTML page, with `title` at its top.
std::string svg_figure(double width, double height, std::string_view title, std::string_view body);

/// About how wide a text is in a figure's type.
double text_width(std::string_view text);
/// Shortened in the middle until it is no wider than `width`.
std::string fitted_text(std::string_view text, double width);

/// Four significant digits, or "undefined" for NaN.
std::string number_text(double value);
/// Whether a text is a number or an interval as number_text() writes them.
bool is_figure(std::string_view text);

/// "1 step", "12,000 steps".
std::string counted(std::int64_t count, std::string_view thing);

}  // namespace fovea
