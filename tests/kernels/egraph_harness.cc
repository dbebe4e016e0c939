#include "tests/kernels/egraph_harness.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "kernels/egraph/edit/refresh.h"

void knaster::reference::PrintTo(const Row& row, std::ostream* out) {
  *out << row.eclass << "=op" << row.op << "(" << absl::StrJoin(row.children, ",") << ")$" << row.cost
       << (row.subsumed ? " subsumed" : "");
}

namespace knaster::testing {

egraph::Additions EGraphHarness::Pack(const Batch& batch) {
  Ids eclass, op, arity, children;
  std::vector<double> cost;
  std::vector<uint8_t> subsumed;
  for (const Row& row : batch.rows) {
    eclass.push_back(row.eclass);
    op.push_back(row.op);
    arity.push_back(row.children.size());
    children.insert(children.end(), row.children.begin(), row.children.end());
    cost.push_back(row.cost);
    subsumed.push_back(row.subsumed);
  }
  if (std::ranges::count(cost, 1) == std::ssize(cost)) cost.clear();
  if (std::ranges::count(subsumed, 1) == 0) subsumed.clear();
  return {"egraph",
          {Up(eclass), Up(op), {}, Up(arity), Up(children), Up(cost), Up(subsumed)},
          Up(batch.roots),
          Up(batch.classes)};
}

egraph::ClassPairs EGraphHarness::Pack(const Pairs& pairs) {
  Ids left, right;
  for (const auto& [a, b] : pairs) {
    left.push_back(a);
    right.push_back(b);
  }
  return {{"left", Up(left)}, {"right", Up(right)}};
}

Pairs EGraphHarness::Unpack(const egraph::ClassPairs& pairs) {
  const Ids left = Down(pairs.left.ids);
  const Ids right = Down(pairs.right.ids);
  CHECK_EQ(left.size(), right.size());
  Pairs unpacked;
  for (size_t i = 0; i < left.size(); ++i) unpacked.emplace_back(left[i], right[i]);
  return unpacked;
}

std::vector<Row> EGraphHarness::Unpack(const egraph::RowColumns& columns) {
  const Ids eclass = Down(columns.eclass), op = Down(columns.op), arity = Down(columns.children_len);
  const Ids children = Down(columns.children);
  const std::vector<uint64_t> offset = Down(columns.children_offset);
  const std::vector<double> cost = Down(columns.cost);
  const std::vector<uint8_t> subsumed = Down(columns.subsumed);
  std::vector<Row> rows;
  for (size_t i = 0; i < eclass.size(); ++i) {
    const auto own = std::span(children).subspan(offset[i], arity[i]);
    rows.push_back(
        {eclass[i], op[i], {own.begin(), own.end()}, cost.empty() ? 1 : cost[i], !subsumed.empty() && subsumed[i]});
  }
  return rows;
}

absl::StatusOr<egraph::EGraph> EGraphHarness::Create(egraph::Additions contents) {
  return On(*device_, [&](auto& device) { return egraph::Create(device, std::move(contents)); });
}

absl::Status EGraphHarness::Change(AnyDevice& any_device, egraph::EGraph& egraph,
                                   absl::FunctionRef<absl::Status()> edit, const Approval& approve) {
  return On(any_device, [&](auto& device) {
    const egraph::Mark mark = TakeMark(device, egraph);
    KNASTER_RETURN_IF_ERROR(any_device.status());
    absl::Status status = edit();
    if (status.ok()) {
      Refresh(device, egraph);
      Consolidate(device, egraph);
      status = any_device.Wait();
    }
    if (status.ok() && approve) status = approve(mark);
    if (!status.ok()) Undo(device, egraph, mark);
    KeepJournalFor(any_device, egraph, nullptr);
    FreeScratch(egraph);
    return status;
  });
}

absl::Status EGraphHarness::AddRows(egraph::EGraph& egraph, egraph::Additions additions) {
  return Change(*device_, egraph, [&] {
    return On(*device_, [&](auto& device) { return egraph::AddRows(device, egraph, std::move(additions)); });
  });
}

absl::StatusOr<reference::Canonicalization> EGraphHarness::Canonicalize(egraph::EGraph& egraph, const Batch& additions,
                                                                        const Pairs& merges,
                                                                        std::optional<uint64_t> max_rounds,
                                                                        AnyDevice* device) {
  AnyDevice& chosen = device != nullptr ? *device : *device_;
  egraph::Canonicalized result;
  KNASTER_RETURN_IF_ERROR(Change(chosen, egraph, [&]() -> absl::Status {
    KNASTER_ASSIGN_OR_RETURN(result, On(chosen, [&](auto& own) {
                               return egraph::Canonicalize(own, egraph, Pack(additions), Pack(merges), max_rounds);
                             }));
    return absl::OkStatus();
  }));
  return reference::Canonicalization{Unpack(result.rewrites), result.rounds, result.converged};
}

absl::Status EGraphHarness::ApplyRewrites(egraph::EGraph& egraph, const Pairs& rewrites, AnyDevice* device) {
  AnyDevice& chosen = device != nullptr ? *device : *device_;
  return Change(chosen, egraph, [&] {
    return On(chosen, [&](auto& own) { return egraph::ApplyRewrites(own, egraph, Pack(rewrites)); });
  });
}

absl::StatusOr<Ids> EGraphHarness::Find(const egraph::EGraph& egraph, const Ids& ids) {
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> found, On(*device_, [&](auto& device) {
                             return egraph::FindRepresentatives(device, egraph, {"classes", Up(ids)});
                           }));
  return Down(found);
}

void EGraphHarness::ExpectSame(const egraph::EGraph& egraph, const reference::EGraph& model) {
  On(*device_, [&](auto& device) {
    ASSERT_OK(egraph::CheckInvariants(device, egraph));
    const egraph::ExportedRows exported = Unwrap(egraph::ExportRows(device, egraph, std::nullopt, true));
    ASSERT_EQ(Unpack(exported.columns), model.rows());
    Ids signatures;
    std::ranges::transform(model.rows(), std::back_inserter(signatures), reference::Signature);
    EXPECT_EQ(Down(exported.signature), signatures);
    EXPECT_EQ(Unpack(Unwrap(egraph::FindEquivalences(device, egraph))), reference::Equivalences(model.rows()));

    std::set<uint32_t> mentioned(model.roots().begin(), model.roots().end());
    for (const Row& row : model.rows()) {
      mentioned.insert(row.eclass);
      mentioned.insert(row.children.begin(), row.children.end());
    }
    Ids unmentioned = model.Classes();
    EXPECT_EQ(egraph.extent.live_classes, unmentioned.size());
    std::erase_if(unmentioned, [&](uint32_t id) { return mentioned.contains(id); });
    const egraph::ExportedClasses classes = Unwrap(egraph::ExportClasses(device, egraph));
    EXPECT_EQ(Down(classes.roots), model.roots());
    EXPECT_EQ(Down(classes.unmentioned), unmentioned);
  });
  const Ids ids = model.Ids();
  Ids representatives;
  std::ranges::transform(ids, std::back_inserter(representatives), [&](uint32_t id) { return model.Find(id); });
  EXPECT_EQ(Unwrap(Find(egraph, ids)), representatives);
  EXPECT_EQ(egraph.extent.next_class_id, ids.empty() ? 0 : uint64_t{ids.back()} + 1);
  if (!model.rows().empty()) ExpectSameLookUps(egraph, model);
}

void EGraphHarness::ExpectSameLookUps(const egraph::EGraph& egraph, const reference::EGraph& model) {
  const Ids ids = model.Ids();
  Ids op, arity, children, classes;
  std::vector<uint8_t> found, equal;
  for (int i = 0; i < 20; ++i) {
    Row key = model.rows()[Below(model.rows().size())];
    if (!key.children.empty() && i % 2 == 0) key.children.back() = ids[Below(ids.size())];
    op.push_back(key.op);
    arity.push_back(key.children.size());
    children.insert(children.end(), key.children.begin(), key.children.end());
    const std::optional<uint32_t> eclass = model.LookUp(key.op, key.children);
    found.push_back(eclass.has_value());
    if (eclass.has_value()) classes.push_back(*eclass);
  }
  const Pairs pairs = RandomPairs(20, ids);
  for (const auto& [a, b] : pairs) equal.push_back(model.Find(a) == model.Find(b));
  std::vector<Row> listed = model.rows();
  std::erase_if(listed, [&](const Row& row) {
    return row.eclass != model.Find(pairs[0].first) && row.eclass != model.Find(pairs[0].second);
  });

  On(*device_, [&](auto& device) {
    const egraph::FoundRows rows =
        Unwrap(egraph::LookUpRows(device, egraph, {Up(op), Up(arity), {"children", Up(children)}}));
    EXPECT_EQ(Down(rows.found), found);
    EXPECT_EQ(Down(rows.classes), classes);
    EXPECT_EQ(Down(Unwrap(egraph::TestEquality(device, egraph, Pack(pairs)))), equal);
    egraph::ClassList wanted{"classes", Up(Ids{pairs[0].first, pairs[0].second})};
    EXPECT_EQ(Unpack(Unwrap(egraph::ExportRows(device, egraph, std::move(wanted), false)).columns), listed);
  });
}

Batch EGraphHarness::RandomBatch(uint32_t rows, Ids known, uint32_t fresh, bool sparse, bool attributes) {
  Batch batch;
  const uint32_t next = known.empty() ? 0 : known.back() + 1;
  for (uint32_t i = 0; i < fresh; ++i) {
    known.push_back(!sparse ? next + i : i == 0 ? UINT32_MAX : static_cast<uint32_t>(random_()));
    if (!sparse || Below(4) == 0) batch.classes.push_back(known.back());
  }
  const auto any = [&] { return known[Below(known.size())]; };
  for (uint32_t i = 0; i < rows; ++i) {
    // A near copy of an earlier row becomes equal to it after a merge or two.
    const bool copies = i > 0 && Below(8) == 0;
    Row row = copies ? batch.rows[Below(i)] : Row{.children = Ids(std::array{0, 1, 1, 2, 2, 2, 3, 9}[Below(8)])};
    if (!copies) {
      row.op = Below(row.children.empty() ? known.size() * 2 : 3);
      std::ranges::generate(row.children, any);
    } else if (!row.children.empty() && Below(2) == 0) {
      row.children[Below(row.children.size())] = any();
    }
    row.eclass = any();
    row.cost = attributes ? std::array{1.0, 0.0, -2.5, 7.0, HUGE_VAL}[Below(5)] : 1;
    row.subsumed = attributes && Below(5) == 0;
    batch.rows.push_back(row);
  }
  batch.roots.resize(Below(3));
  std::ranges::generate(batch.roots, any);
  return batch;
}

Pairs EGraphHarness::RandomPairs(uint32_t count, const Ids& ids) {
  Pairs pairs(ids.empty() ? 0 : count);
  for (auto& [a, b] : pairs) {
    a = ids[Below(ids.size())];
    b = ids[Below(ids.size())];
  }
  return pairs;
}

Pairs EGraphHarness::RandomRewrites(uint32_t count, const reference::EGraph& model) {
  Ids classes = model.Classes();
  std::ranges::shuffle(classes, random_);
  const Ids ids = model.Ids();
  const size_t sources = std::min<size_t>(count, classes.size() / 2);
  Pairs rewrites;
  for (size_t i = 0; i < sources; ++i) {
    const uint32_t unused = 1'000'000 + Below(1'000'000);
    const bool renames = Below(8) == 0 && !std::ranges::binary_search(ids, unused);
    rewrites.emplace_back(classes[i], renames ? unused : classes[sources + Below(classes.size() - sources)]);
  }
  return rewrites;
}

}  // namespace knaster::testing
