#include "tests/server/rules.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace knaster::test {

uint32_t AddTerm(std::string_view text, std::vector<client::TermNode>& nodes) {
  const std::string spaced = absl::StrReplaceAll(text, {{")", " )"}});
  std::vector<client::TermNode> open;
  for (const std::string_view word : absl::StrSplit(spaced, ' ')) {
    if (word.starts_with('(')) {
      open.push_back({client::Op{std::string(word.substr(1))}});
      continue;
    }
    if (int64_t number = 0; absl::SimpleAtoi(word, &number)) {
      nodes.push_back({number});
    } else if (word == ")") {
      nodes.push_back(open.back());
      open.pop_back();
    } else if (word.starts_with('?')) {
      nodes.push_back({client::PatternVariable{std::string(word.substr(1))}});
    } else {
      nodes.push_back({client::Op{std::string(word)}});
    }
    if (!open.empty()) open.back().children.push_back(nodes.size() - 1);
  }
  return nodes.size() - 1;
}

client::Terms TermsOf(const std::vector<std::string>& roots) {
  client::Terms terms;
  for (const std::string& root : roots) terms.roots.push_back(AddTerm(root, terms.nodes));
  return terms;
}

client::Pattern PatternOf(std::string_view term) {
  client::Pattern pattern;
  pattern.query.terms = {AddTerm(term, pattern.nodes)};
  return pattern;
}

client::Rule Rewrite(std::string name, std::string_view left, std::string_view right) {
  client::Rule rule{.name = std::move(name)};
  rule.query.terms = {AddTerm(left, rule.nodes)};
  rule.unions = {{rule.query.terms[0], AddTerm(right, rule.nodes)}};
  return rule;
}

std::vector<client::Rule> AcRules(const std::string& op) {
  const auto with_op = [&](std::string_view text) { return absl::StrReplaceAll(text, {{"@", op}}); };
  return {Rewrite("commute", with_op("(@ ?a ?b)"), with_op("(@ ?b ?a)")),
          Rewrite("associate", with_op("(@ ?a (@ ?b ?c))"), with_op("(@ (@ ?a ?b) ?c)"))};
}

std::vector<client::Rule> RingRules() {
  std::vector<client::Rule> rules = AcRules("Add");
  std::ranges::copy(AcRules("Mul"), std::back_inserter(rules));
  rules.push_back(Rewrite("distribute", "(Mul ?a (Add ?b ?c))", "(Add (Mul ?a ?b) (Mul ?a ?c))"));
  rules.push_back(Rewrite("factor", "(Add (Mul ?a ?b) (Mul ?a ?c))", "(Mul ?a (Add ?b ?c))"));
  return rules;
}

std::vector<client::Rule> Counting() { return {Rewrite("count", "(f ?x)", "(f (s ?x))")}; }

std::string SumOf(int variables) {
  std::string sum;
  for (int i = 0; i + 1 < variables; ++i) absl::StrAppend(&sum, "(Add x", i, " ");
  return absl::StrCat(sum, "x", variables - 1, std::string(variables - 1, ')'));
}

std::string TextOf(const client::TermDag& terms, uint32_t node) {
  std::vector<std::string> texts;
  auto child = terms.children.begin();
  for (uint32_t at = 0; at <= node; ++at) {
    std::string text = terms.op.names.at(at);
    for (uint32_t i = 0; i < terms.children_len.at(at); ++i) absl::StrAppend(&text, " ", texts.at(*child++));
    texts.push_back(terms.children_len[at] == 0 ? text : absl::StrCat("(", text, ")"));
  }
  return texts.back();
}

}  // namespace knaster::test
