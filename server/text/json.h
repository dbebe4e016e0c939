// The little JSON that the daemon writes.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace knaster::server {

// In quotes, and escaped.
std::string JsonString(std::string_view text);

// `object`, with these keys set to these strings. An empty string sets nothing, and an empty `object` stands for {}.
// Text that is no JSON object is returned as it is.
std::string WithJsonMembers(std::string_view object,
                            std::initializer_list<std::pair<std::string_view, std::string_view>> members);

}  // namespace knaster::server
