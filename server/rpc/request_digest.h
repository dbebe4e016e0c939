// A digest of a whole request, which tells a retry from another request with the same id. It depends neither on how the
// request was cut into parts nor on how protobuf orders fields, and stored images keep it, so it must never change.
//
// Every upload of an SDK passes through it, so it is GMAC, which is five times as fast as SHA-256, under a key that is
// no secret. A client could make two of its own requests collide, and would fool only itself.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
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
  absl::StatusOr<std::string> Finish(const google::protobuf::Message& rest);

 private:
  class Hasher;

  std::map<std::string, std::unique_ptr<Hasher>> columns_;
};

}  // namespace knaster::server
