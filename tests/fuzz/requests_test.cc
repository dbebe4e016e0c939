// Mutated requests of every RPC, against a daemon with little memory. None may crash it, hang it or be its own fault.
// One that is refused changes nothing, and an image that one makes can be read, exported and imported.
#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cpp/exchange.h"
#include "google/protobuf/descriptor_database.h"
#include "google/protobuf/text_format.h"
#include "knaster/v1/images.pb.h"
#include "knaster/v1/programs.pb.h"
#include "tests/client/test_daemon.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/seeds.h"

namespace knaster::fuzz {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using test::Must;

// A mutation may ask for work without end. Nothing is expected of a call that meets this but that its work stops.
constexpr absl::Duration kDeadline = absl::Milliseconds(300);
constexpr absl::Duration kPatience = absl::Minutes(1);

using Images = std::map<std::string, v1::ImageInfo>;

std::string TextOf(const Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  CHECK(printer.PrintToString(message, &text));
  return text;
}

const MethodDescriptor& DownloadOf(const v1::ImageInfo& image) {
  if (image.has_egraph()) return MethodNamed("EGraphService.DownloadEGraph");
  if (image.has_graph()) return MethodNamed("GraphService.DownloadGraph");
  if (image.has_program()) return MethodNamed("ProgramService.DownloadProgram");
  if (image.has_regions()) return MethodNamed("RegionService.DownloadRegions");
  if (image.has_dataflow()) return MethodNamed("DataflowService.DownloadProblem");
  return MethodNamed("ImageService.DownloadBuffer");
}

client::LocalDaemonOptions SmallDaemon() {
  const std::string folder = ::testing::TempDir() + "fuzz-data";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  return {.flags = {"--memory-limit", "16MiB", "--threads", "2", "--data-dir", folder}};
}

class RequestsTest : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const Seed& seed : seeds_) {
      if (!seed.makes.empty()) words_.push_back(seed.makes);
    }
    Reset();
    for (const auto& [name, image] : images_) contents_[name] = Must(ContentsOf(image));
  }

  void TearDown() override { EXPECT_EQ(daemon_.process->Stop(kPatience), absl::OkStatus()); }

  absl::Status Call(const MethodDescriptor& method, const Message& request, Message& reply) const {
    const std::unique_ptr<Message> copy = NewMessage(*method.input_type());
    copy->CopyFrom(request);
    return client::Exchange(daemon_.client.connection(), PathOf(method), std::move(*copy), reply, {kPatience});
  }

  absl::StatusOr<std::unique_ptr<Message>> CallOn(const MethodDescriptor& method, const std::string& name) const {
    const std::unique_ptr<Message> request = NewMessage(*method.input_type());
    request->GetReflection()->SetString(request.get(), method.input_type()->FindFieldByName("name"), name);
    std::unique_ptr<Message> reply = NewMessage(*method.output_type());
    KNASTER_RETURN_IF_ERROR(Call(method, *request, *reply));
    return reply;
  }

  absl::Status Send(const MethodDescriptor& method, const std::vector<std::string>& parts,
                    absl::Duration timeout) const {
    client::Stream stream = daemon_.client.connection().Start(PathOf(method), {timeout});
    for (const std::string& part : parts) stream.WriteSerialized(absl::Cord(part));
    return stream.Finish();
  }

  // Without what changes though the image does not.
  absl::StatusOr<Images> List() const {
    v1::ListImagesResponse reply;
    KNASTER_RETURN_IF_ERROR(Call(MethodNamed("ImageService.ListImages"), v1::ListImagesRequest(), reply));
    Images images;
    for (v1::ImageInfo& image : *reply.mutable_images()) {
      image.clear_size_bytes();
      image.clear_residence();
      image.clear_device_id();
      if (image.has_dataflow()) image.mutable_dataflow()->clear_summarized_contexts();
      images[image.name()] = image;
    }
    return images;
  }

  absl::StatusOr<std::string> ContentsOf(const v1::ImageInfo& image) const {
    KNASTER_ASSIGN_OR_RETURN(const std::unique_ptr<Message> reply, CallOn(DownloadOf(image), image.name()));
    for (const char* field : {"image", "statistics", "framing"}) {
      reply->GetReflection()->ClearField(reply.get(), reply->GetDescriptor()->FindFieldByName(field));
    }
    return reply->SerializeAsString();
  }

  absl::StatusOr<absl::Cord> Export(const std::string& name) const {
    KNASTER_ASSIGN_OR_RETURN(const std::unique_ptr<Message> reply,
                             CallOn(MethodNamed("ImageService.ExportImage"), name));
    return google::protobuf::DownCastMessage<v1::ExportImageResponse>(*reply).data();
  }

  absl::Status CheckSurvivesExport(const v1::ImageInfo& image) const {
    KNASTER_ASSIGN_OR_RETURN(const std::string contents, ContentsOf(image));
    v1::ImportImageRequest request;
    request.set_name(image.name());
    KNASTER_ASSIGN_OR_RETURN(const absl::Cord data, Export(image.name()));
    request.set_data(data);
    v1::ImportImageResponse reply;
    KNASTER_RETURN_IF_ERROR(Call(MethodNamed("ImageService.ImportImage"), request, reply));
    KNASTER_ASSIGN_OR_RETURN(const std::string imported, ContentsOf(image));
    return imported == contents ? absl::OkStatus() : absl::InternalError("the import differs");
  }

  bool IsUnchanged(const v1::ImageInfo& image) const {
    const auto before = images_.find(image.name());
    return before != images_.end() && before->second.SerializeAsString() == image.SerializeAsString();
  }

  // Leaves only the images that the seeds make.
  void Reset() {
    std::set<std::string> kept;
    for (const auto& [name, image] : Must(List())) {
      if (IsUnchanged(image)) {
        kept.insert(name);
      } else if (const absl::Status status = CallOn(MethodNamed("ImageService.DeleteImage"), name).status();
                 !absl::IsNotFound(status)) {
        CHECK_OK(status);
      }
    }
    for (const Seed& seed : seeds_) {
      if (seed.makes.empty() || kept.contains(seed.makes)) continue;
      CHECK_OK(Send(*seed.method, {seed.request->SerializeAsString()}, kPatience)) << seed.makes;
    }
    images_ = Must(List());
  }

  void AwaitIdle() const {
    for (const absl::Time end = absl::Now() + kPatience;; absl::SleepFor(absl::Milliseconds(5))) {
      const auto info = Must(daemon_.client.GetInfo());
      if (info.running_jobs + info.queued_jobs == 0) return;
      ASSERT_LT(absl::Now(), end) << "the work goes on after its deadline";
    }
  }

  // Some parts, serialized, and the same for people in `description`.
  std::vector<std::string> Mutate(Chance& chance, const MethodDescriptor& method, const Message& valid,
                                  std::string& description) const {
    std::vector<std::unique_ptr<Message>> parts;
    parts.push_back(NewMessage(*method.input_type()));
    parts[0]->CopyFrom(valid);
    if (method.client_streaming() && chance.OneIn(4)) parts = Frame(chance, valid);
    do {
      MutateMessage(chance, words_, *chance.Pick(parts));
    } while (chance.OneIn(3));
    if (parts.size() > 1 && chance.OneIn(4)) parts.back().swap(parts[chance.Below(parts.size())]);
    if (method.client_streaming() && chance.OneIn(30)) parts.pop_back();
    std::vector<std::string> serialized;
    for (const std::unique_ptr<Message>& part : parts) {
      std::string& bytes = serialized.emplace_back(part->SerializeAsString());
      if (chance.OneIn(15)) {
        chance.MutateBytes(bytes);
        absl::StrAppend(&description, "\nbytes: ", absl::CEscape(bytes));
      } else {
        absl::StrAppend(&description, "\npart: ", TextOf(*part));
      }
    }
    return serialized;
  }

  static bool MayWriteInPlace(const MethodDescriptor& method, const std::vector<std::string>& parts) {
    return method.name() == "Dispatch" && std::ranges::any_of(parts, [](const std::string& part) {
             v1::DispatchRequest request;
             return request.ParseFromString(part) && request.in_place();
           });
  }

  void CheckOutcome(const MethodDescriptor& method, const std::vector<std::string>& parts, const absl::Status& status) {
    ASSERT_FALSE(absl::IsInternal(status) || absl::IsUnknown(status) || absl::IsUnavailable(status)) << status;
    if (absl::IsDeadlineExceeded(status)) {
      ASSERT_NO_FATAL_FAILURE(AwaitIdle());
      return Reset();
    }
    EXPECT_TRUE(status.ok() || !status.message().empty());
    const absl::StatusOr<Images> after = List();
    ASSERT_EQ(after.status(), absl::OkStatus());
    bool changed = after->size() != images_.size();
    for (const auto& [name, image] : *after) {
      if (!IsUnchanged(image)) {
        changed = true;
        if (image.buffer().invalid() || image.retention().expiry_seconds() > 0) continue;
        const absl::Status survives = CheckSurvivesExport(image);
        EXPECT_TRUE(survives.ok() || absl::IsResourceExhausted(survives)) << name << ": " << survives;
      } else if (!parts.empty() && parts[0].find(name) != std::string::npos) {
        EXPECT_TRUE(ContentsOf(image).value_or("") == contents_.at(name)) << name << " changed, but not its version";
      }
    }
    if (!changed) return;
    EXPECT_TRUE(status.ok() || MayWriteInPlace(method, parts)) << "an image changed despite " << status;
    Reset();
  }

  // The data of an import names the image to export.
  std::unique_ptr<Message> RequestOf(const Seed& seed) const {
    std::unique_ptr<Message> request = NewMessage(*seed.method->input_type());
    request->CopyFrom(*seed.request);
    if (auto* import = google::protobuf::DynamicCastMessage<v1::ImportImageRequest>(request.get())) {
      import->set_data(Must(Export(std::string(import->data()))));
    }
    return request;
  }

  const std::vector<Seed> seeds_ = ReadSeeds();
  test::TestDaemon daemon_{SmallDaemon()};
  std::vector<std::string> words_ = {"", "new", "a", "b", "f", "x", "y", "0", "Num", "Add", "+", "$sum", "call"};
  Images images_;
  std::map<std::string, std::string> contents_;
};

TEST(SeedsTest, EveryRpcHasOne) {
  std::set<std::string> seeded;
  for (const Seed& seed : ReadSeeds()) seeded.insert(PathOf(*seed.method));
  std::vector<std::string> files;
  ASSERT_TRUE(google::protobuf::DescriptorPool::internal_generated_database()->FindAllFileNames(&files));
  std::set<std::string> all;
  for (const std::string& name : files) {
    if (!name.starts_with("knaster/")) continue;
    const google::protobuf::FileDescriptor& file =
        *google::protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
    for (int i = 0; i < file.service_count(); ++i) {
      for (int j = 0; j < file.service(i)->method_count(); ++j) all.insert(PathOf(*file.service(i)->method(j)));
    }
  }
  EXPECT_EQ(seeded, all);
}

TEST_F(RequestsTest, MutatedOnesAreServedOrRefusedWithoutATrace) {
  std::map<absl::StatusCode, uint64_t> counts;
  for (const Seed& seed : seeds_) {
    const MethodDescriptor& method = *seed.method;
    const std::unique_ptr<Message> valid = RequestOf(seed);
    Chance chance(absl::StrCat(method.name(), TextOf(*seed.request)));
    std::vector<std::string> whole = {valid->SerializeAsString()};
    if (method.client_streaming()) {
      whole.clear();
      for (const std::unique_ptr<Message>& part : Frame(chance, *valid)) whole.push_back(part->SerializeAsString());
    }
    {
      SCOPED_TRACE(absl::StrCat("the seed ", method.name(), " ", TextOf(*seed.request)));
      const absl::Status status = Send(method, whole, kPatience);
      // A call's id is random, so no seed can name one.
      EXPECT_EQ(status.code(), method.name() == "CancelCall" ? absl::StatusCode::kNotFound : absl::StatusCode::kOk)
          << status;
      ASSERT_NO_FATAL_FAILURE(CheckOutcome(method, whole, status));
    }
    for (uint64_t round = 0; round < Rounds(25); ++round) {
      std::string description = absl::StrCat(method.name(), ", round ", round);
      const std::vector<std::string> parts = Mutate(chance, method, *valid, description);
      SCOPED_TRACE(description.substr(0, 4000));
      const absl::Status status = Send(method, parts, kDeadline);
      ++counts[status.code()];
      ASSERT_NO_FATAL_FAILURE(CheckOutcome(method, parts, status));
    }
  }
  for (const auto& [code, count] : counts) std::cout << code << ": " << count << "\n";
  EXPECT_GT(counts[absl::StatusCode::kOk], 0);
  EXPECT_GT(counts[absl::StatusCode::kInvalidArgument], 0);
}

}  // namespace
}  // namespace knaster::fuzz
