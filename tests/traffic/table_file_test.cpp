#include <gmock/gmock.h>

#include "tests/traffic/bench.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr const char* kMessages = "{type: messages, file: m.csv}";

std::vector<Carried> play(const std::string& text) {
  Bench bench;
  bench.write("m.csv", text);
  return bench.play(kMessages);
}

std::string refusal(const std::string& text) {
  Bench bench;
  bench.write("m.csv", text);
  return bench.refusal(kMessages);
}

TEST(MessageFile, HeadingsGiveUnits) {
  for (const char* text :
       {"src,dst,size_bytes,at (ns)\n0,1,2048,3000\n",
        "Source Node,Target Node,Message Size [KiB],time_us\n0,1,2,3\n",
        "src dst bytes cycle\n0 1 2048 3000\n", "# src dst size (KiB) at [us]\n0 1 2 3\n"}) {
    const auto carried = play(text);
    ASSERT_EQ(carried.size(), 1);
    EXPECT_EQ(carried[0].message.size, Words{512}) << text;
    EXPECT_EQ(carried[0].message.created, Tick{3000}) << text;
  }
}

TEST(MessageFile, AColumnThatLooksLikeAnAbsentOneIsRefused) {
  EXPECT_THAT(refusal("src,dst,size (flits)\n0,1,2\n"), HasSubstr("looks like 'size'"));
  EXPECT_THAT(refusal("src,dst,payload_bytes\n0,1,2\n"), HasSubstr("looks like 'size'"));
  EXPECT_THAT(refusal("src,dst,Length\n0,1,2\n"), HasSubstr("looks like 'size'"));
  EXPECT_THAT(refusal("src,dst,num_flits\n0,1,2\n"), HasSubstr("looks like 'size'"));
  EXPECT_THAT(refusal("tick,src,dst\n5,1,2\n"), HasSubstr("looks like 'at'"));
  EXPECT_THAT(refusal("src,dst,issued_ns\n0,1,2\n"), HasSubstr("looks like 'at'"));
  EXPECT_THAT(refusal("src,dst,at,time unit\n0,1,2,us\n"), HasSubstr("seems to give units"));
  EXPECT_THAT(refusal("src dst at us\n0 1 2\n"), HasSubstr("seems to give units"));
  EXPECT_EQ(refusal("src,dst,size,size_class,flow_id,remark\n0,1,2,small,7,x\n"), "accepted");
}

TEST(MessageFile, RowsOfTotalsOrUnitsAreNotMessages) {
  EXPECT_THAT(refusal("id,src,dst\na,0,1\nb,1,2\nTotal,1,3\n"),
              HasSubstr(":4: this row holds totals"));
  EXPECT_THAT(refusal("src,dst,at\n,,(ns)\n0,1,5\n"), HasSubstr(":2: this row holds units"));
}

TEST(MessageFile, AfterNamesTheFilesOwnIds) {
  for (const char* rows :
       {"1,0,1,64,\n2,1,2,8,\n3,2,3,4,1\n", "9,0,1,64,\n0,1,2,8,\n4,2,3,4,9.0\n",
        "load,0,1,64,\nping,1,2,8,\nuse,2,3,4,load ping\n", "0,0,1,64,\n1,1,2,8,\n2,2,3,4,0\n"}) {
    EXPECT_EQ(play(std::string("id,src,dst,size,after\n") + rows).at(2).message.created, Tick{65})
        << rows;
  }
  const std::string header = "id,src,dst,after\n";
  EXPECT_THAT(refusal(header + "1,0,1,\n2,0,1,0\n"), HasSubstr(":3: after: expected the id"));
  EXPECT_THAT(refusal(header + "1,0,1,\n1,0,1,1\n"), HasSubstr("two messages have the id '1'"));
  EXPECT_THAT(refusal(header + "1,0,1,\n,0,1,1\n"), HasSubstr(":3: id:"));
  EXPECT_THAT(refusal(header + ",0,1,\n5,0,1,0\n"), HasSubstr(":3: id:"));
}

}  // namespace
}  // namespace flitsim
