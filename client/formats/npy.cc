#include "client/formats/npy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/program_file.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
// By v1::ScalarType, without the byte order.
constexpr std::array<std::string_view, 6> kCodes = {"", "u4", "i4", "u8", "f4", "b1"};

struct Array {
  std::string_view code;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<uint64_t> shape;
  uint64_t length = 1;
  std::string_view data;
};

absl::Status Refuse(const Input& input, std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(input.name(), ": ", cause));
}

// The header is a Python dictionary. This gives what follows a key's colon.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

absl::StatusOr<Array> ParseHeader(const Input& input) {
  if (!IsNpy(input)) return Refuse(input, "this is not a .npy file; write it with numpy.save");
  std::string_view rest = input.bytes().substr(kMagic.size());
  const size_t size_bytes = rest.starts_with('\1') ? 2 : 4;
  uint32_t size = 0;
  if (rest.size() >= 2 + size_bytes) std::memcpy(&size, rest.data() + 2, size_bytes);
  if (rest.size() < 2 + size_bytes + size) return Refuse(input, "the header is truncated");
  const std::string_view header = rest.substr(2 + size_bytes, size);
  const std::string_view descr = ValueOf(header, "descr");
  const std::string_view shape = ValueOf(header, "shape");
  if (descr.size() < 5 || descr[0] != descr[4]) return Refuse(input, "its elements are not plain numbers");
  if (!shape.starts_with('(')) return Refuse(input, "the header has no shape");

  Array array{.code = descr.substr(2, 2),
              .big_endian = descr[1] == '>',
              .fortran_order = ValueOf(header, "fortran_order").starts_with("True"),
              .data = rest.substr(2 + size_bytes + size)};
  for (const std::string_view text :
       absl::StrSplit(shape.substr(1, shape.find(')') - 1), ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(text, &array.shape.emplace_back()) ||
        __builtin_mul_overflow(array.length, array.shape.back(), &array.length)) {
      return Refuse(input, "the header's shape is not valid");
    }
  }
  return array;
}

// Calls `visit` with a value of the type that a code stands for. False when there is none.
template <typename Visit>
bool WithType(std::string_view code, Visit visit) {
  const auto is = [&](std::string_view wanted, auto value) { return code == wanted && (visit(value), true); };
  return is("b1", uint8_t{}) || is("u1", uint8_t{}) || is("u2", uint16_t{}) || is("u4", uint32_t{}) ||
         is("u8", uint64_t{}) || is("i1", int8_t{}) || is("i2", int16_t{}) || is("i4", int32_t{}) ||
         is("i8", int64_t{}) || is("f4", float{}) || is("f8", double{});
}

// Where element `i` of the C order lies in the file.
uint64_t PlaceOf(const Array& array, uint64_t i) {
  if (!array.fortran_order) return i;
  uint64_t place = 0;
  for (size_t axis = array.shape.size(); axis-- > 0; i /= array.shape[axis]) {
    place = place * array.shape[axis] + i % array.shape[axis];
  }
  return place;
}

// A long double holds every value of every one of these types.
template <typename From>
long double ElementOf(const Array& array, uint64_t i) {
  std::array<char, sizeof(From)> bytes;
  array.data.copy(bytes.data(), bytes.size(), PlaceOf(array, i) * sizeof(From));
  if (array.big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<From>(bytes);
}

template <typename To>
bool Append(long double value, To most, std::string& bytes) {
  if constexpr (std::is_integral_v<To>) {
    if (!(value >= std::numeric_limits<To>::min() && value <= most) || value != std::trunc(value)) return false;
  } else if (std::isfinite(value) && std::abs(value) > most) {
    return false;
  }
  const auto converted = static_cast<To>(value);
  bytes.append(reinterpret_cast<const char*>(&converted), sizeof converted);
  return true;
}

bool Append(long double value, v1::ScalarType type, std::string& bytes) {
  if (type == v1::SCALAR_TYPE_U32) return Append<uint32_t>(value, UINT32_MAX, bytes);
  if (type == v1::SCALAR_TYPE_I32) return Append<int32_t>(value, INT32_MAX, bytes);
  if (type == v1::SCALAR_TYPE_U64) return Append<uint64_t>(value, UINT64_MAX, bytes);
  return type == v1::SCALAR_TYPE_F32 ? Append(value, std::numeric_limits<float>::max(), bytes)
                                     : Append<uint8_t>(value, 1, bytes);
}

}  // namespace

bool IsNpy(const Input& input) { return input.bytes().starts_with(kMagic); }

absl::StatusOr<std::string> ReadNpy(const Input& input, v1::ScalarType type) {
  KNASTER_ASSIGN_OR_RETURN(const Array array, ParseHeader(input));
  size_t width = 0;
  long double (*element_of)(const Array&, uint64_t) = nullptr;
  if (!WithType(array.code, [&]<typename T>(T) { width = sizeof(T), element_of = ElementOf<T>; })) {
    return Refuse(input, absl::StrCat("its type ", Quoted(array.code), " is not bool, an integer, float32 or float64"));
  }
  if (array.data.size() / width != array.length || array.data.size() % width != 0) {
    return Refuse(
        input, absl::StrCat(array.data.size() / width < array.length ? "the data is truncated" : "the data is too long",
                            ": the header says ", array.length, " elements, but ", array.data.size(), " bytes follow"));
  }
  if (type == v1::SCALAR_TYPE_UNSPECIFIED) {
    type = static_cast<v1::ScalarType>(std::ranges::find(kCodes, array.code) - kCodes.begin());
    if (!v1::ScalarType_IsValid(type)) {
      return Refuse(input, absl::StrCat("programs have no type ", Quoted(array.code),
                                        "; use uint32, int32, uint64, float32 or bool"));
    }
  }
  if (array.code == kCodes.at(type) && !array.big_endian && !array.fortran_order) return std::string(array.data);
  std::string bytes;
  bytes.reserve(array.length * BytesOf(type));
  for (uint64_t i = 0; i < array.length; ++i) {
    if (const long double value = element_of(array, i); !Append(value, type, bytes)) {
      return Refuse(input,
                    absl::StrCat("element ", i, " is ", static_cast<double>(value), ", which is no ", NameOf(type)));
    }
  }
  return bytes;
}

void WriteNpy(std::string_view bytes, v1::ScalarType type, Output& output) {
  std::string header = absl::StrCat("{'descr': '", type == v1::SCALAR_TYPE_BOOL ? "|" : "<", kCodes.at(type),
                                    "', 'fortran_order': False, 'shape': (", bytes.size() / BytesOf(type), ",), }");
  const size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append((kHeaderAlignment - unpadded % kHeaderAlignment) % kHeaderAlignment, ' ').push_back('\n');
  const std::array<char, 4> version_and_size = {1, 0, static_cast<char>(header.size()), 0};
  output.Write(kMagic, std::string_view(version_and_size.data(), version_and_size.size()), header);
  output.WriteLong(bytes);
}

size_t BytesOf(v1::ScalarType type) { return kCodes.at(type)[1] - '0'; }

}  // namespace knaster::formats
