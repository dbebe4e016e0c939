// Mutated files for every reader. One is refused by its name and with a cause, or gives what its users may rely on.
#include <filesystem>
#include <fstream>

#include "absl/strings/escaping.h"
#include "base/status_macros.h"
#include "client/formats/csr_json.h"
#include "client/formats/dataflow_json.h"
#include "client/formats/detection.h"
#include "client/formats/egglog_program.h"
#include "client/formats/egraph_json.h"
#include "client/formats/explode_rules.h"
#include "client/formats/graph_file.h"
#include "client/formats/merge_pairs.h"
#include "client/formats/npy.h"
#include "client/formats/op_costs.h"
#include "client/formats/program_file.h"
#include "client/formats/regions.h"
#include "tests/client/files.h"
#include "tests/fuzz/chance.h"

namespace knaster::formats {
namespace {

using test::Must;
using ::testing::Each;
using ::testing::Lt;
using ::testing::SizeIs;

constexpr uint64_t kRounds = 1500;
// For slow parsers, and for readers that need a file.
constexpr uint64_t kFewRounds = 300;

std::string Example(const std::string& name) { return std::string(Must(Input::Read("examples/" + name)).bytes()); }

void Fuzz(const std::vector<std::string>& samples, uint64_t rounds,
          const std::function<absl::Status(const Input&)>& read) {
  for (const std::string& sample : samples) {
    ASSERT_EQ(read(Input("sample", sample)), absl::OkStatus()) << sample;
    fuzz::Chance chance(sample);
    uint64_t refused = 0;
    for (uint64_t round = 0; round < fuzz::Rounds(rounds) && !::testing::Test::HasFailure(); ++round) {
      std::string bytes = sample;
      do {
        chance.OneIn(3) ? chance.MutateBytes(bytes) : chance.MutateToken(bytes);
      } while (chance.OneIn(2));
      SCOPED_TRACE(absl::CEscape(bytes.substr(0, 2000)));
      const Input input("sample", bytes);
      EXPECT_FALSE(Describe(DetectFormat(input)).empty());
      const absl::Status status = read(input);
      if (status.ok()) continue;
      ++refused;
      EXPECT_THAT(status, Refused("sample:"));
      // It quotes no more of the file than helps.
      EXPECT_LT(status.message().size(), 2000);
    }
    EXPECT_GT(refused, 0);
  }
}

void ExpectEdgesWithin(const client::Graph& graph, uint64_t nodes) {
  EXPECT_THAT(graph.sources, SizeIs(graph.targets.size()));
  EXPECT_THAT(graph.sources, Each(Lt(nodes)));
  EXPECT_THAT(graph.targets, Each(Lt(nodes)));
}

TEST(FuzzFormats, EGraphJson) {
  const std::string small = R"({"nodes": {"a": {"op": "\u00e9\n", "eclass": 1, "cost": null, "subsumed": true},
      "b": {"op": "f", "children": ["a", "b"], "eclass": "c", "cost": -1.5e3}},
      "root_eclasses": ["c", "none"], "class_data": {"c": {"type": ["T", 1]}}})";
  Fuzz({Example("division.json"), small}, kRounds, [](const Input& input) {
    KNASTER_ASSIGN_OR_RETURN(const client::EGraph egraph, ReadEGraphJson(input));
    EXPECT_THAT(egraph.rows.op, Each(Lt(egraph.op_names.size())));
    EXPECT_THAT(egraph.rows.children, Each(Lt(egraph.classes.names.size())));
    const std::string text =
        Written([&](Output& output) { EXPECT_EQ(WriteEGraphJson(egraph, output), absl::OkStatus()); });
    // A child without a row comes back with one.
    const client::EGraph again = Must(ReadEGraphJson(File(text)));
    const auto has_row = [&](uint32_t child) { return std::ranges::count(egraph.rows.eclass, child) > 0; };
    EXPECT_EQ(again == egraph, std::ranges::all_of(egraph.rows.children, has_row)) << text;
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, DataflowJson) {
  Fuzz({Example("calls.json")}, kRounds, [](const Input& input) {
    KNASTER_ASSIGN_OR_RETURN(const client::DataflowProblem problem, ReadDataflowJson(input));
    const std::string text = Written([&](Output& output) { WriteDataflowJson(problem, output); });
    EXPECT_EQ(ReadDataflowJson(File(text)).value_or(client::DataflowProblem()).node_names, problem.node_names) << text;
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, ExplodeRules) {
  Fuzz({Example("taint.json")}, kRounds, [](const Input& input) {
    KNASTER_ASSIGN_OR_RETURN(const client::ExplodeRules rules, ReadExplodeRules(input));
    EXPECT_EQ(rules.intra_edges.size() % 3 + rules.inter_edges.size() % 4 + rules.flow_gen.size() % 3, 0);
    for (size_t at = 2; at < rules.flow_gen.size(); at += 3) EXPECT_LT(rules.flow_gen[at], rules.facts_per_proc);
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, CsrJson) {
  Fuzz({R"({"row_ptr": [0, 2, 2, 3], "col_idx": [1, 2, 0]})"}, kRounds,
       [](const Input& input) { return ReadCsrJson(input).status(); });
}

void FuzzGraphs(Format format, const std::vector<std::string>& samples) {
  Fuzz(samples, kRounds, [&](const Input& input) {
    KNASTER_ASSIGN_OR_RETURN(const GraphFile file,
                             ReadGraph(input, format, {.undirected = input.bytes().size() % 2 == 0}));
    const client::Graph& graph = file.graph;
    if (graph.offsets.empty()) {
      ExpectEdgesWithin(graph, graph.node_count.value_or(0));
    } else {
      EXPECT_THAT(graph.targets, ::testing::AllOf(SizeIs(graph.offsets.back()), Each(Lt(graph.offsets.size() - 1))));
    }
    EXPECT_TRUE(file.nodes == nullptr || file.nodes->size() == graph.node_count);
    EXPECT_THAT(graph.kinds.size(), ::testing::AnyOf(0, graph.targets.size()));
    EXPECT_THAT(graph.sites.size(), ::testing::AnyOf(0, graph.targets.size()));
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, NumberedGraphs) {
  FuzzGraphs(Format::kMatrixMarket,
             {"%%MatrixMarket matrix coordinate real general\n% note\n3 3 3\n1 2 0.5\n2 3 -1e3\n3 3 0\n",
              "%%MatrixMarket matrix coordinate pattern symmetric\r\n4 4 2\r\n2 1\r\n4 3\r\n"});
  FuzzGraphs(Format::kDimacs, {"c note\np max 4 2\nn 1 s\na 1 2 7\ne 3 4\n"});
  FuzzGraphs(Format::kMetis, {"% note\n4 2 11 1\n5 3 7\n5\n5 1 7 4 2\n5 3 2\n"});
}

TEST(FuzzFormats, NamedGraphs) {
  FuzzGraphs(Format::kEdgeList,
             {Example("modules.csv"), "a b call 17 # note\nb a ret 17\n\"c \"\"d\"\"\" a 0x10\n",
              "sep=;\nTitle\nkind;target;source\n1;New York;Rome\n0b10;Rome;Oslo\n", "#a\t\"b\"\nf(a, b)\t#a\n# c\n",
              "a -> b\n\"b c\" -> d # note\n", "a b {'kind': 'call', 'site': (1, '}')}\nb c {}\n"});
  FuzzGraphs(Format::kKonect, {"% bip positive\n% 2 2 2\n1 1 5 9\n2 1 1 9\n"});
  FuzzGraphs(Format::kAdjacencyList, {"#\n# GMT \n#\na b c\nb\n", "a 2\nb {}\nc {'kind': 'x'}\nb 0\n"});
}

TEST(FuzzFormats, MergePairs) {
  Fuzz({Example("division-merges.txt"), "from,to\na,b\n\"c,d\",e\n"}, kRounds, [](const Input& input) {
    KNASTER_ASSIGN_OR_RETURN(const MergePairs merges, ReadMergePairs(input));
    EXPECT_THAT(merges.pairs.left.names, SizeIs(merges.positions.size()));
    EXPECT_THAT(merges.pairs.right.names, SizeIs(merges.positions.size()));
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, OpCosts) {
  Fuzz({"op,cost\nMul,4\n\"#t\",0.5\nDiv,inf\n"}, kRounds, [](const Input& input) {
    KNASTER_ASSIGN_OR_RETURN(const std::vector<OpCostRow> rows, ReadOpCosts(input));
    for (const OpCostRow& row : rows) EXPECT_GE(row.cost, 0);
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, Regions) {
  Fuzz({Example("peaks.bed"), "Title\nend,chrom,start\n8e02,\"a b\",1.0\n9,c,0\n", "track name=x\nchr1 1 2 more\n",
        "##fileformat=VCF\n1\t9\t.\tAC\t<DEL>\t.\t.\tSVLEN=-5,7;END=20\n",
        "##gff-version 3\nc\t.\tx\t1\t5\t.\t+\t.\n##FASTA\n>c\n"},
       kRounds, [](const Input& input) {
         KNASTER_ASSIGN_OR_RETURN(const client::Regions regions, ReadRegions(input, {}));
         EXPECT_THAT(regions.pattern, Each(Lt(regions.pattern_names.size())));
         EXPECT_TRUE(std::ranges::equal(regions.start, regions.end, std::less_equal()));
         EXPECT_TRUE(std::ranges::is_sorted(regions.pattern_names));
         return absl::OkStatus();
       });
}

TEST(FuzzFormats, Program) {
  std::vector<std::string> samples = {Example("saxpy.txtpb")};
  const v1::Program program = Must(ReadProgram(File(samples[0])));
  for (const char* extension : {".json", ".binpb"}) {
    samples.push_back(Written([&](Output& output) { CHECK_OK(WriteProgram(program, extension, output)); }));
  }
  Fuzz(samples, kFewRounds, [](const Input& input) { return ReadProgram(input).status(); });
}

TEST(FuzzFormats, Npy) {
  const auto npy = [](const std::string& header, size_t bytes) {
    return absl::StrCat(std::string("\x93NUMPY\1\0", 8), std::string{static_cast<char>(header.size()), 0}, header,
                        std::string(bytes, '\1'));
  };
  for (const v1::ScalarType type : {v1::SCALAR_TYPE_F32, v1::SCALAR_TYPE_U64}) {
    Fuzz({npy("{'descr': '<u4', 'fortran_order': False, 'shape': (3,), }\n", 12),
          npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 2), }\n", 24)},
         kRounds, [&](const Input& input) {
           KNASTER_ASSIGN_OR_RETURN(const std::string bytes, ReadNpy(input, type));
           EXPECT_EQ(bytes.size() % BytesOf(type), 0);
           EXPECT_LE(bytes.size() / BytesOf(type), input.bytes().size());
           return absl::OkStatus();
         });
  }
}

TEST(FuzzFormats, Gzip) {
  const std::string text = Example("calls.json");
  const std::string twice = text + text;
  Written([&](Output& output) { output.Write(text); }, "whole.gz");
  const std::string packed(Must(Input::Read(TemporaryPath("whole.gz"), {.verbatim = true})).bytes());
  Fuzz({packed, packed + packed}, kFewRounds, [&](const Input& input) {
    std::ofstream(TemporaryPath("sample"), std::ios::binary) << input.bytes();
    KNASTER_ASSIGN_OR_RETURN(const Input read, Input::Read(TemporaryPath("sample")));
    // Without its magic bytes, a file is not taken for gzip.
    const std::string& whole = input.bytes().size() == 2 * packed.size() ? twice : text;
    EXPECT_TRUE(read.bytes() == input.bytes() || read.bytes().starts_with(whole));
    return absl::OkStatus();
  });
}

TEST(FuzzFormats, EgglogProgram) {
  namespace fs = std::filesystem;
  const fs::path start = fs::current_path();
  fs::create_directory(TemporaryPath("egglog"));
  fs::current_path(TemporaryPath("egglog"));
  std::ofstream("more") << "(relation r (i64))\n";
  std::ofstream("rows") << "1\n";
  Fuzz({"(include \"more\") ; (include \"none\")\n(input r \"rows\")\n(fail (input r \"absent\"))\n"
        "(output \"out\" \"a \\\" (\")\r\n(run 1) (include \"more\")\n"},
       kFewRounds, [](const Input& input) {
         // So that a path stays within the folder, and is not standard input.
         std::string text(input.bytes());
         std::erase_if(text, [](char byte) { return byte == '/' || byte == '-' || byte == '.'; });
         std::ofstream("sample", std::ios::binary) << text;
         return ReadEgglogProgram({"sample"}).status();
       });
  EXPECT_FALSE(fs::exists("out"));
  fs::current_path(start);
}

}  // namespace
}  // namespace knaster::formats
