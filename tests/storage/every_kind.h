// Small images of every kind, with names, edits and egglog's state, and the answers that they must give.
#pragma once

#include "client/cpp/client.h"

namespace knaster::test {

inline constexpr size_t kImagesOfEveryKind = 7;

// The samples in format-1 and format-2 were made by this, so neither function may change what it stores or expects.
void KeepEveryKind(const client::Client& client, bool durable);
void ExpectEveryKind(const client::Client& client);

}  // namespace knaster::test
