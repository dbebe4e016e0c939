// Files that other tools wrote, from the folder that KNASTER_DATA_DIR names.
#include <openssl/sha.h>

#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/formats/egraph_json.h"
#include "client/formats/matrix_market.h"
#include "client/formats/regions.h"
#include "tests/client/graphs.h"
#include "tests/client/test_daemon.h"
#include "tests/reference/egraph.h"

namespace knaster {
namespace {

namespace fs = std::filesystem;
using formats::Input;
using test::Must;
using Fields = std::vector<std::string>;

fs::path DataFolder() {
  std::string folder = test::Setting("KNASTER_DATA_DIR", "");
  CHECK(!folder.empty()) << "set KNASTER_DATA_DIR to the folder that holds egraphs/, graphs/ and regions/";
  return folder;
}

// The rows of a folder's expected.tsv, without its heading.
std::vector<Fields> Expected(const std::string& folder) {
  const Input table = Must(Input::Read(DataFolder() / folder / "expected.tsv"));
  std::vector<Fields> rows;
  for (const std::string_view line : absl::StrSplit(table.text(), '\n', absl::SkipEmpty())) {
    if (!line.starts_with('#') && !line.starts_with("file\t")) rows.push_back(absl::StrSplit(line, '\t'));
  }
  CHECK(!rows.empty());
  return rows;
}

std::set<fs::path> EGraphFiles() {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(DataFolder() / "egraphs")) {
    if (entry.path().extension() == ".json") files.insert(entry.path());
  }
  CHECK(!files.empty());
  return files;
}

client::EGraph ReadEGraph(const fs::path& path) { return Must(formats::ReadEGraphJson(Must(Input::Read(path)))); }

client::EGraph ThroughJson(const client::EGraph& egraph) {
  const std::string path = ::testing::TempDir() + "egraph.json";
  const auto output = Must(formats::Output::Open(path));
  CHECK_OK(formats::WriteEGraphJson(egraph, *output));
  CHECK_OK(output->Commit());
  return ReadEGraph(path);
}

std::vector<reference::Row> PlainRows(const client::Rows& rows) {
  std::vector<reference::Row> plain(rows.eclass.size());
  size_t next_child = 0;
  for (size_t row = 0; row < plain.size(); ++row) {
    if (!rows.children_offset.empty()) next_child = rows.children_offset[row];
    const auto children = absl::MakeConstSpan(rows.children).subspan(next_child, rows.children_len[row]);
    next_child += children.size();
    plain[row] = {.eclass = rows.eclass[row],
                  .op = rows.op[row],
                  .children = {children.begin(), children.end()},
                  .cost = rows.cost.empty() ? 1 : rows.cost[row],
                  .subsumed = !rows.subsumed.empty() && rows.subsumed[row] != 0};
  }
  return plain;
}

class PublicFiles : public ::testing::Test {
 protected:
  void ExpectCanonicalizesLike(reference::EGraph& model, const reference::Pairs& merges) const {
    client::ClassPairs pairs;
    for (const auto& [left, right] : merges) {
      pairs.left.ids.push_back(left);
      pairs.right.ids.push_back(right);
    }
    const reference::Canonicalization expected = model.Canonicalize(merges);
    const client::CanonicalizeResult result = Must(daemon_.client.Canonicalize("e", {.merges = pairs}));
    reference::Pairs rewrites(result.rewrites.eclass.size());
    for (size_t i = 0; i < rewrites.size(); ++i) {
      rewrites[i] = {result.rewrites.eclass.ids[i], result.rewrites.representative.ids[i]};
    }
    EXPECT_EQ(rewrites, expected.rewrites);
    EXPECT_EQ(result.rounds, expected.rounds);
    const client::EGraph closed = Must(daemon_.client.DownloadEGraph("e")).egraph;
    EXPECT_TRUE(PlainRows(closed.rows) == model.rows());
    EXPECT_EQ(ThroughJson(closed).classes.names.size(), model.Classes().size());
  }

  const test::TestDaemon daemon_;
};

TEST_F(PublicFiles, EGraphsHaveTheExpectedCounts) {
  for (const Fields& row : Expected("egraphs")) {
    const client::EGraph egraph = ReadEGraph(DataFolder() / "egraphs" / row[0]);
    const auto info = Must(daemon_.client.UploadEGraph("e", egraph)).image.egraph.value_or(client::EGraphInfo());
    EXPECT_EQ(absl::StrCat(info.rows, " ", info.classes, " ", egraph.roots.size()),
              absl::StrCat(row[1], " ", row[2], " ", row[3]))
        << row[0];
  }
}

// The cost of each node's term, summed from the file's own rows, which must fit together.
std::vector<double> TreeCosts(const client::EGraph& egraph, const client::TermDag& terms) {
  const std::vector<reference::Row> rows = PlainRows(egraph.rows);
  std::map<std::string, const reference::Row*> by_name;
  for (size_t row = 0; row < rows.size(); ++row) by_name[egraph.rows.names[row]] = &rows[row];
  std::vector<double> costs;
  auto next_child = terms.children.begin();
  for (size_t node = 0; node < terms.children_len.size(); ++node) {
    const reference::Row& row = *by_name.at(terms.row_names.at(node));
    CHECK(!row.subsumed && row.children.size() == terms.children_len[node]);
    CHECK_EQ(egraph.classes.names[row.eclass], terms.eclass.names[node]);
    double cost = row.cost;
    for (const uint32_t eclass : row.children) {
      CHECK_EQ(egraph.classes.names[eclass], terms.eclass.names.at(*next_child));
      cost += costs.at(*next_child++);
    }
    costs.push_back(cost);
  }
  return costs;
}

void ExpectCost(double actual, const std::string& expected) {
  EXPECT_NEAR(actual, std::stod(expected), 1e-9 * std::stod(expected));
}

TEST_F(PublicFiles, ExtractionFindsTheLeastTreeCosts) {
  for (const Fields& row : Expected("egraphs")) {
    SCOPED_TRACE(row[0]);
    const client::EGraph egraph = ReadEGraph(DataFolder() / "egraphs" / row[0]);
    const client::Extraction tree = Must(daemon_.client.Extract(egraph, {.as_names = true})).extraction;
    const Fields per_root = absl::StrSplit(row[5], ',');
    ASSERT_EQ(tree.costs.size(), per_root.size());
    ExpectCost(tree.total_cost, row[4]);
    const std::vector<double> term_costs = TreeCosts(egraph, tree.terms);
    for (size_t root = 0; root < per_root.size(); ++root) {
      ExpectCost(tree.costs[root], per_root[root]);
      ExpectCost(term_costs.at(tree.nodes[root]), per_root[root]);
      EXPECT_EQ(tree.terms.eclass.names[tree.nodes[root]], egraph.classes.names[egraph.roots[root]]);
    }

    const client::Extraction dag =
        Must(daemon_.client.Extract(egraph, {.extraction = {.model = client::CostModel::kDag}, .as_names = true}))
            .extraction;
    EXPECT_LE(dag.total_cost, tree.total_cost * (1 + 1e-9));
    for (size_t root = 0; root < per_root.size(); ++root) EXPECT_LE(dag.costs.at(root), dag.total_cost * (1 + 1e-9));
    EXPECT_EQ(TreeCosts(egraph, dag.terms).size(), dag.terms.eclass.size());
  }
}

TEST_F(PublicFiles, ExtractionExplainsOddEGraphs) {
  EXPECT_THAT(daemon_.client.Extract(ReadEGraph(DataFolder() / "egraphs/odd/negative_costs.json")),
              test::FailsWith(absl::StatusCode::kInvalidArgument, "negative cost"));
  const client::EGraph rootless = ReadEGraph(DataFolder() / "egraphs/odd/root_without_nodes.json");
  EXPECT_THAT(Must(daemon_.client.Extract(rootless)).extraction.costs, ::testing::Contains(INFINITY));
}

TEST_F(PublicFiles, EGraphsRoundTrip) {
  for (const fs::path& file : EGraphFiles()) {
    const client::EGraph egraph = ReadEGraph(file);
    Must(daemon_.client.UploadEGraph("e", egraph));
    EXPECT_TRUE(ThroughJson(Must(daemon_.client.DownloadEGraph("e")).egraph) == egraph) << file;
  }
}

TEST_F(PublicFiles, EGraphsCanonicalizeAsTheReferenceDoes) {
  for (const fs::path& file : EGraphFiles()) {
    SCOPED_TRACE(file);
    const client::EGraph egraph = ReadEGraph(file);
    Must(daemon_.client.UploadEGraph("e", egraph));
    reference::EGraph model;
    model.Add(PlainRows(egraph.rows), egraph.roots);
    ExpectCanonicalizesLike(model, {});

    // Most files are closed already. Merging their leaves gives congruence some work.
    reference::Pairs merges;
    for (const reference::Row& row : model.rows()) {
      if (row.children.empty()) merges.emplace_back(row.eclass, merges.empty() ? row.eclass : merges[0].first);
    }
    ExpectCanonicalizesLike(model, merges);
  }
}

TEST_F(PublicFiles, SearchesReachWhatSciPyDoes) {
  for (const Fields& row : Expected("graphs")) {
    const Input input = Must(Input::Read(DataFolder() / "graphs" / row[0]));
    Must(daemon_.client.UploadGraph("g", Must(formats::ReadAnyGraph(input)).graph));
    const client::ReachResult result = Must(daemon_.client.Reach("g", {.names = {row[1]}}, {.with_depths = true}));
    const uint64_t depth_sum = std::accumulate(result.depths.begin(), result.depths.end(), uint64_t{0});
    EXPECT_EQ(absl::StrCat(result.node_count, " ", result.max_depth, " ", depth_sum),
              absl::StrCat(row[2], " ", row[3], " ", row[4]))
        << row[0] << " from " << row[1];
  }
}

TEST(PublicMatrices, ThoseThatAreNotSquareAreRefusedAsSuch) {
  for (const char* file : {"empty.mtx", "lp_afiro.mtx"}) {
    EXPECT_THAT(formats::ReadMatrixMarket(Must(Input::Read(DataFolder() / "graphs" / file))),
                test::FailsWith(absl::StatusCode::kInvalidArgument, "not square"));
  }
}

TEST(PublicRegions, MergeAsBedtoolsDoes) {
  const test::TestDaemon daemon;
  for (const Fields& expected : Expected("regions")) {
    SCOPED_TRACE(expected[0]);
    const client::Regions regions =
        Must(formats::ReadRegions(Must(Input::Read(DataFolder() / "regions" / expected[0])), {}));
    const client::RegionsResult merged = Must(daemon.client.MergeRegions(regions));
    EXPECT_EQ(absl::StrCat(regions.start.size()), expected[1]);
    EXPECT_EQ(absl::StrCat(merged.row_count), expected[2]);
    const std::string text =
        formats::Written([&](formats::Output& output) { formats::WriteSortedRegions(merged.regions, output); });
    std::string hash(SHA256_DIGEST_LENGTH, 0);
    SHA256(reinterpret_cast<const uint8_t*>(text.data()), text.size(), reinterpret_cast<uint8_t*>(hash.data()));
    EXPECT_EQ(absl::BytesToHexString(hash), expected[3]);
  }
}

}  // namespace
}  // namespace knaster
