#include "core/config/csv.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "core/read.h"
#include "tests/core/refusal.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Csv : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  CsvReader open(const std::string& text) const {
    std::ofstream(path_, std::ios::binary) << text;
    return {path_, {{"name"}, {"count", true, {"n"}}, {"share", false}}};
  }

  std::vector<std::string> rows(const std::string& text) const {
    std::vector<std::string> all;
    for (CsvReader reader = open(text); reader.next();) {
      const double share = reader[2].is_null() ? 1 : read_real(reader[2], 0, 1);
      all.push_back(reader[0].text() + " " + std::to_string(read_integer(reader[1], 0)) + " " +
                    std::to_string(static_cast<int>(100 * share)));
    }
    return all;
  }

  std::string error(const std::string& text) const {
    return refusal([&] { rows(text); });
  }

 private:
  std::filesystem::path path_ = testing::TempDir() + "flitsim_" + std::to_string(getpid()) + ".csv";
};

TEST_F(Csv, SpreadsheetFormsReadLikeTheCleanFile) {
  for (const char* text : {
           "name,count,share\na,1,0.5\nb,2,\n",
           "\xEF\xBB\xBF\"Name\",\"COUNT\",\"share\"\r\n\"a\",\"1\",\"0.5\"\r\n\"b\",\"2\",\"\"",
           "name,count,share\ra,1,0.5\rb,2\r",
           "name;count;share\na;1;0,5\nb;2;\n",
           "sep=|\nname|count|share\na|1|50%\nb|2|\n",
           "share\tremark\tn\tname\n0.5\tx, y\t1\ta\n\t\t2\tb\n",
           "Flows, by name;;\n\nname;count;share\n;;\n a ; 1.0 ;0.5;\nb;2\n",
           "name,count,share\na,1,0.5\n\n# a remark\nname,count,share\nb,2\n",
       }) {
    EXPECT_THAT(rows(text), ElementsAre("a 1 50", "b 2 100")) << text;
  }
}

TEST_F(Csv, ErrorsGiveTheLineAndColumn) {
  EXPECT_THAT(error("title\r\n\r\nname,count\r\n\"two\r\nlines\",1\r\nb,x\r\n"),
              HasSubstr(".csv:6: count:"));
  EXPECT_THAT(error("name,count\n,1\n"), HasSubstr(".csv:2: name:"));
  EXPECT_THAT(error("name,cuont\na,1\n"), HasSubstr("no column 'count'"));
  EXPECT_THAT(error("name,count,n\n"), HasSubstr("twice"));
  EXPECT_THAT(error(""), HasSubstr("no header"));
  EXPECT_THAT(error("name,count,share\na,1,0,5\n"), HasSubstr(".csv:2: the row has 4 cells"));
  EXPECT_THAT(error("name,count\na,1\n\"b,2\nc,3\n"), HasSubstr(".csv:3: a quote is never closed"));
  EXPECT_THAT(error("name;count\na;1.000\n"), HasSubstr("thousands"));
  EXPECT_THAT(error(std::string("\xFF\xFEn\0a\0", 6)), HasSubstr("UTF-16"));
}

TEST_F(Csv, RowsSpanBlocks) {
  constexpr int kRows = 30'000;
  std::string text = "name,count\r\n";
  for (int row = 0; row < kRows; ++row) text += "\"a,b\"," + std::to_string(row) + "\r\n";
  CsvReader reader = open(text);
  for (int row = 0; row < kRows; ++row) {
    ASSERT_TRUE(reader.next());
    ASSERT_EQ(reader[0].text(), "a,b");
    ASSERT_EQ(read_integer(reader[1], 0), row);
    ASSERT_EQ(reader.place().line, row + 2);
  }
  EXPECT_FALSE(reader.next());
}

TEST_F(Csv, IgnoredColumnsAreNamed) {
  std::vector<std::string> notes;
  open("name,colour,count\n").note_ignored_columns(notes);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("'colour'")));
}

TEST_F(Csv, TextIsNeverAFormulaAndReadsBack) {
  EXPECT_EQ(csv_text("=1+1"), "'=1+1");
  for (const std::string text : {"=1+1", "'=1", "@a,\"b\"", "it's", "two\nlines"}) {
    EXPECT_THAT(rows("name,count\n" + csv_text(text) + ",1\n"), ElementsAre(text + " 1 100"));
  }
}

}  // namespace
}  // namespace flitsim
