#include "tests/fuzz/seeds.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/formats/input.h"
#include "google/protobuf/text_format.h"
#include "tests/client/checks.h"
#include "tests/fuzz/messages.h"

namespace knaster::fuzz {
namespace {

template <typename T>
void SpellColumns(std::string_view opening, std::string& text) {
  for (size_t begin = text.find(opening); begin != std::string::npos; begin = text.find(opening, begin)) {
    const size_t first = begin + opening.size();
    const size_t end = text.find(']', first);
    std::string bytes;
    for (const std::string_view word : absl::StrSplit(text.substr(first, end - first), ' ', absl::SkipEmpty())) {
      const auto value = static_cast<T>(std::stod(std::string(word)));
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    text.replace(begin, end + 1 - begin, absl::StrCat("'", absl::CEscape(bytes), "'"));
  }
}

}  // namespace

std::vector<Seed> ReadSeeds() {
  const formats::Input file = test::Must(formats::Input::Read("tests/fuzz/requests.txt"));
  std::vector<Seed> seeds;
  for (const std::string_view paragraph : absl::StrSplit(file.text(), "\n\n")) {
    if (paragraph.starts_with('#')) continue;
    std::pair<std::string, std::string> heading_and_text = absl::StrSplit(paragraph, absl::MaxSplits('\n', 1));
    auto& [heading, text] = heading_and_text;
    const std::pair<std::string, std::string> method_and_image = absl::StrSplit(heading, " makes ");
    SpellColumns<uint8_t>("u8[", text);
    SpellColumns<uint32_t>("u32[", text);
    SpellColumns<uint64_t>("u64[", text);
    SpellColumns<double>("f64[", text);
    const google::protobuf::MethodDescriptor& method = MethodNamed(method_and_image.first);
    std::unique_ptr<google::protobuf::Message> request = NewMessage(*method.input_type());
    CHECK(google::protobuf::TextFormat::ParseFromString(text, request.get())) << paragraph;
    seeds.push_back({&method, method_and_image.second, std::move(request)});
  }
  return seeds;
}

const google::protobuf::MethodDescriptor& MethodNamed(std::string_view name) {
  const auto* method =
      google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(absl::StrCat("knaster.v1.", name));
  CHECK(method != nullptr) << name;
  return *method;
}

std::string PathOf(const google::protobuf::MethodDescriptor& method) {
  return absl::StrCat("/", method.service()->full_name(), "/", method.name());
}

}  // namespace knaster::fuzz
