// The files of regions and of programs: BED, .npy and the three forms of a program.
#include <random>

#include "absl/strings/str_cat.h"
#include "client/formats/format.h"
#include "client/formats/npy.h"
#include "client/formats/program_file.h"
#include "client/formats/regions.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

using namespace std::string_literals;
using test::Must;

std::string AsBed(const client::RegionsView& regions) {
  return Written([&](Output& output) { WriteRegions(regions, output); });
}

TEST(RegionsFile, EverySpellingGivesTheSameRows) {
  const client::Regions expected = {{1, 0}, {800, 0}, {830, 4294967295}, {"chr1", "chr2"}};
  for (const char* text : {
           "chr2\t800\t830\nchr1\t0\t4294967295\n",
           "\xEF\xBB\xBF"
           "chr2\t800\t830\r\n\r\nchr1\t0\t4294967295",
           "chr2\t800\t830\rchr1\t0\t4294967295\r",
           "browser position chr1:1-5\ntrack name=\"a, b, c\"\n# 1 2\nchr2\t8e02\t830.0\tname "
           "\xFF\t+\n\t\t\nchr1\t0\t4294967295\t\"\n",
           "#chrom\tchromStart\tchromEnd\nchr2\t800\t830\nchr1\t0\t4294967295\n",
           "chr2 800 830\n  chr1   0  4294967295  \n",
           "Peaks of 2026, second run\n\nPATTERN,Start,End\nchr2, 800, 830\n,,\n\"chr1\",\"0\",4294967295\n",
           "sep=;\nchr2;800;830;1,5\nchr1;0;4294967295;2,5\n",
           "id,end,start,chrom\n1,830,800,chr2\n2,4294967295,0,chr1\n",
       }) {
    const auto regions = ReadRegions(File(text), {});
    EXPECT_TRUE(regions.ok() && *regions == expected) << text << regions.status();
  }
  EXPECT_EQ(Must(ReadRegions(File("a,b,c\nchr2,800,830\nchr1,0,4294967295"), {.header = true})), expected);
  EXPECT_EQ(Must(ReadRegions(File(""), {})), client::Regions());
  EXPECT_EQ(AsBed(Must(ReadRegions(File("track\t1\t2\nmy rule, \xC3\xA9\t3\t4\n"), {}))),
            "track\t1\t2\nmy rule, \xC3\xA9\t3\t4\n");
}

TEST(RegionsFile, ErrorsNameTheLine) {
  const auto read = [](const std::string& second) { return ReadRegions(File("a\t1\t2\n" + second), {}); };
  EXPECT_THAT(read("a\t5\t4\n"), Refused("f:2: the start 5 is past the end 4"));
  EXPECT_THAT(read("a\t-1\t4\n"), Refused("f:2: the start \"-1\" is not a whole number"));
  EXPECT_THAT(read("a\t1\t4294967296\n"), Refused("f:2: the end \"4294967296\""));
  EXPECT_THAT(read("a\t1\t100000000000\n"), Refused("f:2: the end"));
  EXPECT_THAT(read("a\t1\t2.5\n"), Refused("f:2: the end \"2.5\""));
  EXPECT_THAT(read("a\t1,000\t2,000\n"), Refused("f:2: the start \"1,000\""));
  EXPECT_THAT(read("a\t1\t2.000\n"), Refused("f:2: the point in the end \"2.000\" may separate thousands"));
  EXPECT_THAT(read("a\t1"), Refused("f:2: expected a pattern, a start and an end"));
  EXPECT_THAT(read("\t1\t2\n"), Refused("f:2: "));
  EXPECT_THAT(read("\xE9\t1\t2\n"), Refused("f:2: this is not UTF-8"));
  EXPECT_THAT(ReadRegions(File("a,b,c\nx,1,2\n"), {}), Refused("--header"));
}

TEST(RegionsFile, ALargeFileKeepsItsOrderAndItsFirstError) {
  std::mt19937 random;
  std::string text;
  for (int row = 0; row < 200'000; ++row) {
    const uint32_t end = random() >> random() % 32;
    absl::StrAppend(&text, "p", random() % (row + 1) % 300, "\t", end / 3, "\t", end, "\n");
  }
  const client::Regions regions = Must(ReadRegions(File("# a\n" + text + "\n\n"), {}));
  EXPECT_TRUE(std::ranges::is_sorted(regions.pattern_names));
  EXPECT_TRUE(AsBed(regions) == text);
  EXPECT_THAT(ReadRegions(File(text + "x\n" + text + "y\n"), {}), Refused("f:200001: "));
}

TEST(RegionsFile, SortedRowsArePrintedInByteOrderOfTheirPatterns) {
  const client::Regions regions = {{0, 0, 1, 9, 10}, {1, 2, 3, 4, 5}, {6, 7, 8, 9, 10}, {"b", "B"}};
  EXPECT_EQ(Written([&](Output& output) { WriteSortedRegions(regions, output); }),
            "10\t5\t10\n9\t4\t9\nB\t3\t8\nb\t1\t6\nb\t2\t7\n");
}

TEST(RegionsFile, IsToldFromAnEdgeList) {
  EXPECT_EQ(DetectFormat(File("pattern,start,end\na,1,2\n")), Format::kRegions);
  EXPECT_EQ(DetectFormat({"x.BED.gz", "a\t1\t2\n"}), Format::kRegions);
  EXPECT_EQ(DetectFormat(File("start,end,weight\n1,2,3\n")), Format::kEdgeList);
}

Input Npy(const std::string& descr, const std::string& shape, const std::string& data, const char* fortran = "False") {
  const std::string header =
      absl::StrCat("{'descr': '", descr, "', 'fortran_order': ", fortran, ", 'shape': (", shape, "), }\n");
  return File("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data);
}

TEST(NpyFile, OtherLayoutsAndTypesAreConverted) {
  EXPECT_EQ(Must(ReadNpy(Npy(">u4", "1,", "\0\0\1\2"s))), "\2\1\0\0"s);
  EXPECT_EQ(Must(ReadNpy(Npy("<i8", "", "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"), v1::SCALAR_TYPE_I32)), "\xFF\xFF\xFF\xFF");
  EXPECT_EQ(Must(ReadNpy(Npy("<f8", "1,", "\0\0\0\0\0\0\xF0\x3F"s), v1::SCALAR_TYPE_F32)), "\0\0\x80\x3F"s);
  EXPECT_EQ(Must(ReadNpy(Npy("|b1", "2, 3", "\1\0\1\0\0\1"s, "True"))), "\1\1\0\0\0\1"s);
  EXPECT_EQ(Must(ReadNpy(Npy("<f4", "0, 3", ""))), "");
  const std::string written = Written([](Output& output) { WriteNpy("12345678", v1::SCALAR_TYPE_U64, output); });
  EXPECT_EQ(written.size(), 128 + 8);
  EXPECT_EQ(Must(ReadNpy(File(written), v1::SCALAR_TYPE_U64)), "12345678");
}

TEST(NpyFile, WhatWouldBeLostIsRefused) {
  EXPECT_THAT(ReadNpy(Npy("|i1", "2,", "\1\xFF"), v1::SCALAR_TYPE_U32), Refused("element 1 is -1, which is no u32"));
  EXPECT_THAT(ReadNpy(Npy("<f4", "1,", "\0\0\0\x3F"s), v1::SCALAR_TYPE_I32), Refused("0.5"));
  EXPECT_THAT(ReadNpy(Npy("<i8", "0,", "")), Refused("programs have no type"));
  EXPECT_THAT(ReadNpy(Npy("<c8", "0,", "")), Refused("\"c8\""));
  EXPECT_THAT(ReadNpy(Npy("<u4", "4294967296, 4294967296", "")), Refused("shape"));
  const std::string whole(Npy("<u4", "2,", "12345678").bytes());
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(ReadNpy(File(whole.substr(0, size))), Refused("f: ")) << size;
}

TEST(ProgramFile, AllThreeFormsRoundTrip) {
  const v1::Program program = Must(ReadProgram(File("\xEF\xBB\xBF# a\rnodes { op: OP_RETURN }\r\nbody: 0")));
  EXPECT_EQ(program.nodes_size(), 1);
  for (const char* extension : {".json", ".binpb", ".txtpb"}) {
    const std::string bytes = Written([&](Output& output) { CHECK_OK(WriteProgram(program, extension, output)); });
    EXPECT_EQ(Must(ReadProgram(File(bytes))).SerializeAsString(), program.SerializeAsString()) << extension;
    EXPECT_THAT(ReadProgram(File(bytes.substr(0, bytes.size() - 2))), Refused("f:")) << extension;
  }
  EXPECT_THAT(ReadProgram(File("\n\nnodes { op: OP_PLUS }")), Refused("f:3: "));
}

}  // namespace
}  // namespace knaster::formats
