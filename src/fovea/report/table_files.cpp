#include "fovea/report/table_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::string_view kLatexStart = "% Made by Fovea\n";

std::string escape_latex(std::string_view text) {
  // Braces keep `[` and `*` from joining the command before them, and break ligatures such as `--`.
  static const std::map<char, std::string> commands = {{'\\', R"(\textbackslash{})"},
                                                       {'^', R"(\textasciicircum{})"},
                                                       {'~', R"(\textasciitilde{})"},
                                                       {'<', R"(\textless{})"},
                                                       {'>', R"(\textgreater{})"},
                                                       {'|', R"(\textbar{})"},
                                                       {'`', R"(\textasciigrave{})"},
                                                       {'[', "{[}"},
                                                       {'*', "{*}"},
                                                       {'"', R"(\texttt{"})"}};
  std::string escaped;
  char previous = 0;
  for (const char letter : text) {
    if (commands.contains(letter)) {
      escaped += commands.at(letter);
    } else if (std::string_view("#$%&_{}").find(letter) != std::string_view::npos) {
      escaped += {'\\', letter};
    } else {
      escaped +=
          letter == previous && (letter == '-' || letter == '\'' || letter == ',') ? "{}" : "";
      escaped += std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? ' ' : letter;
    }
    previous = letter;
  }
  return escaped;
}

std::string latex_row(std::vector<std::string> cells) {
  std::ranges::transform(cells, cells.begin(), escape_latex);
  return join(cells, " & ") + " \\\\\n";
}

}  // namespace

std::string table_file_stem(const TextTable& table) {
  constexpr std::size_t kLongestStem = 60;
  std::string title = lowercase(table.title.substr(0, kLongestStem));
  std::ranges::replace_if(
      title, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> words = split(title, ' ');
  std::erase(words, "");
  return words.empty() ? "table" : join(words, "_");
}

std::string table_csv(const TextTable& table) {
  std::string text = table.columns.empty() ? "" : csv_line(table.columns);
  for (const std::vector<std::string>& row : table.rows) {
    text += csv_line(row);
  }
  return text;
}

std::string table_latex(const TextTable& table) {
  std::size_t width = std::max<std::size_t>(table.columns.size(), 1);
  std::string rows = table.columns.empty() ? "" : latex_row(table.columns) + "\\hline\n";
  for (const std::vector<std::string>& row : table.rows) {
    width = std::max(width, row.size());
    rows += latex_row(row);
  }
  return fmt::format(
      "{}\\begin{{table}}\n\\centering\n\\caption{{{}}}\n\\begin{{tabular}}{{l{}}}\n\\hline\n{}"
      "\\hline\n\\end{{tabular}}\n\\end{{table}}\n",
      kLatexStart, escape_latex(table.title), std::string(width - 1, 'r'), rows);
}

bool is_own_table(const Path& file) {
  const Path latex = Path(file).replace_extension(".tex");
  return (file.extension() == ".tex" || file.extension() == ".csv") &&
         std::filesystem::is_regular_file(latex) &&
         read_file_start(latex, kLatexStart.size()) == kLatexStart;
}

}  // namespace fovea
