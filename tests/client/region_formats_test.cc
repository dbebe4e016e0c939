#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/detection.h"
#include "client/formats/regions.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

using test::Must;
using ::testing::HasSubstr;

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
  EXPECT_EQ(DetectFormat({"x.narrowPeak", "1\t1\t2\n"}), Format::kRegions);
  EXPECT_EQ(DetectFormat(File("track name=x\n1\t1\t2\n")), Format::kRegions);
  EXPECT_EQ(DetectFormat(File("chr1\t1\t2\nchrX 5 9\n")), Format::kRegions);
  EXPECT_EQ(DetectFormat(File("##fileformat=VCFv4.3\n")), Format::kVcf);
  EXPECT_EQ(DetectFormat(File("chris 1 2\n")), Format::kEdgeList);
  EXPECT_EQ(DetectFormat(File("track field\nfield track\n")), Format::kEdgeList);
  for (const char* rows : {"secret\t0\t4\n", "1\t100\t200\n2\t10\t20\n", "a,1,2\n", "1\t1\t5\n", "my rule\t1\t5\n",
                           "seq,start,end\n\"a\",8e02,900\n", "a 1 2\na 3 4\na 9 5\nb 6 7\n"})
    EXPECT_TRUE(MayBeRegions(File(rows))) << rows;
  for (const char* rows : {"1 2 70\n2 3 15\n", "a b 3\n", "a 5 1\n", "1 2\n"})
    EXPECT_FALSE(MayBeRegions(File(rows))) << rows;
}

// As in "a:1:2|b:3:4|", or the error. Warnings go in front.
std::string Spans(const std::string& name, const std::string& text, std::optional<Format> format = std::nullopt) {
  std::string warnings;
  const auto warn = [&](const std::string& message) { warnings += message; };
  const absl::StatusOr<client::Regions> regions = ReadRegions({name, text}, {.format = format, .warn = warn});
  if (!regions.ok()) return std::string(regions.status().message());
  return warnings + absl::StrReplaceAll(AsBed(*regions), {{"\t", ":"}, {"\n", "|"}});
}

TEST(RegionsFile, BedTakesAnyBlanksAndCommasInLaterColumns) {
  for (const char* name : {"f.bed", "f"}) {
    EXPECT_EQ(Spans(name, "chr1 100 200 a 0 + 100 200 255,0,0\nchr2 10 20 c 0 - 10 20 0,0,255\n"),
              "chr1:100:200|chr2:10:20|");
    EXPECT_EQ(Spans(name, "a\t1\t2\na 3  4\t5\t6x\na \t5 6\tmy \"name (\t\t+\n"), "a:1:2|a:3:4|a:5:6|");
    EXPECT_EQ(Spans(name, "\"a b\"\t1\t2\n\"c\"\t3\t4\n"), "a b:1:2|c:3:4|");
  }
  EXPECT_EQ(Spans("f.csv", "track one,1,2\nbrowser,3,4\n"), "track one:1:2|browser:3:4|");
  EXPECT_EQ(Spans("f", "#bin\tchrom\tchromStart\tchromEnd\n585\tchr1\t5\t9\n"), "chr1:5:9|");
}

TEST(RegionsFile, NoColumnShifts) {
  EXPECT_THAT(Spans("f.bed", "chr1\t\t200\t500\nchr1\t900\t950\t1\n"),
              HasSubstr("f.bed:1: the cell of the start is empty"));
  EXPECT_THAT(Spans("f.bed", "a\t1\t2\na\t5\t\t9\n"), HasSubstr("f.bed:2: the cell of the end is empty"));
  EXPECT_THAT(Spans("f.bed", "a\t1\t2\n\t5\t7\t9\n"), HasSubstr("f.bed:2: the cell of the pattern is empty"));
  EXPECT_THAT(Spans("f.csv", "a,1,2\na,,5,9\n"), HasSubstr("f.csv:2: the start, field 2, is empty"));
  EXPECT_THAT(Spans("f", "chrom,start,end\na,1,2\na,1,200,2,400\n"), HasSubstr("f:3: expected no more fields"));
  EXPECT_THAT(Spans("f", "a,1,2\nb,1,2\nc 1 2\n"),
              HasSubstr("f:3: expected a pattern, a start and an end with commas"));
  const std::string mixed = "chr1\t1\t5\nchr1 2\t7\t9\n";
  EXPECT_THAT(Spans("f.bed", mixed), HasSubstr("f.bed:2: tabs and spaces are mixed"));
  EXPECT_EQ(Spans("f.bed", mixed, Format::kBlanks), "chr1:1:5|chr1:2:7|");
  EXPECT_EQ(Spans("f.tsv", mixed), "chr1:1:5|chr1 2:7:9|");
}

TEST(RegionsFile, ACommentThatCouldBeARowIsNotSkippedInSilence) {
  EXPECT_THAT(Spans("f.bed", "a\t1\t2\n#b\t3\t4\n"),
              ::testing::MatchesRegex("f.bed:2: this line is skipped.*tsva:1:2\\|"));
  EXPECT_EQ(Spans("f.bed", "# note\na\t1\t2\n#b\t3\t4\n", Format::kTsv), "a:1:2|#b:3:4|");
  EXPECT_THAT(Spans("f.csv", "a,1,2\n#b,3,4\n"), ::testing::EndsWith("a:1:2|#b:3:4|"));
}

// The expected spans are those of bedtools 2.30, except where it fails.
TEST(RegionsFile, AVariantSpansItsReferenceOrWhatItsInfoSays) {
  const auto span = [](const std::string& reference, const std::string& alternative, const std::string& info) {
    return Spans("f",
                 absl::StrCat("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n1\t100\t15041\t",
                              reference, "\t", alternative, "\t.\t.\t", info, "\n"));
  };
  EXPECT_EQ(span("AC", "A", "."), "1:99:101|");
  EXPECT_EQ(span("ACG", "A,<NON_REF>", "END=200"), "1:99:102|");
  EXPECT_EQ(span("A", "<DEL>", "CIEND=-5,5;END=500;SVLEN=-50"), "1:99:500|");
  EXPECT_EQ(span("A", "<DEL>", "SVLEN=-50;END=500"), "1:99:149|");
  EXPECT_EQ(span("A", "<DUP>", "SVLEN=-80,70"), "1:99:179|");
  EXPECT_EQ(span("A", "<INS:ME:ALU>", "SVLEN=50"), "1:99:99|");
  EXPECT_EQ(span("A", "<DEL>", "SVLEN=.;END=300"), "1:99:300|");
  EXPECT_EQ(span("A", "<*>", "DP=3"), "1:99:100|");
  EXPECT_THAT(span("A", "<INV>", "END=50"), HasSubstr("f:3: the start 99 is past the end 50"));
  EXPECT_EQ(Spans("f.vcf", "1\t5\t77\tA\tC\n", Format::kTsv), "1:4:5|");
  EXPECT_THAT(Spans("f.vcf", "1\t0\t.\tA\tC\n"), HasSubstr("counts from 1"));
  EXPECT_THAT(Spans("f", "1 5 . A C\n", Format::kVcf), HasSubstr("with tabs"));
}

TEST(RegionsFile, GffCountsFromOneAndIncludesItsEnd) {
  const std::string rows =
      "chr1\tmy lab\texon\t100\t200\t.\t+\t.\tgene_id \"a\"; n \"#1\"\n###\nchr1\t.\tgene\t5\t5\t.\t.\t.\tID=b\n";
  for (const auto& [name, text] : {std::pair("f.gtf", rows), std::pair("f", rows),
                                   std::pair("f", "##gff-version 3\n" + rows + "##FASTA\n>chr1\nACGT\n")}) {
    EXPECT_EQ(Spans(name, text), "chr1:99:200|chr1:4:5|") << name;
    EXPECT_TRUE(IsRegions(DetectFormat({name, text})));
  }
  EXPECT_THAT(Spans("f.gff3", "chr1\t1\t2\n"), HasSubstr("f.gff3:1: expected GFF's"));
}

}  // namespace
}  // namespace knaster::formats
