// The files of programs: .npy and the three forms of a program.
#include "absl/strings/str_cat.h"
#include "client/formats/npy.h"
#include "client/formats/program_file.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

using namespace std::string_literals;
using test::Must;

Input Npy(const std::string& descr, const std::string& shape, const std::string& data, const char* fortran = "False") {
  const std::string header =
      absl::StrCat("{'descr': '", descr, "', 'fortran_order': ", fortran, ", 'shape': (", shape, "), }\n");
  return File("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data);
}

TEST(NpyFile, OtherLayoutsAndTypesAreConverted) {
  EXPECT_EQ(Must(ReadNpy(Npy(">u4", "1,", "\0\0\1\2"s))), "\2\1\0\0"s);
  EXPECT_EQ(Must(ReadNpy(Npy("<i8", "", "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"), v1::SCALAR_TYPE_I32)), "\xFF\xFF\xFF\xFF");
  EXPECT_EQ(Must(ReadNpy(Npy("<f8", "1,", "\0\0\0\0\0\0\xF0\x3F"s), v1::SCALAR_TYPE_F32)), "\0\0\x80\x3F"s);
  EXPECT_EQ(Must(ReadNpy(Npy("|b1", "2, 3", "\1\0\1\0\0\1"s, "True"))), "\1\1\0\0\0\1"s);
  EXPECT_EQ(Must(ReadNpy(Npy("<f4", "0, 3", ""))), "");
  const std::string written = Written([](Output& output) { WriteNpy("12345678", v1::SCALAR_TYPE_U64, output); });
  EXPECT_EQ(written.size(), 128 + 8);
  EXPECT_EQ(Must(ReadNpy(File(written), v1::SCALAR_TYPE_U64)), "12345678");
}

TEST(NpyFile, WhatWouldBeLostIsRefused) {
  EXPECT_THAT(ReadNpy(Npy("|i1", "2,", "\1\xFF"), v1::SCALAR_TYPE_U32), Refused("element 1 is -1, which is no u32"));
  EXPECT_THAT(ReadNpy(Npy("<f4", "1,", "\0\0\0\x3F"s), v1::SCALAR_TYPE_I32), Refused("0.5"));
  EXPECT_THAT(ReadNpy(Npy("<i8", "0,", "")), Refused("programs have no type"));
  EXPECT_THAT(ReadNpy(Npy("<c8", "0,", "")), Refused("\"c8\""));
  EXPECT_THAT(ReadNpy(Npy("<u4", "4294967296, 4294967296", "")), Refused("shape"));
  const std::string whole(Npy("<u4", "2,", "12345678").bytes());
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(ReadNpy(File(whole.substr(0, size))), Refused("f: ")) << size;
}

TEST(ProgramFile, AllThreeFormsRoundTrip) {
  const v1::Program program = Must(ReadProgram(File("\xEF\xBB\xBF# a\rnodes { op: OP_RETURN }\r\nbody: 0")));
  EXPECT_EQ(program.nodes_size(), 1);
  for (const char* extension : {".json", ".binpb", ".txtpb"}) {
    const std::string bytes = Written([&](Output& output) { CHECK_OK(WriteProgram(program, extension, output)); });
    EXPECT_EQ(Must(ReadProgram(File(bytes))).SerializeAsString(), program.SerializeAsString()) << extension;
    EXPECT_THAT(ReadProgram(File(bytes.substr(0, bytes.size() - 2))), Refused("f:")) << extension;
  }
  EXPECT_THAT(ReadProgram(File("\n\nnodes { op: OP_PLUS }")), Refused("f:3: "));
}

}  // namespace
}  // namespace knaster::formats
