// JSON to and from the client's types. A struct needs an overload of Fields, which serves both directions.
#pragma once

#include <any>
#include <cmath>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "google/protobuf/util/json_util.h"
#include "knaster/knaster.h"
#include "simdjson.h"

namespace knaster::client::agent {

using Json = simdjson::dom::element;

template <typename T>
concept List = requires(T list) { list.data(); } && !std::is_convertible_v<T, std::string_view>;
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };

// The members of an object, all of which must be taken.
class In {
 public:
  // What views point into.
  using Arena = std::list<std::any>;

  In(Json json, Arena& arena) : object_(json.get_object().value()), arena_(arena) {}
  In(const In&) = delete;
  ~In() {
    for (const auto& member : object_) CHECK(taken_.contains(member.key)) << "unknown field " << member.key;
  }

  bool Has(std::string_view key) const { return object_[key].error() == simdjson::SUCCESS; }

  template <typename T>
  void operator()(std::string_view key, T& value) {
    if (Has(key)) Read(Take(key), value);
  }

  template <typename T>
  T Get(std::string_view key) {
    T value{};
    (*this)(key, value);
    return value;
  }

  // For a part of a member that was taken as Json, since its type depends on another member.
  template <typename T>
  T As(Json json) {
    T value{};
    Read(json, value);
    return value;
  }

  // Visits the members of an inner object, if there is one.
  template <typename Visit>
  void Within(std::string_view key, Visit visit) {
    if (!Has(key)) return;
    In inner(Take(key), arena_);
    visit(inner);
  }

  template <typename Visit>
  void Each(std::string_view key, Visit visit) {
    for (const Json json : Get<std::vector<Json>>(key)) {
      In inner(json, arena_);
      visit(inner);
    }
  }

  absl::Span<const uint8_t> Base64(std::string_view key) {
    auto& bytes = arena_.emplace_back().emplace<std::string>();
    CHECK(absl::Base64Unescape(Get<std::string>(key), &bytes));
    return Inline(bytes).bytes;
  }

 private:
  Json Take(std::string_view key) {
    taken_.insert(key);
    return object_[key].value();
  }

  template <typename T>
  void Read(Json json, absl::Span<const T>& view) {
    auto& values = arena_.emplace_back().emplace<std::vector<T>>();
    Read(json, values);
    view = values;
  }

  void Read(Json json, IdsView& ids) {
    if (json.at(0).is_string()) {
      Read(json, ids.names);
    } else {
      Read(json, ids.ids);
    }
  }

  template <typename T>
  void Read(Json json, T& value) {
    if constexpr (std::is_same_v<T, Json>) {
      value = json;
    } else if constexpr (std::is_same_v<T, bool>) {
      value = json.get_bool().value();
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(json.is_string() ? HUGE_VAL : json.get_double().value());
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(json.get_int64().value());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = json.get_string().value();
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = NamesOf(value);
      const auto name = std::ranges::find(names, json.get_string().value());
      CHECK(name != names.end()) << json;
      value = static_cast<T>(name - names.begin());
    } else if constexpr (std::is_base_of_v<google::protobuf::Message, T>) {
      CHECK_OK(google::protobuf::util::JsonStringToMessage(simdjson::minify(json), &value));
    } else if constexpr (Optional<T>) {
      Read(json, value.emplace());
    } else if constexpr (Map<T>) {
      const simdjson::dom::object members = json.get_object().value();
      for (const auto& member : members) Read(member.value, value[std::string(member.key)]);
    } else if constexpr (List<T>) {
      const simdjson::dom::array items = json.get_array().value();
      for (const Json item : items) Read(item, value.emplace_back());
    } else {
      In inner(json, arena_);
      Fields(inner, value);
    }
  }

  simdjson::dom::object object_;
  Arena& arena_;
  std::set<std::string_view> taken_;
};

// Text that is JSON already.
struct Raw {
  std::string json;
};

inline Raw Base64(absl::Span<const uint8_t> bytes) {
  return {absl::StrCat("\"", absl::Base64Escape({reinterpret_cast<const char*>(bytes.data()), bytes.size()}), "\"")};
}

// Gathers the members of an object.
class Out {
 public:
  template <typename T>
  Out& operator()(std::string_view key, const T& value) {
    absl::StrAppend(&members_, members_.empty() ? "" : ",", Text(key), ":", Text(value));
    return *this;
  }

  Raw Close() const { return {absl::StrCat("{", members_, "}")}; }

  template <typename T>
  static std::string Text(const T& value) {
    if constexpr (std::is_same_v<T, Raw>) {
      return value.json;
    } else if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_floating_point_v<T>) {
      return std::isinf(value) ? "\"inf\"" : absl::StrFormat("%.17g", value);
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      simdjson::internal::mini_formatter formatter;
      formatter.string(value);
      return std::string(formatter.str());
    } else if constexpr (std::is_enum_v<T>) {
      return Text(NamesOf(value).at(static_cast<size_t>(value)));
    } else if constexpr (std::is_same_v<T, Ids>) {
      return value.names.empty() ? Text(value.ids) : Text(value.names);
    } else if constexpr (std::is_base_of_v<google::protobuf::Message, T>) {
      std::string json;
      CHECK_OK(google::protobuf::util::MessageToJsonString(value, &json, {.preserve_proto_field_names = true}));
      return json;
    } else if constexpr (Optional<T>) {
      return value.has_value() ? Text(*value) : "null";
    } else if constexpr (List<T>) {
      std::string items;
      for (const auto& item : value) items.append(items.empty() ? "" : ",").append(Text(item));
      return absl::StrCat("[", items, "]");
    } else {
      Out inner;
      if constexpr (Map<T>) {
        for (const auto& [key, item] : value) inner(key, item);
      } else {
        Fields(inner, const_cast<T&>(value));
      }
      return inner.Close().json;
    }
  }

 private:
  std::string members_;
};

}  // namespace knaster::client::agent
