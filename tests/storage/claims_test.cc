// What a claim may publish, in orders of events that a daemon's timing would seldom give.
#include "tests/storage/catalog_fixture.h"

namespace knaster::server {
namespace {

class ClaimsTest : public ::testing::Test {
 protected:
  Catalog::Claim Claim(Requester& requester) {
    return test::Must(catalog_.ClaimName(key_, Intent::kEdit, {}, requester));
  }

  EGraphImage EmptyEGraph() {
    EGraphImage image = NewEGraphImage(here_->budget());
    image.arrays = std::make_shared<egraph::EGraph>();
    return image;
  }

  const std::unique_ptr<Backend> here_ = test::Must(NewCpuBackend({.threads = 1}));
  const std::unique_ptr<Backend> there_ = test::Must(NewCpuBackend({.threads = 1}));
  Catalog catalog_{{.devices = {{here_.get(), "here"}, {there_.get(), "there"}}, .host = *here_}, {}};
  const ImageKey key_{"w", "e"};
  const Stop never_;
  const std::unique_ptr<AnyDevice> device_ = here_->NewDevice(nullptr);
  Requester writer_{*device_, never_};
};

TEST_F(ClaimsTest, AnEditLeavesArraysThatWerePublishedAgainAfterAMoveToTheirReaders) {
  test::Must(Claim(writer_).Publish(EmptyEGraph()));
  Requester reader{*device_, never_};
  std::optional<Lease> reading = test::Must(catalog_.Read(key_, reader));
  {
    Catalog::Claim claim = Claim(writer_);
    const Lease same = test::Must(catalog_.Read(key_, writer_));
    const std::unique_ptr<AnyDevice> elsewhere = there_->NewDevice(nullptr);
    Requester mover{*elsewhere, never_};
    test::Must(catalog_.Read(key_, mover));
    ASSERT_EQ(catalog_.Locate(key_).value_or(Catalog::Whereabouts{}).home, there_.get());
    test::Must(claim.Republish(same));
  }
  const auto arrays_to_edit = [&] { return std::get<EGraphImage>(test::Must(Claim(writer_).Exclude()).image).arrays; };
  const auto being_read = std::get<EGraphImage>(reading->image).arrays;
  EXPECT_NE(arrays_to_edit(), being_read);
  reading.reset();
  EXPECT_EQ(arrays_to_edit(), being_read);
}

TEST_F(ClaimsTest, AKeptVersionLeavesRoomForChanges) {
  Catalog::Claim claim = Claim(writer_);
  EXPECT_THAT(claim.SkipToVersion(INT64_MAX), test::FailsWith(absl::StatusCode::kInvalidArgument, "too high"));
  EXPECT_EQ(claim.SkipToVersion(uint64_t{1} << 62), absl::OkStatus());
  EXPECT_EQ(test::Must(claim.Publish(EmptyEGraph())).version(), uint64_t{1} << 62);
}

}  // namespace
}  // namespace knaster::server
