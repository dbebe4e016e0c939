#include <cmath>

#include "kernels/egraph/store/journal.h"
#include "tests/kernels/egraph_harness.h"

namespace knaster::testing {
namespace {

class EGraphTest : public EGraphHarness {
 protected:
  void CanonicalizeBoth(egraph::EGraph& egraph, reference::EGraph& model, const Batch& batch, uint32_t merge_count,
                        std::optional<uint64_t> max_rounds) {
    model.Add(batch.rows, batch.roots, batch.classes);
    const Pairs merges = RandomPairs(merge_count, model.Ids());
    const reference::Canonicalization expected = model.Canonicalize(merges, max_rounds);
    const reference::Canonicalization actual = Unwrap(Canonicalize(egraph, batch, merges, max_rounds));
    EXPECT_EQ(actual.rewrites, expected.rewrites);
    EXPECT_EQ(actual.rounds, expected.rounds);
    EXPECT_EQ(actual.converged, expected.converged);
  }

  // Uploads a random e-graph, and changes it at random. `edit` is about the size of a change.
  void CheckHistory(uint64_t seed, uint32_t rows, uint32_t edit, int changes) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed << ", " << rows << " rows");
    random_.seed(seed);
    const bool sparse = seed % 3 == 0;
    Batch batch = RandomBatch(rows, {}, 1 + rows * (1 + Below(3)) / 2, sparse, seed % 2 == 0);
    reference::EGraph model;
    model.Add(batch.rows, batch.roots, batch.classes);
    egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
    ExpectSame(egraph, model);
    for (int change = 0; change < changes && !HasFailure(); ++change) {
      const uint32_t kind = Below(6);
      SCOPED_TRACE(::testing::Message() << "change " << change << " of kind " << kind);
      batch = RandomBatch(Below(edit), model.Ids(), 1 + Below(edit), sparse || Below(9) == 0, Below(4) == 0);
      if (kind == 0) {
        model.Add(batch.rows, batch.roots, batch.classes);
        ASSERT_OK(AddRows(egraph, Pack(batch)));
      } else if (kind == 1) {
        const Pairs rewrites = RandomRewrites(Below(edit), model);
        model.ApplyRewrites(rewrites);
        ASSERT_OK(ApplyRewrites(egraph, rewrites));
        egraph = Unwrap(egraph::Clone(*device_, egraph));
      } else {
        const auto max_rounds = kind == 2 ? std::optional<uint64_t>(Below(3)) : std::nullopt;
        CanonicalizeBoth(egraph, model, kind == 3 ? Batch{} : batch, Below(edit / 2 + 1), max_rounds);
      }
      ExpectSame(egraph, model);
    }
  }

  // Class i is leaf i, for each i below `count`.
  static Batch Leaves(uint32_t count) {
    Batch batch;
    for (uint32_t i = 0; i < count; ++i) batch.rows.push_back({i, i});
    return batch;
  }
};

TEST_P(EGraphTest, SmallHistoriesMatchTheReference) {
  for (uint32_t seed = 0; seed < Scaled(150, 12) && !HasFailure(); ++seed) CheckHistory(seed, seed * 7 % 90, 10, 8);
}

TEST_P(EGraphTest, LongHistoriesOutgrowEveryTable) {
  for (uint32_t seed = 0; seed < Scaled(6, 1) && !HasFailure(); ++seed) CheckHistory(seed + 1, 3, 24, 60);
}

TEST_P(EGraphTest, LargeHistoriesMatchTheReference) {
  for (uint32_t seed = 0; seed < 2 && !HasFailure(); ++seed)
    CheckHistory(seed, Scaled(20'000, 6000), Scaled(6000, 2000), 3);
}

TEST_P(EGraphTest, CompactsUnionsAsTheReferenceDoes) {
  for (const uint32_t count : {0U, 1U, 2U, 9U, 50U, 300U, Scaled(40'000, 3000)}) {
    const Pairs pairs = RandomPairs(count, RandomBatch(0, {}, 1 + count * 5, true, false).classes);
    const reference::Compaction expected = reference::CompactUnions(pairs);
    const auto actual = Unwrap(On(*device_, [&](auto& device) { return egraph::CompactUnions(device, Pack(pairs)); }));
    EXPECT_EQ(Unpack(actual.pairs), expected.pairs);
    EXPECT_EQ(Down(actual.affected), expected.affected);
    EXPECT_EQ(Unpack(actual.rewrites), expected.rewrites);
    EXPECT_EQ(actual.self_pairs, expected.self_pairs);
    EXPECT_EQ(actual.duplicate_pairs, expected.duplicate_pairs);
  }
}

TEST_P(EGraphTest, CountsWhatCompactionDrops) {
  const auto result = Unwrap(On(*device_, [&](auto& device) {
    return egraph::CompactUnions(device, Pack(Pairs{{9, 4}, {4, 9}, {5, 5}, {9, 12}, {4, 9}}));
  }));
  EXPECT_EQ(Unpack(result.rewrites), (Pairs{{9, 4}, {12, 4}}));
  EXPECT_EQ(Down(result.affected), (Ids{4, 9, 12}));
  EXPECT_EQ(result.self_pairs, 1);
  EXPECT_EQ(result.duplicate_pairs, 2);
}

// At these sizes a quadratic method would not end.
TEST_P(EGraphTest, CollapsesAMillionEqualRows) {
  const uint32_t count = Scaled(1'000'000, 30'000);
  Batch batch;
  Pairs expected;
  for (uint32_t i = 0; i < count; ++i) batch.rows.push_back({count - 1 - i, 7, {0, 0}});
  for (uint32_t i = 1; i < count; ++i) expected.emplace_back(i, 0);
  egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
  On(*device_,
     [&](auto& device) { EXPECT_EQ(Unwrap(egraph::FindEquivalences(device, egraph)).left.ids.size(), count - 1); });
  const reference::Canonicalization result = Unwrap(Canonicalize(egraph, {}, {}));
  EXPECT_EQ(result.rewrites, expected);
  EXPECT_EQ(result.rounds, 1);
  EXPECT_EQ(egraph.extent.live_rows, 1);
}

TEST_P(EGraphTest, ClosesChainsAMillionDeepWithFewWaits) {
  const uint32_t depth = Scaled(1'000'000, 10'000);
  Batch batch = Leaves(2);
  for (uint32_t id = 2; id < 2 * depth + 2; ++id) batch.rows.push_back({id, 9, {id - 2}});
  egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
  const auto device = backend_->NewDevice(nullptr);
  const reference::Canonicalization result = Unwrap(Canonicalize(egraph, {}, {{0, 1}}, std::nullopt, device.get()));
  EXPECT_EQ(result.rounds, depth);
  ASSERT_EQ(result.rewrites.size(), depth + 1);
  EXPECT_EQ(result.rewrites.back(), reference::Pair(2 * depth + 1, 2 * depth));
  EXPECT_LT(device->counters().host_waits, 200);
}

// f(x) = x folds the whole chain into one class, a link a round. Each link brings a smaller id and a use of its own.
TEST_P(EGraphTest, StaysLinearWhenTheSmallestIdChangesAtEveryStep) {
  const uint32_t depth = Scaled(500'000, 3000);
  Batch batch{.rows = {{depth, 0}}};
  for (uint32_t id = depth; id-- > 0;) {
    batch.rows.push_back({id, 1, {id + 1}});
    batch.rows.push_back({depth + 1 + id, 2 + id, {id}});
  }
  egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
  const reference::Canonicalization result = Unwrap(Canonicalize(egraph, {}, {{depth, depth - 1}}));
  EXPECT_EQ(result.rounds, depth - 1);
  EXPECT_EQ(result.rewrites.size(), depth);
  EXPECT_EQ(Unwrap(Find(egraph, {depth, 1})), (Ids{0, 0}));
}

TEST_P(EGraphTest, ASmallEditCostsTheSameOnALargeImage) {
  const auto launches_of_edit = [&](uint32_t size) {
    egraph::EGraph egraph = Unwrap(Create(Pack(Leaves(size))));
    const uint64_t bytes = egraph::AllocatedBytes(egraph);
    const auto device = backend_->NewDevice(nullptr);
    const Batch edit{.rows = {{size, 1, {3}}, {size + 1, 1, {4}}}};
    EXPECT_EQ(Unwrap(Canonicalize(egraph, edit, {{3, 4}}, std::nullopt, device.get())).rewrites,
              (Pairs{{4, 3}, {size + 1, size}}));
    EXPECT_LT(egraph::AllocatedBytes(egraph) - bytes, 1000) << "a table was copied";
    return device->counters().launches;
  };
  // With small waves, any pass over the image would add launches.
  EXPECT_EQ(launches_of_edit(Scaled(200'000, 20'000)), launches_of_edit(5000));
}

TEST_P(EGraphTest, ReadsChildrenThatOverlapOrLieOutOfOrder) {
  egraph::Additions contents = Pack(Batch{{{0, 0, {0, 0}}, {1, 0, {0, 0, 0}}}});
  contents.rows.children = Up(Ids{99, 5, 6, 7});
  contents.rows.children_offset = Up(std::vector<uint64_t>{2, 1});
  reference::EGraph model;
  model.Add({{0, 0, {6, 7}}, {1, 0, {5, 6, 7}}});
  ExpectSame(Unwrap(Create(std::move(contents))), model);
}

TEST_P(EGraphTest, NamesTheColumnThatIsWrong) {
  const auto create_with = [&](auto damage) {
    egraph::Additions contents = Pack(Batch{{{0, 0}, {1, 1, {0, 0}}}});
    damage(contents.rows);
    return Create(std::move(contents)).status();
  };
  using Offsets = std::vector<uint64_t>;
  EXPECT_REFUSAL(create_with([&](auto& rows) { rows.op.Truncate(1); }), kInvalidArgument,
                 "egraph.rows.op has 1 entries, but egraph.rows.eclass has 2");
  EXPECT_REFUSAL(create_with([&](auto& rows) { rows.children.Truncate(1); }), kInvalidArgument,
                 "children_len adds up to 2, but egraph.rows.children has 1");
  EXPECT_REFUSAL(create_with([&](auto& rows) { rows.children_offset = Up(Offsets{0, 1}); }), kInvalidArgument,
                 "children_offset[1] is 1");
  EXPECT_REFUSAL(create_with([&](auto& rows) { rows.children_offset = Up(Offsets{0, UINT64_MAX}); }), kInvalidArgument,
                 "children_offset[1]");
  EXPECT_REFUSAL(create_with([&](auto& rows) { rows.cost = Up(std::vector<double>{1, NAN}); }), kInvalidArgument,
                 "cost[1] is NaN");
  EXPECT_REFUSAL(Create(Pack(Batch{{{0, 0, Ids(65'536)}}})).status(), kInvalidArgument, "at most 65535 children");
}

TEST_P(EGraphTest, RefusedChangesLeaveNoTrace) {
  reference::EGraph model;
  model.Add(Leaves(6).rows);
  egraph::EGraph egraph = Unwrap(Create(Pack(Leaves(6))));
  model.Canonicalize({{4, 5}});
  ASSERT_OK(Canonicalize(egraph, {}, {{4, 5}}).status());

  EXPECT_REFUSAL(Canonicalize(egraph, {{{70, 1, {0, 80}, 5}}, {70}}, {{0, 70}, {1, 71}}).status(), kNotFound,
                 "right[1]: the e-graph has no class 71");
  EXPECT_REFUSAL(Find(egraph, {70}).status(), kNotFound, "no class 70");
  EXPECT_REFUSAL(ApplyRewrites(egraph, {{1, 0}, {1, 0}}), kInvalidArgument, "class 1 is a source more than once");
  EXPECT_REFUSAL(ApplyRewrites(egraph, {{2, 1}, {1, 0}}), kInvalidArgument, "class 1 is both a source and a target");
  EXPECT_REFUSAL(ApplyRewrites(egraph, {{3, 3}}), kInvalidArgument, "class 3 is both");
  EXPECT_REFUSAL(ApplyRewrites(egraph, {{4, 0}, {5, 90}}), kInvalidArgument,
                 "old ids resolved: class 4 is a source more");
  EXPECT_REFUSAL(ApplyRewrites(egraph, {{8, 0}}), kNotFound, "no class 8");
  ExpectSame(egraph, model);
  EXPECT_OK(ApplyRewrites(egraph, {{5, 4}}));
  ExpectSame(egraph, model);
}

// Each attempt starts from the last one's rollback, so a rollback that is only nearly right is found too.
TEST_P(EGraphTest, AStopAtAnyPointUndoesTheWholeChange) {
  for (const uint32_t rows : {40U, 1500U}) {
    const Batch start = RandomBatch(rows, {}, rows, rows == 40, true);
    reference::EGraph model;
    model.Add(start.rows, start.roots, start.classes);
    egraph::EGraph egraph = Unwrap(Create(Pack(start)));
    const auto stop_everywhere = [&](auto change) {
      for (uint64_t poll = 0; !HasFailure(); poll += 1 + poll / Scaled(24, 4)) {
        SCOPED_TRACE(::testing::Message() << rows << " rows, poll " << poll);
        const absl::Status status = change(DeviceThatStopsAt(poll).get());
        if (status.ok()) {
          EXPECT_GT(poll, 10);
          return;
        }
        EXPECT_TRUE(absl::IsCancelled(status)) << status;
        ExpectSame(egraph, model);
      }
    };

    const Pairs rewrites = RandomRewrites(rows / 10, model);
    stop_everywhere([&](AnyDevice* device) { return ApplyRewrites(egraph, rewrites, device); });
    model.ApplyRewrites(rewrites);
    ExpectSame(egraph, model);

    const Batch batch = RandomBatch(rows / 2, model.Ids(), rows / 4, true, true);
    const Pairs merges = RandomPairs(rows / 3, model.Ids());
    stop_everywhere(
        [&](AnyDevice* device) { return Canonicalize(egraph, batch, merges, std::nullopt, device).status(); });
    model.Add(batch.rows, batch.roots, batch.classes);
    model.Canonicalize(merges);
    ExpectSame(egraph, model);
  }
}

// Four copies of a DAG fold in two changes, so that the second walks the lists that the first has spliced.
TEST_P(EGraphTest, AWideRebuildKeepsLittleForEachMergeAndCanBeUndone) {
  constexpr uint32_t kLevels = 3;
  const uint32_t width = backend_->traits().narrow_limit + 100;
  const uint32_t size = kLevels * width;
  Batch start;
  for (uint32_t i = 0; i < size; ++i) {
    const uint32_t below = (i / width - 1) * width;
    const Ids children = {below + Below(width), below + Below(width)};
    for (uint32_t first = 0; first < 4 * size; first += size) {
      start.rows.push_back(i < width ? Row{first + i, 1 + first + i}
                                     : Row{first + i, 1 + 4 * size + i, {first + children[0], first + children[1]}});
    }
  }
  reference::EGraph model;
  model.Add(start.rows, {}, {});
  egraph::EGraph egraph = Unwrap(Create(Pack(start)));
  for (const std::vector<uint32_t>& lefts : {Ids{0, 2 * size}, Ids{size}}) {
    Pairs merges;
    for (const uint32_t left : lefts) {
      for (uint32_t i = 0; i < width; ++i) merges.emplace_back(left + i, left + size + i);
    }
    const auto merge = [&] {
      return On(*device_, [&](auto& own) { return egraph::Canonicalize(own, egraph, {}, Pack(merges), {}).status(); });
    };
    const auto refuse = [&](const egraph::Mark& /*mark*/) {
      EXPECT_LT(egraph::MeasureJournal(*device_, egraph), lefts.size() * size / 2);
      EXPECT_EQ(egraph.indexes->uses.reach.nodes, 0);
      return absl::AbortedError("refused");
    };
    EXPECT_REFUSAL(Change(*device_, egraph, merge, refuse), kAborted, "refused");
    ExpectSame(egraph, model);
    EXPECT_EQ(Unwrap(Canonicalize(egraph, {}, merges)).rewrites, model.Canonicalize(merges).rewrites);
    ExpectSame(egraph, model);
  }
}

TEST_P(EGraphTest, RollsBackWithNoMemoryToSpare) {
  const Batch start = RandomBatch(300, {}, 300, false, true);
  reference::EGraph model;
  model.Add(start.rows, start.roots, start.classes);
  egraph::EGraph egraph = Unwrap(Create(Pack(start)));
  const Pairs merges = RandomPairs(100, model.Ids());
  absl::Status status = absl::ResourceExhaustedError("");
  for (uint64_t spare = 1000; !status.ok() && !HasFailure(); spare += spare / 3) {
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    ExpectSame(egraph, model);
    const Reservation ballast = LeaveOnly(backend_->budget(), spare);
    status = Canonicalize(egraph, {}, merges, std::nullopt, backend_->NewDevice(nullptr).get()).status();
  }
  model.Canonicalize(merges);
  ExpectSame(egraph, model);
}

KNASTER_KERNEL_SUITE(EGraphTest);

}  // namespace
}  // namespace knaster::testing
