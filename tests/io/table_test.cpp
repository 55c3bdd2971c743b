#include "fovea/io/table/table.h"

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/random.h"
#include "fovea/base/text/text.h"
#include "fovea/io/file_resolver.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using namespace std::string_literals;
using Cells = std::vector<std::string>;

Table table_of(const std::string& text, const Cells& expected = {}) {
  const ScratchFolder folder;
  write_file(folder / "t.csv", text);
  return read_table(folder / "t.csv", expected);
}

std::string table_summary(const Table& table) {
  std::string text = join(table.columns, "|");
  for (const TableRow& row : table.rows) {
    text += "/" + join(row.cells, "|");
  }
  return text;
}

std::vector<double> last_column_numbers(const std::string& text) {
  const Table table = table_of(text);
  std::vector<double> values;
  values.reserve(table.rows.size());
  for (const TableRow& row : table.rows) {
    values.push_back(table.number(row, table.columns.size() - 1).value_or(-99));
  }
  return values;
}

}  // namespace

TEST(Table, ARowOfTotalsIsLeftOutWithAWarning) {
  const Table table = parse_table("image,count\r\na,1\r\nb,2\r\nTotal,3\r\n", "t.csv");
  EXPECT_EQ(table_summary(table), "image|count/a|1/b|2");
  EXPECT_EQ(table.warnings,
            Cells{"t.csv:4: the row 'Total' is left out, as it sums up the others"});
  EXPECT_TRUE(parse_table("image,count\na,1\nb,2\n", "t.csv").warnings.empty());
}

TEST(Table, SavedFormsGiveTheSameCells) {
  for (const char* text : {
           "image,label\na.png,José\nb.png,x y\n",
           "image;label\r\na.png;Jose\u0301\r\n;\r\nb.png;x y",
           "image\tlabel\n\n a.png \t\"José\"\n \nb.png\tx y\u00A0\n",
           "Study, 2024\n\nimage;label\na.png;José\nb.png;x y\n",
           "Report,\n,\nimage , label\n,-\na.png, \"José\"\nb.png,x y,\n",
           ",image,label,\n,a.png,José,\n,b.png,x y,\n",
           "sep=;\nimage;label\n=\"a.png\";José\nimage;label\nb.png;x y\nTotal;2\n",
           "```csv\n# a note\nimage,label\na.png,José\nb.png,x y\n```\n",
       }) {
    EXPECT_EQ(table_summary(table_of(text)), "image|label/a.png|José/b.png|x y") << text;
  }
}

TEST(Table, FindsTheHeader) {
  EXPECT_EQ(table_of("Files,Values,\nimage,age,label\na,1,x\nb,2,y\n").header_line, 2);
  EXPECT_EQ(table_of(",image,label\n0,a,x\n1,b,y\n").header_line, 1);
  EXPECT_EQ(table_of("Made,today\nimage,label\na,x\n", {"image", "label"}).header_line, 2);
  EXPECT_EQ(table_of("file,kind\na,image\nb,text\n", {"image", "label"}).header_line, 1);
  EXPECT_TRUE(refuses([] { table_of("a.png,0\nb.png,1\n"); }, ":1: expected a header"));
}

TEST(Table, KeepsLineNumbersAcrossQuotedBreaks) {
  const Table table = table_of("a,b\n\"x\n\"\"y\"\", z\",1\n\nw,2;3\n");
  EXPECT_EQ(table.rows[0].cells[0], "x\n\"y\", z");
  EXPECT_EQ(table.rows[1].line, 5);
  EXPECT_EQ(table.rows[1].cells[1], "2;3");
}

TEST(Table, RefusesWhatCannotBeReadSafely) {
  EXPECT_TRUE(refuses([] { table_of("a,b\nx,1\ny,1,5\nz,2\n"); }, ":3: 3 cells"));
  EXPECT_TRUE(refuses([] { table_of("a,b\n\"x,1\ny,2\n"); }, ":2: a cell starts with a quote"));
  EXPECT_TRUE(refuses([] { table_of("a,b\n\"x,1\n\"y\",2\n"); }, ":2: a cell starts"));
  EXPECT_TRUE(refuses([] { table_of("a,b\n"); }, "no rows"));
  EXPECT_TRUE(refuses([] { table_of(""); }, "empty"));
  EXPECT_TRUE(refuses([] { table_of("a,b\nx," + std::string(kMaxCellBytes + 1, 'y')); }, "limit"));
  EXPECT_TRUE(refuses([] { table_of("a,b\nx" + std::string(kMaxTableColumns, ',')); }, "limit"));
}

TEST(Table, ColumnLookup) {
  const Table table = table_of("Image Name,Anti-TG,x,X,CD4-,b,b\na,1,2,3,4,5,6\n");
  EXPECT_EQ(table.column("image_name"), 0U);
  EXPECT_EQ(table.column("anti tg"), 1U);
  EXPECT_EQ(table.column("X"), 3U);
  EXPECT_FALSE(table.find_column("CD4"));
  EXPECT_TRUE(refuses([&] { table.column("b"); }, "columns 6 and 7"));
  EXPECT_TRUE(refuses([&] { table.column("Anti-GT"); }, "did you mean 'Anti-TG'"));
}

TEST(Table, NumbersFollowTheirColumn) {
  using Values = std::vector<double>;
  EXPECT_EQ(last_column_numbers("a;b\nx;1,234\ny;0,5\nz;NA\n"), (Values{1.234, 0.5, -99}));
  EXPECT_EQ(last_column_numbers("a;b\nx;1.234\ny;2,5\nz;1 000,5\n"), (Values{1234, 2.5, 1000.5}));
  EXPECT_EQ(last_column_numbers("a,b\nx,\"1,234\"\ny,\"1,000.5\"\n"), (Values{1234, 1000.5}));
  EXPECT_EQ(last_column_numbers("a,b\nx,1.234\ny,−2\nz,(3)\nw,１e2\n"),
            (Values{1.234, -2, -3, 100}));
  EXPECT_EQ(last_column_numbers("a;b\n0,5;1.200\n1;41\n"), (Values{1200, 41}));
  EXPECT_EQ(last_column_numbers("a;b\n1.234,5;1.200\n"), Values{1200});
  for (const char* text : {"a;b\nx;1,234\n", "a;b\nx;1.234\n", "a,b\nx,\"1,234\"\n",
                           "a;b\nx;1.234\ny;0,5\nz;0.5\n", "a;b\n0,5;1.200\n"}) {
    EXPECT_TRUE(refuses([&] { last_column_numbers(text); }, ":2: '1")) << text;
  }
  for (const std::string cell : {"inf", "<5", "1.2.3", "12 3", "1-2", "e"}) {
    EXPECT_TRUE(refuses([&] { last_column_numbers("a,b\nx," + cell); }, "number")) << cell;
  }
}

TEST(Table, Cells) {
  EXPECT_EQ(label_text("1.0"), "1");
  EXPECT_EQ(label_text("１２"), "12");
  EXPECT_EQ(label_text("2.000e+00"), "2");
  for (const char* kept : {"1.5", "12e3", "007", "1,000", "v1.0"}) {
    EXPECT_EQ(label_text(kept), kept);
  }
  EXPECT_EQ(parse_boolean("YES"), true);
  EXPECT_EQ(parse_boolean("0,0"), false);
  EXPECT_FALSE(parse_boolean("2"));
  EXPECT_TRUE(is_missing("Not Available"));
  EXPECT_FALSE(is_missing("none"));
  EXPECT_EQ(folded_text("ＣＹＳＴ."), "cyst");
  EXPECT_EQ(folded_text(" BÉNIN  x"), folded_text("béninx"));
}

TEST(CsvWriter, GuardsFormulasAndComesBackUnchanged) {
  EXPECT_EQ(csv_line({"=1+1", "-1.5", "@a,b", "'=x", "it's"}), "'=1+1,-1.5,\"'@a,b\",''=x,it's\n");
  const ScratchFolder folder;
  Random random(Key(1));
  const Cells pieces = {"=",  "+",  "-", "@", "'", "\"", ",", ";",
                        "\t", "\n", "é", "1", "#", " ",  "|"};
  std::vector<Cells> rows(300, Cells(2));
  CsvWriter writer(folder / "t.csv", {"first", "second"});
  for (Cells& row : rows) {
    for (std::string& cell : row) {
      for (std::int64_t count = random.integer(0, 5); count > 0; --count) {
        cell += pieces[random.integer(0, std::ssize(pieces))];
      }
      cell = trim(cell + "x");
    }
    writer.write_row(row);
  }
  writer.commit();
  const Table table = read_table(folder / "t.csv");
  ASSERT_EQ(table.rows.size(), rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    EXPECT_EQ(table.rows[index].cells, rows[index]);
  }
}

TEST(FileResolver, ForgivesOnlyWhereOneFileFits) {
  const ScratchFolder folder;
  const Path root = folder / "data";
  for (const char* name : {"img/007.png", "img/007.txt", "img/Cafe\u0301.PNG", "ct/ID_1a.dcm",
                           "train/cat/1.png", "img/5.png", "img/05.png", "top.png"}) {
    write_file(root / name, "");
  }
  FileResolver resolver(root);
  for (const char* cell : {"img\\007.png", "img/7", "7.0", "007.png", "IMG/7.PNG",
                           "C:\\old\\img\\007.png", "data/img/007.png"}) {
    EXPECT_EQ(resolver.resolve(cell).path, root / "img/007.png") << cell;
  }
  EXPECT_EQ(resolver.resolve("café").path, root / "img/Cafe\u0301.PNG");
  EXPECT_EQ(resolver.resolve("ID_1a").path, root / "ct/ID_1a.dcm");
  EXPECT_EQ(resolver.resolve("05").path, root / "img/05.png");
  EXPECT_NE(resolver.resolve("5").problem.find("fits both"), std::string::npos);
  EXPECT_EQ(resolver.resolve("D:\\a\\top.png").path, root / "top.png");
  for (const char* cell : {"", "0007", "img/007.jpg", "dog/1.png", "C:\\val\\cat\\1.png", "img",
                           "D:\\b\\top.png", "other/top.png"}) {
    const ResolvedFile found = resolver.resolve(cell);
    EXPECT_TRUE(found.path.empty() && !found.problem.empty()) << cell;
  }
}

}  // namespace fovea
