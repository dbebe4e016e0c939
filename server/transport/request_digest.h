// A digest of a whole request, which tells a retry from another request with the same id. It depends neither on how the
// request was cut into parts nor on how protobuf orders fields, and stored images keep it, so it must never change.
//
// Every upload of an SDK passes through it, so it is XXH3 of 128 bits, which is ten times as fast as SHA-256. A client
// could make two of its own requests collide, and would fool only itself.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/strings/cord.h"
#include "google/protobuf/message.h"

namespace knaster::server {

class RequestDigest {
 public:
  RequestDigest();
  ~RequestDigest();

  // The next bytes of the column at that path.
  void AddToColumn(const std::string& path, const absl::Cord& bytes);

  // `rest` is the request without its columns and its framing. Gives 16 bytes.
  std::string Finish(const google::protobuf::Message& rest);

 private:
  class Hasher;

  std::map<std::string, std::unique_ptr<Hasher>> columns_;
};

}  // namespace knaster::server
