// Random edits of a request that keep it a protobuf message, and random ways to send it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "google/protobuf/message.h"
#include "tests/fuzz/chance.h"

namespace knaster::fuzz {

std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor& type);

// Changes, adds or removes one value at any depth. Strings may become one of `words`.
void MutateMessage(Chance& chance, const std::vector<std::string>& words, google::protobuf::Message& message);

// The request in parts that say the same.
std::vector<std::unique_ptr<google::protobuf::Message>> Frame(Chance& chance, const google::protobuf::Message& request);

}  // namespace knaster::fuzz
