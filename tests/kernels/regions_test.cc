#include "kernels/regions/regions.h"

#include "tests/kernels/harness.h"
#include "tests/reference/regions.h"

namespace knaster::testing {
namespace {

using reference::Regions;

class RegionsTest : public KernelTest {
 protected:
  regions::Table Upload(const Regions& rows) {
    std::array<std::vector<uint32_t>, 3> columns;
    for (const reference::Region& row : rows) {
      for (size_t i = 0; i < columns.size(); ++i) columns[i].push_back(row[i]);
    }
    return {Up(columns[0]), Up(columns[1]), Up(columns[2])};
  }

  Regions Download(const regions::Table& table) {
    const std::array columns = {Down(table.pattern), Down(table.start), Down(table.end)};
    Regions rows(columns[0].size());
    for (size_t row = 0; row < rows.size(); ++row) rows[row] = {columns[0][row], columns[1][row], columns[2][row]};
    return rows;
  }

  absl::StatusOr<regions::Widths> Widths(const regions::Table& table) {
    return On(*device_, [&](auto& device) { return regions::Check(device, table.rows(), "input"); });
  }

  absl::StatusOr<regions::Table> Merge(const regions::Table& table, AnyDevice& on) {
    return On(on, [&](auto& device) { return regions::Merge(device, table.rows(), Unwrap(Widths(table))); });
  }

  absl::StatusOr<regions::Clusters> Cluster(const regions::Table& table) {
    return On(*device_, [&](auto& device) { return regions::Cluster(device, table.rows(), "input"); });
  }

  // Few values of each field, spread over so many bits, give both ties and wide keys.
  Regions RandomRegions(uint32_t count, uint32_t pattern_bits, uint32_t start_bits, uint32_t length_bits) {
    const auto draw = [&](uint32_t bits, uint32_t values) {
      return static_cast<uint32_t>((uint64_t{Below(values)} * 0x9E3779B9 & UINT32_MAX) >> (32 - bits));
    };
    Regions rows(count);
    for (auto& row : rows) {
      const uint32_t start = draw(start_bits, count + 1);
      row = {draw(pattern_bits, 5), start,
             start + std::min(UINT32_MAX - start, draw(Below(50) ? length_bits / 8 : length_bits, 4))};
    }
    return rows;
  }

  void Check(const Regions& rows) {
    const regions::Table table = Upload(rows);
    const Regions sorted = reference::Sorted(rows);
    for (const bool with_permutation : {false, true}) {
      const regions::Sorted result = Unwrap(On(*device_, [&](auto& device) {
        return regions::Sort(device, table.rows(), Unwrap(Widths(table)), with_permutation);
      }));
      EXPECT_EQ(Download(result.table), sorted);
      EXPECT_EQ(Down(result.permutation),
                with_permutation ? reference::SortPermutation(rows) : std::vector<uint32_t>());
    }
    const Regions merged = reference::Merge(rows);
    const regions::Clusters clusters = Unwrap(Cluster(Upload(sorted)));
    EXPECT_EQ(Down(clusters.survivor), reference::Cluster(sorted).survivor);
    EXPECT_EQ(Down(clusters.merged_end), reference::Cluster(sorted).merged_end);
    EXPECT_EQ(clusters.count, merged.size());
    EXPECT_EQ(Download(Unwrap(Merge(table, *device_))), merged);
  }
};

TEST_P(RegionsTest, TouchingNestedAndEmptySpansMerge) {
  const Regions rows = {{1, 0, 5},   {0, 20, 30}, {0, 0, 10},  {0, 2, 3},  {0, 5, 6},
                        {0, 10, 12}, {0, 15, 15}, {0, 30, 30}, {0, 20, 20}};
  EXPECT_EQ(Download(Unwrap(Merge(Upload(rows), *device_))),
            (Regions{{0, 0, 12}, {0, 15, 15}, {0, 20, 30}, {1, 0, 5}}));
  Check(rows);
}

// The CPU deals such keys into buckets, up to 42 bits, and a GPU sorts only the bits that they have.
TEST_P(RegionsTest, EvenlySpreadKeysOfAnyWidthSort) {
  for (const uint32_t start_bits : {1, 3, 12, 19, 20, 21, 26, 27, 29, 30}) {
    Regions rows(Scaled(6000, 300));
    const uint32_t pattern_bits = start_bits < 4 ? 3 : 10;
    for (auto& row : rows) {
      const uint32_t start = Below((1U << start_bits) - 1);
      row = {Below(1U << pattern_bits), start, std::min(start + Below(8), (1U << start_bits) - 1)};
    }
    Check(rows);
  }
}

TEST_P(RegionsTest, TheEndsOfTheRangeAreOrdinary) {
  constexpr uint32_t kTop = UINT32_MAX;
  Check({});
  Check({{0, 0, 0}});
  Check({{0, 0, 0}, {0, 0, 0}, {1, 0, 0}});
  Check({{kTop, 0, kTop}});
  Check({{kTop, kTop, kTop}, {kTop, 0, kTop}, {0, kTop, kTop}, {kTop - 1, 0, kTop}, {kTop, kTop, kTop}});
}

TEST_P(RegionsTest, RandomRowsMatchTheReference) {
  for (uint32_t seed = 0; seed < Scaled(200, 12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    const auto bits = [&] { return Below(3) == 0 ? 32 : Below(33); };
    const std::array widths = {bits(), bits(), bits()};
    Check(RandomRegions(Below(seed % 3 == 0 ? 2500 : 100), widths[0], widths[1], widths[2]));
  }
}

TEST_P(RegionsTest, OneLongSpanReachesAcrossAllTiles) {
  const uint32_t count = Scaled(200'000, 33'000);
  Regions rows = {{0, 0, 2 * count - 100}};
  for (uint32_t i = count; i > 0; --i) rows.push_back({0, 2 * i, 2 * i + 1});
  EXPECT_EQ(Download(Unwrap(Merge(Upload(rows), *device_))), reference::Merge(rows));
}

TEST_P(RegionsTest, BadRowsAreNamed) {
  EXPECT_REFUSAL(Widths(Upload({{0, 1, 2}, {0, 9, 8}, {0, 3, 2}})).status(), kInvalidArgument,
                 "row 1 of input has start 9");
  EXPECT_REFUSAL(Cluster(Upload({{0, 1, 2}, {1, 5, 8}, {1, 4, 9}})).status(), kInvalidArgument,
                 "row 2 of input belongs before row 1");
}

TEST_P(RegionsTest, AStopAtAnyPointIsAnError) {
  const Regions rows = RandomRegions(70, 32, 32, 32);
  const regions::Table table = Upload(rows);
  for (uint64_t poll = 0;; poll += Scaled(1, 3)) {
    const absl::StatusOr<regions::Table> merged = Merge(table, *DeviceThatStopsAt(poll));
    if (merged.ok() && poll > 0) {
      EXPECT_EQ(Download(*merged), reference::Merge(rows));
      break;
    }
    ASSERT_EQ(merged.status().code(), absl::StatusCode::kCancelled);
  }
}

KNASTER_KERNEL_SUITE(RegionsTest);

}  // namespace
}  // namespace knaster::testing
