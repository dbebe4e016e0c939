// How the dialect of a table is chosen, and what happens to a line that does not fit it or could mean two things.
#include "client/formats/merge_pairs.h"
#include "client/formats/op_costs.h"
#include "tests/client/graphs.h"

namespace knaster::formats {
namespace {

TEST(Dialect, ATableReadsTheSameHoweverItWasSaved) {
  for (const char* text : {"a b\nb c\n",
                           "a\tb\r\nb\tc",
                           "a,b\rb,c\r",
                           "a;b\n\n;;\nb;c;\n",
                           "  a  b\n b \t c \n",
                           "a, b\nb ,c\n",
                           "a,\tb\nb,\tc\n",
                           "a\tb\n\t\t\nb\tc\t\n",
                           "\"a\",\"b\"\n\"\",\"\"\n\"b\",\"c\"\n",
                           "\"a\" \"b\"\n\"b\" \"c\"\n",
                           "\"a\" -> \"b\"\n\"b\" -> \"c\"\n",
                           "a|b\nb|c\n",
                           "id|source|target|w|x\n0|a|b|1|2\n1|b|c|1|2\n",
                           "sep=|\n\"a\"|b\nb | c\n",
                           "\"from\"\t\"to\"\n\"a\"\t\"b\"\n\"b\"\t\"c\"\n",
                           "\uFEFFFrom,TO\na,b\nb,c\n",
                           "# note\nsrc dst\na b # why\n% note\nb c\n",
                           "My graph, exported;;\n\nSource;Target\na;b\nb;c\n",
                           "to,id,from\nb,1,a\nc,2,b\n",
                           "target,source\nb,a\nc,b\n",
                           ",src,dst\n0,a,b\n1,b,c\n",
                           "sep=;\na;b\nb;c\n",
                           "from to\na\tb\nb\tc\n",
                           "Title\nfrom to\na b\nb c\n",
                           "#from,to\na,b\nb,c\n",
                           "#src dst\na b\nb c\n",
                           "#edges from one to another\na b\n#-----\n## more\nb c\n",
                           "a,\"b\"  # why\n#note\nb,c\n",
                           "a -> b\nb->c\n",
                           "from -> to\na --> b # why\n  b → c\n"}) {
    EXPECT_EQ(Outcome("f", text), "a>b b>c") << text;
  }
  for (const char* name : {"f.txt", "f.CSV", "f.tsv.gz"}) {
    for (const char* text : {"a b\nb c\n", "a\tb\nb\tc\n", "a,b\nb,c\n", "a;b\nb;c\n"}) {
      EXPECT_EQ(Outcome(name, text), "a>b b>c") << name << "\n" << text;
    }
  }
}

TEST(Dialect, TabsCarryEveryNameLiterally) {
  for (const char* name : {"main::{lambda #1}", "call @check() #1", "f(a, b)", "a;b", "\"x", "x\"y\"", "5\" pipe",
                           "#rust", "%1", "'=a", "{'k': 1}", "a -> b", "New York", "1 2x", "map<int, int>"}) {
    EXPECT_THAT(Outcome("f", absl::StrCat("a\t", name, "\nb\tc\n")),
                ::testing::StartsWith(absl::StrCat("a>", name, " b>c")));
    EXPECT_THAT(Outcome("f.tsv", absl::StrCat("b\tc\n", name, "\ta\n")),
                ::testing::StartsWith(absl::StrCat("b>c ", name, ">a")));
  }
}

TEST(Dialect, NodesAreLabels) {
  EXPECT_THAT(EdgeGraph("9003 9001\n9001 09001\n").node_names, ::testing::ElementsAre("9003", "9001", "09001"));
  EXPECT_EQ(Outcome("f", "New York,C#\n\"a,\"\"b\"\"\",%1\n"), "New York>C# a,\"b\">%1");
  EXPECT_EQ(Outcome("f", "g \"f(a,b)\"\n"), "g>f(a,b)");
  EXPECT_EQ(Outcome("f", "f(a,b) g\ng h(x,y,z)\n"), "f(a,b)>g g>h(x,y,z)");
  EXPECT_EQ(Outcome("f", "p->x q->y\nx<<1 x>>1\n"), "p->x>q->y x<<1>x>>1");
  EXPECT_EQ(Outcome("f", "p->x,q\noperator<,operator>\n"), "p->x>q operator<>operator>");
  EXPECT_EQ(Outcome("f", "1 2\t0.5\n2 3\t0.5\n"), "1>2 2>3");
  EXPECT_EQ(Outcome("f.csv", "a;b;0,5\nb;c;1,5\n"), "a>b b>c");
  EXPECT_EQ(Outcome("f.csv", "La;f,Lb;g(Lc;)\nLa;g,Lb;f\n"), "La;f>Lb;g(Lc;) La;g>Lb;f");
}

TEST(Dialect, EveryRowMustFitIt) {
  EXPECT_THAT(Outcome("f", "a b\r\n\r\nc"), Fails(3, "expected two fields with blanks between them"));
  EXPECT_THAT(Outcome("f", "a b\nb c\nc,d\n"), Fails(3, "give all rows one separator"));
  EXPECT_THAT(Outcome("f", "a b\nb c\nc, d\n"), Fails(3, "--format blanks"));
  EXPECT_THAT(Outcome("f", "a,b\nb,c\nc d\n"), Fails(3, "with commas between them"));
  EXPECT_THAT(Outcome("f", "a\tb\nb\tc\nc d\n"), Fails(3, "with tabs between them"));
  EXPECT_THAT(Outcome("f", "a b\nb c\nNew York\tRome\n"), Fails(3, "--format tsv"));
  EXPECT_THAT(Outcome("f", "New York,Los Angeles\nSan Jose,Rome\nRome,Oslo\nNew York\n"),
              Fails(4, "expected two fields"));
  EXPECT_THAT(Outcome("f", "My graph\na,b\nb,c\n"), Fails(1, "begin a title with \"# \""));
  EXPECT_THAT(Outcome("f", "a,b\na,\n"), Fails(2, "the target, field 2, is empty"));
  EXPECT_THAT(Outcome("f", "a,b\na,,c\n"), Fails(2, "the target, field 2, is empty"));
  EXPECT_THAT(Outcome("f", "a\tb\nb\tc\n\tc\td\n"), Fails(3, "the source, field 1, is empty"));
  EXPECT_THAT(Outcome("f", "from,to\na,b\nSmith, J,b\n"), Fails(3, "no more fields than the header's 2"));
  EXPECT_THAT(Outcome("f", "a b\nb c d e f\n"), Fails(2, "--format adjlist"));
  EXPECT_THAT(Outcome("f", "a,b\n\"a,b\n"), Fails(2, "a quote is not closed"));
  EXPECT_THAT(Outcome("f", "a,b\n\"a,b\"c,d\n"), Fails(2, "text follows a closing quote"));
  EXPECT_THAT(Outcome("f", "a b\ncaf\xE9 b\n"), Fails(2, "this is not UTF-8"));
  EXPECT_THAT(Outcome("f", ""), Fails(1, "empty"));
}

TEST(Dialect, ASeparatorThatCouldBePartOfANameIsRefused) {
  EXPECT_THAT(Outcome("f", "Ann Lee,Bob Ray\nBob Ray,Cy Young\n"),
              Fails(1, "pass --format csv or pass --format blanks"));
  EXPECT_THAT(Outcome("f", "La;f Lb;g call\nLa;h Lb;g\n"), Fails(1, "by semicolons or by blanks"));
  EXPECT_EQ(Outcome("f.csv", "Ann Lee,Bob Ray\n"), "Ann Lee>Bob Ray");
  EXPECT_THAT(Outcome("f.csv", "a,b\nSmith, J,b\n"), Fails(2, "could be part of a name"));
  EXPECT_THAT(Outcome("f.csv", "a,b\nb,Smith, J\n"), Fails(2, "could be part of a name"));
  EXPECT_EQ(Outcome("f.csv", "a, b, x\nb, c ,x\nc,d, x \n\"d\", e,x\n"), "a>b b>c c>d d>e");
  EXPECT_EQ(Outcome("f.csv", "a,b, x\n", {.format = Format::kCsv}), "a>b");
  EXPECT_THAT(Outcome("f.csv", "Lee, A;Ray, B\n"), Fails(1, "sep=;"));
  EXPECT_EQ(Outcome("f.csv", "sep=;\nLee, A;Ray, B\n"), "Lee, A>Ray, B");
  for (const char* name : {"f(a,b)", "m[i,j]", "{a,b}", "map<int,int>", "puts \"a,b\""}) {
    EXPECT_THAT(Outcome("f.csv", absl::StrCat("a,b\n", name, ",g\n")), Fails(2, "could be one name")) << name;
  }
  EXPECT_THAT(Outcome("f", "a b\nmain::{lambda x} g\n"), Fails(2, "could be one name"));
  EXPECT_THAT(Outcome("f.tsv", "a\tb\n\"x\ty\"\tz\n"), Fails(2, "--format csv if quotes protect tabs"));
  EXPECT_EQ(Outcome("f", "a,b\n:(,:)\n", {.format = Format::kCsv}), "a>b :(>:)");
  EXPECT_EQ(Outcome("f", "a\tb\n\"x\ty\"\tz\n", {.format = Format::kCsv}), "a>b x\ty>z");
  EXPECT_EQ(Outcome("f", "a, b,\n\"x y\"\n", {.format = Format::kBlanks}), "a,>b, \"x>y\"");
}

TEST(Dialect, QuotesAmongTabsAreDataUnlessEveryNameHasThem) {
  EXPECT_THAT(Outcome("f.tsv", "a\t\"x\"\nb\tx\n"), Warns("a>\"x\" b>x", 1, "quotes"));
  EXPECT_EQ(Outcome("f", "a\t\"x\"\n b\tx \n", {.format = Format::kTsv}), "a>\"x\"  b>x ");
  EXPECT_THAT(Outcome("f.tsv", "a\t\"b\nc\td\n"), Warns("a>\"b c>d", 1, "quotes"));
  EXPECT_THAT(Outcome("f.tsv", "a\tb\nb \t c\n"), Warns("a>b b>c", 2, "blanks around a name are dropped"));
  std::string quoted;
  for (int row = 0; row < 40; ++row) quoted += "\"x\"\t\"y\"\t1\n";
  EXPECT_THAT(EdgeGraph(quoted).node_names, ::testing::ElementsAre("x", "y"));
  EXPECT_THAT(Outcome("f", quoted + "x\t\"y\"\n"), Fails(41, "has no quotes"));
}

TEST(Dialect, QuotesAmongBlanksThatProtectNothingAreReported) {
  EXPECT_THAT(Outcome("f", "a \"x\"\nx b\n"), Warns("a>x x>b", 1, "--format blanks"));
  EXPECT_THAT(Outcome("f", "a x\n\"x\" \"b\"\n"), Warns("a>x x>b", 2, "quotes are taken off"));
  EXPECT_THAT(Outcome("f", "a -> \"x\"\nx -> b\n"), Warns("a>x x>b", 1, "--format arrows"));
  EXPECT_THAT(Outcome("f.adjlist", "a x \"x\"\n"), Warns("a>x a>x", 1, "quotes are taken off"));
  EXPECT_EQ(Outcome("f", "a \"x\"\nx b\n", {.format = Format::kBlanks}), "a>\"x\" x>b");
  EXPECT_EQ(Outcome("f", "\"New York\" Rome\nRome \"#1\"\n"), "New York>Rome Rome>#1");
}

TEST(Dialect, NoNameIsCutAtABlankInSilence) {
  EXPECT_THAT(Outcome("f", "a b\nset<long int> g\n"), Fails(2, "could be one name"));
  EXPECT_THAT(Outcome("f.adjlist", "a b\n<C: void m()> a\n"), Fails(2, "could be one name"));
  EXPECT_THAT(Outcome("f", "Rome Oslo\nRome New York\n"), Warns("Rome>Oslo Rome>New", 2, "\"York\" is read as a kind"));
  EXPECT_THAT(Outcome("f", "Ann Lee Bo Ray\nAnn Lee Cy Fox\n"), Warns("Ann>Lee Ann>Lee", 1, "if names hold blanks"));
  EXPECT_THAT(Outcome("f", "Block 1 Block 2\nBlock 2 Block 3\n"), Warns("Block>1 Block>2", 1, "if names hold blanks"));
  EXPECT_EQ(Outcome("f", "a b\na c jump\n", {.format = Format::kEdgeList}), "a>b a>c");
  EXPECT_EQ(Outcome("f", "a b load\na c store 0.5\n"), "a>b a>c");
  EXPECT_EQ(Outcome("f", "a b\na c call x\na d 0x10\n"), "a>b a>c a>d");
  EXPECT_EQ(Outcome("f", "<a:b> set<int>\nx<y y\n"), "<a:b>>set<int> x<y>y");
  EXPECT_EQ(Outcome("f", "x<y => z\n"), "x<y>z");
}

TEST(Dialect, PipesSeparateUnlessTheyCouldBePartOfNames) {
  EXPECT_EQ(Outcome("f", "San Jose|Rome\nRome|Oslo\n"), "San Jose>Rome Rome>Oslo");
  EXPECT_EQ(Outcome("f", "sp|P1|A sp|P2|B\n"), "sp|P1|A>sp|P2|B");
  EXPECT_EQ(Outcome("f", "a b\nb operator|(int)\n"), "a>b b>operator|(int)");
  EXPECT_EQ(Outcome("f.csv", "a|b,c|d\n"), "a|b>c|d");
  EXPECT_THAT(Outcome("f", "San Jose|Rome\n"), Fails(1, "pass --format pipes or pass --format blanks"));
  EXPECT_EQ(Outcome("f", "San Jose|\"Rome\"\n", {.format = Format::kPipes}), "San Jose>\"Rome\"");
  EXPECT_THAT(Outcome("f", "| from | to |\n|---|---|\n| a | b |\n"), Fails(2, "expected two fields"));
}

TEST(Dialect, NoLineThatCouldBeARowIsSkippedInSilence) {
  EXPECT_THAT(Outcome("f.csv", "ann,#rust\n#rust,bo\n"), Warns("ann>#rust #rust>bo", 2, "is read as a row"));
  EXPECT_THAT(Outcome("f", "#a,#b\n#b,#c\n"), Warns("#a>#b #b>#c", 1, "is read as a row"));
  EXPECT_THAT(Outcome("f.csv", "a,b\n# b,c\n"), Warns("a>b", 2, "is skipped as a comment"));
  EXPECT_THAT(Outcome("f.tsv", "% 1\tb\na\tb\n"), Warns("a>b", 1, "--format tsv"));
  EXPECT_THAT(Outcome("f", "1 2\n#2 3\n3 4\n"), Warns("1>2 3>4", 2, "is skipped as a comment"));
  EXPECT_THAT(Outcome("f", "ann bo\n#rust bo\n"), Fails(2, "\"#rust\" could be a name"));
  EXPECT_THAT(Outcome("f", "ann #rust\n"), Fails(1, "--format blanks"));
  EXPECT_THAT(Outcome("f", "a b call #1\n"), Fails(1, "\"#1\" could be data"));
  EXPECT_EQ(Outcome("f", "# note\nann #rust\n#rust bo\n", {.format = Format::kBlanks}), "ann>#rust #rust>bo");
  EXPECT_EQ(Outcome("f", "# note\na,b\n# b,c\n", {.format = Format::kCsv}), "a>b # b>c");
}

TEST(Dialect, NoNameIsCutAtAHash) {
  EXPECT_EQ(Outcome("f.csv", "a,check #1\nb,check #2\n"), "a>check #1 b>check #2");
  EXPECT_THAT(Outcome("f.csv", "a,issue # 5\n"), Fails(1, "\"# 5\" could be data, or be a comment"));
  EXPECT_THAT(Outcome("f.tsv", "a\tissue # 5\n"), Warns("a>issue # 5", 1, "part of a field"));
  const std::string after_names = "from,to,kind,site\nmain,parse,call,17     # a comment\nparse,main,ret,17\n";
  EXPECT_THAT(Outcome("f", after_names), Warns("main>parse parse>main", 2, "skipped as a comment"));
  EXPECT_THAT(EdgeGraph(after_names).sites, ::testing::ElementsAre(1, -1));
}

TEST(Dialect, AHeaderThatCouldBeARowIsRefused) {
  EXPECT_THAT(Outcome("f", "source target\ntarget sink\n"), Fails(1, "pass --header or --no-header"));
  EXPECT_EQ(Outcome("f", "source target\ntarget sink\n", {.header = true}), "target>sink");
  EXPECT_EQ(Outcome("f", "source target\ntarget sink\n", {.header = false}), "source>target target>sink");
  EXPECT_EQ(Outcome("f", "a source\nsource target\n"), "a>source source>target");
  EXPECT_EQ(Outcome("f", "from,to,kind\nfrom,to,x\n"), "from>to");
  EXPECT_THAT(Outcome("f", "from,to,kind\na,b,x\nfrom,to,kind\nb,c,x\n"), Fails(3, "the header comes again"));
  EXPECT_THAT(Outcome("f", "Exported,today\nto,from\nb,a\n"), Fails(2, "this looks like a header"));
  EXPECT_THAT(Outcome("f", "u,v\n1,2\n2,3\n"), Warns("1>2 2>3", 1, "is skipped as a header"));
  EXPECT_THAT(Outcome("f", "caller,callee,kind,site\na,b,call,7\n"), Warns("a>b", 1, "is skipped as a header"));
  EXPECT_EQ(Outcome("f", "ann bo kind\nbo cy rude\n"), "ann>bo bo>cy");
  EXPECT_EQ(Outcome("f", "Title\nu,v\n1,2,0.5\n", {.header = true}), "1>2");
}

TEST(Dialect, ArrowsJoinExactlyTwoNames) {
  EXPECT_THAT(Outcome("f", "a -> b\nb -> c -> d\n"), Fails(2, "two names and one arrow"));
  EXPECT_THAT(Outcome("f", "a -> b;\nb -> c;\n"), Fails(1, "\"b;\""));
  EXPECT_THAT(Outcome("f", "a -> b\nb c\nc -> d\n"), Fails(2, "two names and one arrow"));
  EXPECT_THAT(Outcome("f", "a -> New York\n"), Fails(1, "--format arrows"));
  EXPECT_EQ(Outcome("f", "a -> New York\nf(a, b) -> p->x\n", {.format = Format::kArrows}), "a>New York f(a, b)>p->x");
  EXPECT_THAT(Outcome("f", "<C: void m()> -> f(long int)\n"), Fails(1, "--format arrows"));
  EXPECT_EQ(Outcome("f", "f(a -> b),c\n"), "f(a -> b)>c");
  EXPECT_THAT(Outcome("f", "a -> b\nb -> c\nf(a -> b)\n"), Fails(3, "be cut at its arrow"));
  EXPECT_THAT(Outcome("f", "a -- b\n"), Fails(1, "--undirected"));
  EXPECT_THAT(Outcome("f", "a b\nb c\nc -> d\n"), Fails(3, "could be a node, or join two"));
}

TEST(MergePairs, TakesExactlyTwoClassesALine) {
  const Input file = File("# pairs\nfrom\tto\nx y\tz #1\n");
  const MergePairs merges = test::Must(ReadMergePairs(file));
  EXPECT_EQ(merges.pairs, (client::ClassPairs{{.names = {"x y"}}, {.names = {"z #1"}}}));
  EXPECT_EQ(file.MessageAt(merges.positions.at(0), "here"), "f:3: here");
  EXPECT_THAT(ReadMergePairs(File("a b\na b c\n")), Refused("f:2: expected at most 2 fields"));
  EXPECT_THAT(ReadMergePairs(File("src dst\ndst x\n")), Refused("f:1: \"src dst\" could be a header or a row"));
}

TEST(OpCosts, AnOpMayBeginWithAHash) {
  const std::vector<OpCostRow> rows = test::Must(ReadOpCosts(File("#costs, by hand\nMul,4 # slow\n#t,0.5\n%,2\n")));
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(absl::StrCat(rows[0].op, rows[0].cost, rows[1].op, rows[1].cost, rows[2].op, rows[2].cost), "Mul4#t0.5%2");
}

}  // namespace
}  // namespace knaster::formats
