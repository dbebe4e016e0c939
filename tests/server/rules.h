// Terms and rules for tests, from text such as "(Add ?a (Num 1))". A name with `?` is a variable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cpp/client.h"

namespace knaster::test {

// Appends the term's nodes, and returns its place.
uint32_t AddTerm(std::string_view text, std::vector<client::TermNode>& nodes);

client::Terms TermsOf(const std::vector<std::string>& roots);
client::Pattern PatternOf(std::string_view term);
client::Rule Rewrite(std::string name, std::string_view left, std::string_view right);

// Commutativity and associativity.
std::vector<client::Rule> AcRules(const std::string& op = "Add");
// Those for Add and Mul, and distributivity both ways.
std::vector<client::Rule> RingRules();
// Never saturates on (f z), and grows by two rows an iteration.
std::vector<client::Rule> Counting();
// The right-nested sum of x0, x1 and so on.
std::string SumOf(int variables);

// For rules that are to make their image.
inline client::Change Creating() { return {.expected_version = 0}; }

// Zeros for an image of another kind.
inline client::EGraphInfo InfoOf(const client::ImageInfo& image) { return image.egraph.value_or(client::EGraphInfo{}); }

// For an extraction that was asked for names.
std::string TextOf(const client::TermDag& terms, uint32_t node);

}  // namespace knaster::test
