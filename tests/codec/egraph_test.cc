#include "kernels/egraph/store/journal.h"
#include "tests/codec/fixture.h"

namespace knaster::testing {
namespace {

struct Edit {
  enum Kind : uint8_t { kAddRows, kCanonicalize, kApplyRewrites } kind;
  Batch batch;
  Pairs pairs;
  std::optional<uint64_t> max_rounds;
};

class EGraphCodecTest : public CodecTest {
 protected:
  // Makes it in the model.
  Edit RandomEdit(reference::EGraph& model, uint32_t size, bool sparse) {
    Edit edit{static_cast<Edit::Kind>(Below(3))};
    if (edit.kind == Edit::kApplyRewrites) {
      edit.pairs = RandomRewrites(Below(size), model);
      model.ApplyRewrites(edit.pairs);
      return edit;
    }
    if (Below(4) != 0) edit.batch = RandomBatch(Below(size), model.Ids(), 1 + Below(size), sparse, Below(4) == 0);
    model.Add(edit.batch.rows, edit.batch.roots, edit.batch.classes);
    if (edit.kind == Edit::kAddRows) return edit;
    edit.pairs = RandomPairs(Below(size / 2 + 1), model.Ids());
    if (Below(3) == 0) edit.max_rounds = Below(2);
    model.Canonicalize(edit.pairs, edit.max_rounds);
    return edit;
  }

  absl::Status Apply(const Edit& edit, egraph::EGraph& arrays, const Approval& approve = {}) {
    const auto apply = [&](auto& device) {
      if (edit.kind == Edit::kAddRows) return egraph::AddRows(device, arrays, PackNamed(edit.batch));
      if (edit.kind == Edit::kApplyRewrites) return egraph::ApplyRewrites(device, arrays, Pack(edit.pairs));
      return egraph::Canonicalize(device, arrays, PackNamed(edit.batch), Pack(edit.pairs), edit.max_rounds).status();
    };
    return Change(*device_, arrays, [&] { return On(*device_, apply); }, approve);
  }

  // As the catalog does for a durable image.
  MemorySections ApplyAndStore(const Edit& edit, EGraphImage& image, const MemorySections* previous) {
    AddNames(image, edit.batch);
    std::vector<MemorySections> stored;
    EXPECT_OK(Apply(edit, *image.arrays, [&](const egraph::Mark& mark) {
      egglog::Changes changes{.arrays = {.before = mark.extent}};
      const bool is_listed = ListTouched(
          *device_, {image.arrays->journal.data(), MeasureJournal(*device_, *image.arrays)}, changes.arrays);
      stored.push_back(Store(image, is_listed ? &changes : nullptr, previous));
      return absl::OkStatus();
    }));
    CHECK_EQ(stored.size(), 1);
    return stored.front();
  }

  EGraphImage Start(uint64_t seed, uint32_t rows, reference::EGraph& model) {
    random_.seed(seed);
    const Batch batch = RandomBatch(rows, {}, 1 + 2 * rows, seed % 3 == 0, seed % 2 == 0);
    model.Add(batch.rows, batch.roots, batch.classes);
    return EGraphOf(batch);
  }

  void CheckStoredHistory(uint64_t seed, uint32_t rows, int edits) {
    SCOPED_TRACE(seed);
    reference::EGraph model;
    EGraphImage image = Start(seed, rows, model);
    MemorySections stored = Store(image);
    for (int i = 0; i < edits && !HasFailure(); ++i) {
      if (Below(5) == 0) {
        reference::EGraph unused = model;
        EXPECT_FALSE(Apply(RandomEdit(unused, 8, true), *image.arrays, Refuse).ok());
      }
      stored = ApplyAndStore(RandomEdit(model, 8, Below(6) == 0), image, Below(8) == 0 ? nullptr : &stored);
      auto copy = std::get<EGraphImage>(Unwrap(Load(image, stored)));
      ExpectSame(*copy.arrays, model);
      ExpectSameSections(copy, image);
      if (Below(3) == 0) image = copy;
    }
  }

  static absl::Status Refuse(const egraph::Mark& /*mark*/) { return absl::AbortedError("refused"); }
};

TEST_P(EGraphCodecTest, ACopyTakesEditsAsItsOriginalDoes) {
  for (uint32_t seed = 0; seed < Scaled(30, 3) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    reference::EGraph model;
    EGraphImage image = Start(seed, seed * 7 % 90, model);
    for (int i = 0; i < 5; ++i) {
      EGraphImage copy = Reload(image);
      ExpectSame(*copy.arrays, model);
      for (size_t table = 0; table < image.name_tables().size(); ++table) {
        ExpectSameNames(**copy.name_tables()[table], **image.name_tables()[table]);
      }
      const Edit edit = RandomEdit(model, 10, seed % 3 == 0);
      ASSERT_OK(Apply(edit, *image.arrays));
      ASSERT_OK(Apply(edit, *copy.arrays));
      ExpectSame(*copy.arrays, model);
      ExpectSameSections(copy, image);
    }
  }
}

TEST_P(EGraphCodecTest, KeptAndNewPagesTogetherAreTheImage) {
  for (uint32_t seed = 0; seed < Scaled(12, 2); ++seed) CheckStoredHistory(seed, seed * 5, 6);
  for (uint32_t seed = 0; seed < Scaled(4, 1); ++seed) CheckStoredHistory(seed, 2100, static_cast<int>(Scaled(10, 4)));
}

TEST_P(EGraphCodecTest, ARefusedEditLeavesNoTrace) {
  for (uint32_t seed = 0; seed < Scaled(30, 3) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    reference::EGraph model;
    const EGraphImage image = Start(seed, 40, model);
    for (int i = 0; i < 5; ++i) {
      const reference::EGraph before = model;
      const Edit edit = RandomEdit(model, 12, seed % 3 == 0);
      const auto look_and_refuse = [&](const egraph::Mark& mark) {
        ExpectSame(*image.arrays, model);
        return Refuse(mark);
      };
      EXPECT_REFUSAL(Apply(edit, *image.arrays, look_and_refuse), kAborted, "refused");
      ExpectSame(*image.arrays, before);
      ExpectSame(*Reload(image).arrays, before);
      ASSERT_OK(Apply(edit, *image.arrays));
    }
  }
}

TEST_P(EGraphCodecTest, ASmallEditReadsAndWritesLittle) {
  const uint32_t count = Scaled(100'000, 40'000);
  Batch chain;
  for (uint32_t i = 0; i < count; ++i) {
    chain.rows.push_back({3 * i, i, Ids(i % 4, 3 * (i / 2)), 2});
    chain.classes.push_back(3 * i);
  }
  EGraphImage image = EGraphOf(chain);
  MemorySections stored = Store(image);
  EXPECT_GT(stored.added_pages, 500);
  const std::vector<Edit> edits = {{Edit::kAddRows, {{{1, 0, {30, 3000, 60'000}}}, {1}, {1}}},
                                   {Edit::kCanonicalize, {}, {{0, 1}, {9000, 90'000}}},
                                   {Edit::kApplyRewrites, {}, {{300, 30'001}}}};
  for (const Edit& edit : edits) {
    const uint64_t read_before = device_->counters().bytes_from_device;
    stored = ApplyAndStore(edit, image, &stored);
    EXPECT_LT(stored.added_pages, 25);
    EXPECT_LT(device_->counters().bytes_from_device - read_before, 400'000);
  }
  ExpectSameSections(Unwrap(Load(image, stored)), image);
}

TEST_P(EGraphCodecTest, RowsMayBeWiderThanAPage) {
  Batch batch;
  for (const uint32_t arity : {0xFFFF, 0, 3, 0xFFFF, 2, 2048}) {
    batch.rows.push_back({Below(9), 0, Ids(arity)});
    std::ranges::generate(batch.rows.back().children, [&] { return Below(9); });
  }
  reference::EGraph model;
  model.Add(batch.rows);
  model.Add(batch.rows);
  EGraphImage image = EGraphOf(batch);
  const MemorySections first = Store(image);
  const MemorySections second = ApplyAndStore({Edit::kAddRows, batch}, image, &first);
  ExpectSame(*std::get<EGraphImage>(Unwrap(Load(image, second))).arrays, model);
}

TEST_P(EGraphCodecTest, EgglogGoesOnAsIfNothingHadHappened) {
  EGraphImage image = SampleEgglog();
  EGraphImage copy = image;
  for (const char* program : {"(run 1) (print-function Add 99) (print-function least 99)", "(pop) (print-size)",
                              "(run 2) (print-function Add 99) (extract $sum)"}) {
    copy = Reload(copy);
    const std::string expected = RunEgglog(image, program);
    EXPECT_NE(expected.find("Add"), std::string::npos) << expected;
    EXPECT_EQ(RunEgglog(copy, program), expected);
    ExpectSameSections(copy, image);
  }
}

TEST_P(EGraphCodecTest, ASmallProgramChangesFewPages) {
  EGraphImage image = EGraphOf({});
  ASSERT_EQ(RunEgglog(image, R"(
      (datatype M (Num i64) (Pair M M))
      (rule ((Num n) (< n 170)) ((Num (+ n 1))))
      (ruleset pairs)
      (rule ((= a (Num n)) (= b (Num m))) ((Pair a b)) :ruleset pairs)
      (rule ((Num n) (< n 160)) ((Num (+ n 10))))
      (Num 0) (run 40) (run pairs 1) (check (Pair (Num 170) (Num 170))))"),
            "");
  const MemorySections before = Store(image);
  ASSERT_EQ(RunEgglog(image, "(union (Pair (Num 1) (Num 2)) (Pair (Num 500) (Num 7))) (run 1)"), "");
  EXPECT_GT(before.added_pages, 120);
  EXPECT_LT(Store(image).PagesNotIn(before), before.added_pages / 4);
}

// Each format version fixes these bytes.
TEST_P(EGraphCodecTest, TheSectionsAreAsDocumented) {
  EGraphImage image = server::NewEGraphImage(host_);
  const Batch batch = {{{5, 7, {}, 0.5}, {9, 7, {}, 2}, {8, 1, {5, 9, 8}, 1, true}}, {8}};
  image.arrays = std::make_shared<egraph::EGraph>(Unwrap(Create(Pack(batch))));
  ASSERT_OK(Canonicalize(*image.arrays, {}, {}).status());
  ASSERT_OK(image.class_names->Add(9, "nine"));

  MemorySections expected;
  expected.Set<double>("egraph.costs", {0.5, 2, 1});
  expected.Set<uint32_t>("egraph.ids", {5, 8, 9});
  expected.Set<uint32_t>("egraph.roots", {1});
  expected.Set<uint8_t>("names.classes.tail", {9, 0, 0, 0, 4, 0, 0, 0, 'n', 'i', 'n', 'e'});
  MemorySections format_2 = expected;
  format_2.Set<uint32_t>("egraph.nodes", {7, 0, 0, 0, 0, 7, 2, 0x1'0000, 0, 0, 1, 1, 0x2'0003, 0, 0});
  format_2.Set<uint32_t>("egraph.wide_children", {0, 2, 1});
  format_2.Set<uint32_t>("egraph.forest", {0, 5, 6, 0, 1, 8, 3, 0, 0, 9, 3, 0});
  format_2.Set<uint8_t>("egraph.header", {8, 10, 16, 1, 24, 1, 48, 1, 80, 8, 96, 3, 112, 6});
  const MemorySections stored = Store(image);
  for (const auto& [name, pages] : format_2.pages) EXPECT_EQ(stored.BytesOf(name), pages[0]) << name;

  expected.Set<uint32_t>("egraph.rows", {7, 0, 0, 7, 2, 0x1'0000, 1, 1, 0x2'0003});
  expected.Set<uint32_t>("egraph.children", {0, 2, 1});
  expected.Set<uint32_t>("egraph.classes", {0, 5, 1, 8, 0, 0});
  expected.Set<uint8_t>("egraph.header", {8, 10, 16, 1, 24, 1});
  EXPECT_EQ(Store(Unwrap(Load(image, expected))).BytesOf("egraph.nodes"), stored.BytesOf("egraph.nodes"));

  const auto refusal_of = [&](const std::string& name, const Ids& words) {
    MemorySections damaged = expected;
    damaged.Set(name, words);
    return Load(image, damaged).status();
  };
  EXPECT_REFUSAL(refusal_of("egraph.classes", {2, 0, 1, 8, 0, 0}), kDataLoss, "cycle");
  EXPECT_REFUSAL(refusal_of("egraph.classes", {0, 8, 1, 8, 0, 0}), kDataLoss, "not one of its members");
  EXPECT_REFUSAL(refusal_of("egraph.ids", {5, 9, 9}), kDataLoss, "another's id");
  EXPECT_REFUSAL(refusal_of("egraph.ids", {5, 8, 10}), kDataLoss, "next id");
  EXPECT_REFUSAL(refusal_of("egraph.children", {0, 3, 1}), kDataLoss, "no class");
  EXPECT_REFUSAL(refusal_of("egraph.children", {0, 2}), kDataLoss, "needs 3");
  EXPECT_REFUSAL(refusal_of("egraph.costs", {0, 0, ~0U, ~0U, 0, 0}), kDataLoss, "NaN");
  EXPECT_REFUSAL(refusal_of("egraph.rows", {7, 0, 0x10'0000}), kDataLoss, "unknown flag");
  EXPECT_REFUSAL(refusal_of("egraph.rows", {7, 0, 0x8'0000}), kDataLoss, "no declarations");
  EXPECT_REFUSAL(refusal_of("names.classes.tail", {9, 4, ~0U}), kDataLoss, "UTF-8");
  EXPECT_REFUSAL(refusal_of("names.classes.tail", {6, 4, 0}), kDataLoss, "no class 6");
  EXPECT_REFUSAL(refusal_of("names.rows.tail", {3, 4, 0}), kDataLoss, "nothing has that id");
}

KNASTER_KERNEL_SUITE(EGraphCodecTest);

}  // namespace
}  // namespace knaster::testing
