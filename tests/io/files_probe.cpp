// Shows what the readers of tables and weights make of files: one line of JSON for each.
//   files_probe table|weights|hub ARGUMENT...
//   files_probe encoded FILE...    Each table is in the encoding that its stem names.
#include <iostream>

#include "fovea/base/error.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/text_file.h"
#include "fovea/weights/hub/hub.h"
#include "fovea/weights/pytorch/pytorch_writer.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea {
namespace {

Json probed_table(const Path& path) {
  const Table table = read_table(path, {"image", "label"});
  Json columns = Json::object();
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const bool numeric = table.is_numeric(column);
    for (const TableRow& row : table.rows) {
      columns[table.columns[column]].push_back(
          numeric ? json_number(table.number(row, column).value_or(NAN)) : Json(row.cells[column]));
    }
  }
  return {{"columns", columns}, {"last_line", table.rows.back().line}};
}

// The tensors go to FILE.weights and FILE.others, in the current folder.
Json probed_weights(const Path& path) {
  const WeightFile file = read_weights(path);
  write_pytorch_weights(path.filename().string() + ".weights", file.weights);
  write_pytorch_weights(path.filename().string() + ".others", file.other_tensors);
  return {{"key", file.weights_key}, {"values", file.values}};
}

Json probed_file(const std::string& kind, const std::string& argument) {
  try {
    if (kind == "encoded") {
      set_text_encoding(Path(argument).stem().string());
      return probed_table(argument);
    }
    return kind == "table"     ? probed_table(argument)
           : kind == "weights" ? probed_weights(argument)
                               : Json{{"path", hub_file(argument).string()}};
  } catch (const InputError& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace
}  // namespace fovea

int main(int count, char** arguments) {
  try {
    for (int index = 2; index < count; ++index) {
      std::cout << fovea::json_text(fovea::probed_file(arguments[1], arguments[index])) << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
