// Random requests, some of which are rolled back, on one e-graph with pushes, pops and garbage. It must stay equal to
// one that got only the others, and so must what is stored of it by its changes alone.
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/codec/fixture.h"

namespace knaster::testing {
namespace {

constexpr char kDeclarations[] = R"(
    (datatype T (L i64) (P T T) (W T T T))
    (function least (T) i64 :merge (min old new))
    (function best (i64) T :merge new)
    (function label (i64) String :merge new)
    (function clock () i64 :merge new)
    (relation N (i64)) (N 1) (set (clock) 0)
    (ruleset grow) (ruleset churn)
    (rule ((N n) (< n $0)) ((N (* 2 n)) (N (+ 1 (* 2 n))) (P (L n) (L (+ n 1)))) :ruleset grow)
    (rule ((N n) (= t (clock))) ((set (label n) (to-string (+ n (* t 1000))))) :ruleset churn)
    (rule ((= t (clock))) ((set (clock) (+ t 1))) :ruleset churn)
    (rule ((= e (L n))) ((set (least e) n)))
    (rule ((= e (P x x))) ((W e x e)))
    (run grow 20) (run 1))";
constexpr char kReport[] = "(print-size) (print-function least 40) (print-function W 40) (print-function best 40)";

class HistoryTest : public CodecTest {
 protected:
  struct Kept {
    EGraphImage image;
    MemorySections stored;
  };

  // Changes `depth` as it pushes and pops.
  std::string RandomCommand(uint32_t& depth) {
    const auto leaf = [&] { return absl::StrCat("(L ", Below(40), ")"); };
    const uint32_t first = Below(40);
    const std::string pair = absl::Substitute("(P (L $0) (L $1))", first, first + 1);
    switch (Below(12)) {
      case 0:
        ++depth;
        return "(push)";
      case 1:
      case 2:
        if (const uint32_t before = depth; before > 0) {
          depth = Below(before);
          return absl::StrCat("(pop ", before - depth, ")");
        }
        return "(run 1)";
      case 3:
        return absl::StrCat("(delete ", pair, ")");
      case 4:
        return absl::StrCat("(subsume ", pair, ")");
      case 5:
        return absl::StrCat("(set (best ", Below(5), ") ", leaf(), ")");
      case 6:
        return absl::StrCat("(run churn ", 1 + Below(4), ")");
      case 7:
        return absl::StrCat("(let $g", ++globals_, " (W ", leaf(), " ", leaf(), " ", pair, "))");
      case 8:
        return absl::StrCat("(run 1) (print-size) (extract ", leaf(), ")");
      default:
        return absl::StrCat("(union ", leaf(), " ", leaf(), ")");
    }
  }

  // As a transaction makes it. Returns what the program prints.
  std::string Request(Kept& kept, const std::string& program, bool keeps) {
    EGraphImage& image = kept.image;
    egglog::History history(*image.arrays, *image.egglog);
    std::optional<egglog::History::Copy> original;
    CHECK_OK(history.Begin(*device_, /*for_rules=*/true, [&] {
      original = Unwrap(history.CopyOriginal(*device_));
      ++hand_overs_;
      return true;
    }));
    std::string printed = RunEgglog(image, history, program);
    if (keeps) {
      EXPECT_OK(history.Consolidate(*device_));
      const std::optional<egglog::Changes> changes = Unwrap(history.ListChanges(*device_));
      const MemorySections previous = std::move(kept.stored);
      kept.stored = changes.has_value() ? Store(image, &*changes, &previous) : Store(image);
      image.arrays->status.rewritten = false;
      history.Keep(*device_);
    } else if (original.has_value()) {
      *image.arrays = std::move(original->egraph);
      *image.egglog = std::move(original->state);
    } else {
      history.RollBack(*device_);
    }
    EXPECT_OK(On(*device_, [&](auto& device) { return CheckInvariants(device, *image.arrays); }));
    return printed;
  }

  void CheckRequests(uint64_t seed, uint32_t size, int requests) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    Kept tried{server::NewEGraphImage(host_)}, straight{server::NewEGraphImage(host_)};
    for (Kept* kept : {&tried, &straight}) {
      kept->image.arrays = std::make_shared<egraph::EGraph>(Unwrap(Create({})));
      ASSERT_EQ(RunEgglog(kept->image, absl::Substitute(kDeclarations, size)), "");
      kept->stored = Store(kept->image);
    }
    uint32_t depth = 0;
    for (int request = 0; request < requests && !HasFailure(); ++request) {
      const bool keeps = Below(3) > 0;
      uint32_t next_depth = depth;
      std::string program;
      for (uint32_t left = 1 + Below(5); left > 0; --left) program += RandomCommand(next_depth);
      SCOPED_TRACE(absl::StrCat(keeps ? "kept: " : "rolled back: ", program));
      const std::string printed = Request(tried, program + kReport, keeps);
      if (keeps) {
        depth = next_depth;
        ASSERT_EQ(printed, Request(straight, program + kReport, true));
      }
      ExpectSameSections(tried.image, straight.image);
      const auto loaded = std::get<EGraphImage>(Unwrap(Load(tried.image, tried.stored)));
      ExpectSameSections(loaded, tried.image);
      if (Below(8) == 0) tried.image = loaded;
    }
  }

  uint32_t globals_ = 0;
  uint32_t hand_overs_ = 0;
};

TEST_P(HistoryTest, ARequestThatIsRolledBackLeavesNoTrace) {
  for (uint32_t seed = 0; seed < Scaled(8, 1) && !HasFailure(); ++seed) CheckRequests(seed, 30, 40);
}

// These have class lists, and enough garbage for compactions.
TEST_P(HistoryTest, NorOnAnEGraphWithIndexesAndGarbage) {
  for (uint32_t seed = 0; seed < Scaled(3, 1) && !HasFailure(); ++seed) CheckRequests(seed, 400, 40);
  EXPECT_GT(hand_overs_, 0);
}

KNASTER_KERNEL_SUITE(HistoryTest);

}  // namespace
}  // namespace knaster::testing
