// The attributes that NetworkX writes after an edge: a dictionary as Python prints one. Internal.
#pragma once

#include <string_view>

namespace knaster::formats {

// Whether `text` is such a dictionary, or one in JSON.
bool IsAttributes(std::string_view text);

// The value of a key, without any quotes. Empty when there is none, or when it is None.
std::string_view AttributeNamed(std::string_view attributes, std::string_view key);

}  // namespace knaster::formats
