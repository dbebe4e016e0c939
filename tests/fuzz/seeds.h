// The valid requests of requests.txt, which says how they are written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "google/protobuf/message.h"

namespace knaster::fuzz {

struct Seed {
  const google::protobuf::MethodDescriptor* method = nullptr;
  // The image that it makes for the others, if any.
  std::string makes;
  std::shared_ptr<const google::protobuf::Message> request;
};

std::vector<Seed> ReadSeeds();

// Such as "ImageService.GetImage".
const google::protobuf::MethodDescriptor& MethodNamed(std::string_view name);
std::string PathOf(const google::protobuf::MethodDescriptor& method);

}  // namespace knaster::fuzz
