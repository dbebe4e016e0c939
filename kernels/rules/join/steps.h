// What each step of code.h does to a batch, apart from a scan.
#pragma once

#include "kernels/rules/join/batch.h"
#include "kernels/rules/join/state.h"

namespace knaster::rules {

// A team's view of the frame of one batch, and of its job.
template <typename Team>
struct JoinSteps {
  // A run this short stays in the cache.
  static constexpr uint32_t kLeastPrefetchedRun = 1 << 14;

  KNASTER_IN_KERNEL uint64_t* Column(uint32_t number) const { return frame + number * parts.layout.column(); }
  KNASTER_IN_KERNEL const uint32_t* OperandsOf(const JoinStep& step) const {
    return parts.operands + job.operands + step.first;
  }
  KNASTER_IN_KERNEL const uint64_t* Operand(const JoinStep& step, uint32_t i) const {
    return Column(OperandsOf(step)[i]);
  }
  KNASTER_IN_KERNEL const TableAccess& AccessOf(const JoinStep& step) const {
    return parts.accesses[job.accesses + step.target];
  }

  // These are by lane, and last for a step or two. Only `satisfied` stays, for the lanes of a kCut.
  KNASTER_IN_KERNEL uint64_t* hashes() const { return head; }
  KNASTER_IN_KERNEL uint32_t* rows() const { return reinterpret_cast<uint32_t*>(head + parts.layout.column()); }
  KNASTER_IN_KERNEL uint32_t* satisfied() const { return rows() + parts.layout.column(); }
  KNASTER_IN_KERNEL Lane* spare_lists() const { return reinterpret_cast<Lane*>(head + 2 * parts.layout.column()); }

  // The operands of one lane, as a key.
  struct LaneKey {
    KNASTER_HD uint64_t operator()(uint32_t i) const { return values[operands[i] * column]; }
    KNASTER_HD uint32_t op() const { return own_op; }
    KNASTER_HD uint32_t arity() const { return count; }
    KNASTER_HD egraph::ClassIndex Child(uint32_t i) const { return egraph::ClassIndex((*this)(i)); }
    KNASTER_HD static uint64_t Bits() { return 0; }
    KNASTER_HD LaneKey Of(Lane lane) const { return {values + lane, operands, column, own_op, count}; }

    const uint64_t* values;
    const uint32_t* operands;
    uint64_t column;
    uint32_t own_op;
    uint32_t count;
  };
  KNASTER_IN_KERNEL LaneKey KeysOf(const JoinStep& step, uint32_t op = 0) const {
    return {frame, OperandsOf(step), parts.layout.column(), op, step.count};
  }

  // Of the first `count` operands.
  KNASTER_IN_KERNEL void Hash(const JoinStep& step, uint32_t count, uint64_t salt, const Batch<Team>& batch) const {
    uint64_t* hash = hashes();
    const uint64_t* first = count > 0 ? Operand(step, 0) : nullptr;
    batch.Map([=](Lane lane) { hash[lane] = first != nullptr ? MixKey(salt, first[lane]) : salt; });
    for (uint32_t i = 1; i < count; ++i) {
      batch.Map([hash, value = Operand(step, i)](Lane lane) { hash[lane] = MixKey(hash[lane], value[lane]); });
    }
  }

  KNASTER_IN_KERNEL void HashForRuns(const JoinStep& step, const egraph::Source& source,
                                     const Batch<Team>& batch) const {
    if (source.runs == 0) return;
    Hash(step, step.count, source.salt, batch);
    const uint64_t* hash = hashes();
    for (uint32_t i = 0; i < source.runs && Team::kOneThread; ++i) {
      const egraph::RunView run = parts.runs[source.first_run + i];
      if (run.size < kLeastPrefetchedRun) continue;
      batch.Prefetch([=](Lane lane) { run.PrefetchBucket(High(hash[lane])); });
      batch.Prefetch([=](Lane lane) { run.PrefetchEntries(High(hash[lane])); });
    }
  }

  template <Primitive kPrimitive>
  KNASTER_IN_KERNEL static void CallKnown(const uint64_t* a, const uint64_t* b, uint64_t* result, uint64_t* fault,
                                          uint64_t point, Batch<Team>& batch) {
    batch.Keep([=](Lane lane) {
      const Computed computed = ComputeInline(kPrimitive, a[lane], b[lane]);
      result[lane] = computed.bits;
      if (fault != nullptr && !computed.defined) atomic::Min(*fault, point);
      return computed.defined;
    });
  }

  KNASTER_IN_KERNEL void Call(const JoinStep& step, Batch<Team>& batch) const {
    const auto primitive = static_cast<Primitive>(step.target);
    const uint64_t* a = Operand(step, 0);
    const uint64_t* b = Operand(step, step.count - 1);
    uint64_t* result = Column(step.result);
    uint64_t* fault = (step.flags & JoinStep::kFaults) && job.samples == 0 ? &parts.progress->fault : nullptr;
    const uint64_t point = Pack(job.rule, step.extra);
    if constexpr (Team::kOneThread) {
      using enum Primitive;
      if (primitive == kAdd) return CallKnown<kAdd>(a, b, result, fault, point, batch);
      if (primitive == kLess) return CallKnown<kLess>(a, b, result, fault, point, batch);
      if (primitive == kEqual) return CallKnown<kEqual>(a, b, result, fault, point, batch);
      if (primitive == kNot) return CallKnown<kNot>(a, b, result, fault, point, batch);
      if (primitive == kGuard) return CallKnown<kGuard>(a, b, result, fault, point, batch);
    }
    batch.Keep([=, has_two = step.count > 1](Lane lane) {
      const Computed computed = Compute(primitive, a[lane], has_two ? b[lane] : 0);
      result[lane] = computed.bits;
      if (fault != nullptr && !computed.defined) atomic::Min(*fault, point);
      return computed.defined;
    });
  }

  // `key_of(lane)` is a key for the hash-cons.
  template <typename KeyOf>
  KNASTER_IN_KERNEL void FindRows(const KeyOf key_of, Batch<Team>& batch) const {
    const egraph::HashCons hash_cons = parts.hash_cons;
    uint64_t* hash = hashes();
    uint32_t* row = rows();
    batch.Map(
        [=](Lane lane) { Prefetch(hash_cons.slots + hash_cons.Home(hash[lane] = egraph::HashOf(key_of(lane)))); });
    if constexpr (Team::kOneThread) {
      batch.Keep([=](Lane lane) { return (row[lane] = hash_cons.Guess(hash[lane])) != egraph::kNoRow; });
      batch.Prefetch([=](Lane lane) { hash_cons.view.PrefetchRow(egraph::RowIndex(row[lane])); });
    }
    batch.Keep([=](Lane lane) {
      if (Team::kOneThread && egraph::AreEqual(key_of(lane), hash_cons.KeyOf(egraph::RowIndex(row[lane])))) return true;
      return (row[lane] = hash_cons.LookUp(key_of(lane), hash[lane])) != egraph::kNoRow;
    });
  }

  KNASTER_IN_KERNEL void Box(const JoinStep& step, Batch<Team>& batch) const {
    FindRows([op = step.target, bits = Operand(step, 0)](Lane lane) { return egraph::LiteralKey{op, bits[lane]}; },
             batch);
    batch.Map([result = Column(step.result), row = rows(), all = parts.hash_cons.view.rows](Lane lane) {
      result[lane] = all[row[lane]].eclass;
    });
  }

  // Gives each lane its fact in `rows`, or kNoFact.
  KNASTER_IN_KERNEL void LookUpFacts(const JoinStep& step, const FactView& table, const Batch<Team>& batch) const {
    const FactView view = table;
    const uint64_t* hash = hashes();
    uint32_t* fact = rows();
    const LaneKey keys = KeysOf(step);
    Hash(step, view.keys, FactView::kSalt, batch);
    if constexpr (Team::kOneThread) {
      batch.Prefetch([=](Lane lane) { Prefetch(view.slots + view.Home(hash[lane])); });
      batch.Map([=](Lane lane) {
        fact[lane] = view.Guess(hash[lane]);
        view.tuples.PrefetchTuple(fact[lane] == egraph::kNoFact ? 0 : fact[lane]);
      });
    }
    batch.Map([=](Lane lane) {
      if (Team::kOneThread && (fact[lane] == egraph::kNoFact || view.HasKey(fact[lane], keys.Of(lane)))) return;
      fact[lane] = view.Find(hash[lane], keys.Of(lane));
    });
  }

  // Puts each lane's bit of the matrix in `hashes`, and keeps the lanes whose tuples are in the matrix or are not.
  KNASTER_IN_KERNEL void TestBits(const JoinStep& step, const FactView& view, bool keeps_set,
                                  Batch<Team>& batch) const {
    uint64_t* bit = hashes();
    for (uint32_t i = 0; i < view.keys; ++i) {
      batch.Map([=, value = Operand(step, i), first = view.box.first[i], length = view.box.length[i]](Lane lane) {
        bit[lane] = FactView::NextBit(i == 0 ? 0 : bit[lane], value[lane], first, length);
      });
    }
    batch.Keep([=, matrix = view.matrix](Lane lane) {
      const bool is_inside = bit[lane] != FactView::kOutside;
      const uint64_t index = bit[lane] & -uint64_t{is_inside};
      return (is_inside & (atomic::Glance(matrix[index / kWordBits]) >> index % kWordBits)) == keeps_set;
    });
  }

  KNASTER_IN_KERNEL void Find(const JoinStep& step, Batch<Team>& batch) const {
    const TableAccess& access = AccessOf(step);
    if (!(access.flags & TableAccess::kHasFacts)) {
      return FindRows([keys = KeysOf(step, access.pattern.op)](Lane lane) { return keys.Of(lane); }, batch);
    }
    if (access.facts.matrix != nullptr) return TestBits(step, access.facts, true, batch);
    LookUpFacts(step, access.facts, batch);
    batch.Keep([fact = rows()](Lane lane) { return fact[lane] != egraph::kNoFact; });
  }

  // `column_of(lane)` goes to the operand, or is compared with it.
  template <typename ColumnOf>
  KNASTER_IN_KERNEL void Take(uint32_t operand, const ColumnOf column_of, Batch<Team>& batch) const {
    if (operand == kNone) return;
    uint64_t* value = Column(operand & ~JoinStep::kCompared);
    if (operand & JoinStep::kCompared) return batch.Keep([=](Lane lane) { return value[lane] == column_of(lane); });
    batch.Map([=](Lane lane) { value[lane] = column_of(lane); });
  }

  KNASTER_IN_KERNEL void BindFacts(const JoinStep& step, const TableAccess& access, Batch<Team>& batch) const {
    const FactView& view = access.facts;
    const uint32_t* fact = rows();
    const uint32_t first = access.flags & TableAccess::kNewRows ? access.since : 0;
    const uint32_t end = access.flags & TableAccess::kOldRows ? access.since : view.size;
    if (access.source.runs > 0 && view.size >= kLeastPrefetchedRun) {
      batch.Prefetch([=, tuples = view.tuples](Lane lane) { tuples.PrefetchTuple(fact[lane]); });
    }
    // Runs and ranges have no other facts, unless some are dead or not of the age.
    if (view.dead_words > 0 || end < view.size || (first > 0 && access.source.count == 0)) {
      batch.Keep(
          [=, view = view](Lane lane) { return fact[lane] >= first && fact[lane] < end && !view.IsDead(fact[lane]); });
    }
    for (uint32_t i = 0; i < step.count; ++i) {
      const egraph::TupleColumn column = view.tuples.Column(i);
      const uint32_t operand = OperandsOf(step)[i];
      if (i == view.tuples.columns) {
        Take(operand, [=](Lane lane) { return uint64_t{fact[lane]}; }, batch);
      } else if (Team::kOneThread && !column.is_wide) {
        Take(
            operand, [=](Lane lane) { return egraph::Widened(column.words[uint64_t{fact[lane]} * column.stride]); },
            batch);
      } else {
        Take(operand, [=](Lane lane) { return column.Get(fact[lane]); }, batch);
      }
    }
  }

  // Whether a row is one of the access's table, at any age. A run may have rows that an undo has dropped.
  struct RowTest {
    KNASTER_HD bool operator()(uint32_t row) const {
      return row < end && rows[row].op == op && (rows[row].shape & (hidden | egraph::kMostChildren)) == arity;
    }

    const egraph::Row* rows;
    uint32_t end, op, arity, hidden;
  };
  KNASTER_IN_KERNEL RowTest TestOf(const TableAccess& access) const {
    using egraph::Row;
    return {parts.hash_cons.view.rows, parts.rows, access.pattern.op, access.pattern.arity,
            Row::kDead | Row::kLiteral | (access.flags & TableAccess::kSeesSubsumed ? 0 : Row::kSubsumed)};
  }

  KNASTER_IN_KERNEL void BindRows(const JoinStep& step, const TableAccess& access, Batch<Team>& batch) const {
    const egraph::View view = parts.hash_cons.view;
    const uint32_t* row = rows();
    batch.Prefetch([=](Lane lane) { view.PrefetchRow(egraph::RowIndex(row[lane])); });
    batch.Keep([=, test = TestOf(access)](Lane lane) { return test(row[lane]); });
    if (access.flags & (TableAccess::kOldRows | TableAccess::kNewRows)) {
      batch.Keep([=, stamps = parts.stamps, since = access.since,
                  wants_new = (access.flags & TableAccess::kNewRows) != 0](Lane lane) {
        return (stamps[row[lane]] > since) == wants_new;
      });
    }
    for (uint32_t i = 0; i < step.count; ++i) {
      Take(
          OperandsOf(step)[i],
          [=](Lane lane) { return uint64_t{view.Resolve(view.Column(egraph::RowIndex(row[lane]), i))}; }, batch);
    }
  }

  KNASTER_IN_KERNEL void Count(const JoinStep& step, Batch<Team>& batch) const {
    const egraph::Source source = AccessOf(step).source;
    HashForRuns(step, source, batch);
    uint64_t* least = step.result != kNone ? Column(step.result) : nullptr;
    batch.Keep([=, runs = parts.runs + source.first_run, hash = hashes(), rival = step.extra,
                is_first = (step.flags & JoinStep::kFirstCount) != 0](Lane lane) {
      uint32_t count = source.count;
      for (uint32_t i = 0; i < source.runs; ++i) count += runs[i].Find(High(hash[lane])).size;
      if (least != nullptr) least[lane] = is_first ? Pack(count, rival) : Min(least[lane], Pack(count, rival));
      return count > 0;
    });
  }

  // The first candidate is almost always the witness. Those that are passed over count as work.
  KNASTER_IN_KERNEL void Exists(const JoinStep& step, double weight, Batch<Team>& batch) const {
    constexpr uint32_t kFewCandidates = 8;
    const TableAccess& access = AccessOf(step);
    const egraph::Source source = access.source;
    HashForRuns(step, source, batch);
    const LaneKey keys = KeysOf(step);
    const egraph::View view = parts.hash_cons.view;
    const auto is_witness = [&access, view, test = TestOf(access)](uint32_t row, const LaneKey key) {
      const bool has_facts = access.flags & TableAccess::kHasFacts;
      bool holds = has_facts ? access.facts.IsLive(row) : test(row);
      for (uint32_t i = 0, left = access.columns; i < key.count && holds; ++i, left &= left - 1) {
        holds = key(i) == (has_facts ? access.facts.tuples.Get(row, LowestBit(left))
                                     : view.Resolve(view.Column(egraph::RowIndex(row), access.pattern.columns[i])));
      }
      return holds;
    };
    batch.Keep([=, runs = parts.runs + source.first_run, hash = hashes(), work = &counts->work](Lane lane) {
      bool is_found = false;
      uint64_t tried = 0;
      for (; tried < source.count && !is_found; ++tried) is_found = is_witness(source.first + tried, keys.Of(lane));
      for (uint32_t i = 0; i < source.runs && !is_found; ++i) {
        const egraph::EntryRange range = runs[i].Find(High(hash[lane]));
        for (uint32_t at = 0; at < range.size && !is_found; ++at, ++tried)
          is_found = is_witness(Low(range.begin[at]), keys.Of(lane));
      }
      if (tried > kFewCandidates) atomic::Add(*work, static_cast<uint64_t>(weight * static_cast<double>(tried)));
      return is_found;
    });
  }

  // False if it must wait for the host, and has then changed nothing but the batch.
  KNASTER_IN_KERNEL bool Insert(const JoinStep& step, Batch<Team>& batch) const {
    const uint32_t number = parts.sinks[job.sinks + step.target];
    const SinkView& sink = parts.sink_views[number];
    SinkCounts& sizes = parts.sink_counts[number];
    const FactView& table = sink.known.view;
    if (table.matrix != nullptr) {
      TestBits(step, table, false, batch);
    } else if (table.slot_count > 0) {
      LookUpFacts(step, table, batch);
      batch.Keep([known = sink.known, fact = rows(), keys = KeysOf(step)](Lane lane) {
        return !known.Covers(fact[lane], keys.Of(lane));
      });
    }
    if (step.count == 0) batch.count = Min(batch.count, 1U);
    if (batch.count == 0) return true;
    // A function's value comes after its order.
    const auto column_of = [&](uint32_t i) { return i + (i == table.keys); };
    uint64_t misfits = 0;
    for (uint32_t i = 0; i < step.count; ++i) {
      if (egraph::HasColumn(sink.tuples.wide, column_of(i))) continue;
      misfits |= batch.Any([value = Operand(step, i)](Lane lane) { return uint64_t{!egraph::IsNarrow(value[lane])}; })
                 << column_of(i);
    }
    const uint64_t reserved = batch.count;
    if (!batch.Agree([&] { return Reserve(sink, sizes, misfits, reserved); })) return false;
    if (table.matrix != nullptr) {
      batch.Keep([bit = hashes(), matrix = table.matrix](Lane lane) {
        return bit[lane] == FactView::kOutside || ClaimBit(matrix, bit[lane]);
      });
    }
    const egraph::Tuples target = sink.tuples.From(batch.Agree([&] {
      if (batch.count < reserved) atomic::Add(sizes.reserved, batch.count - reserved);
      return atomic::Add(sizes.size, batch.count);
    }));
    for (uint32_t i = 0; i < step.count; ++i) {
      batch.Times(batch.count, [column = target.Column(column_of(i)), value = Operand(step, i),
                                list = batch.list](uint32_t place) { column.Set(place, value[list[place]]); });
    }
    if (step.count > table.keys) {
      const uint32_t order = step.flags & JoinStep::kOrdered ? job.first_set + step.extra : 0;
      batch.Times(batch.count, [=, column = target.Column(table.keys)](uint32_t place) { column.Set(place, order); });
    }
    return true;
  }

  KNASTER_IN_KERNEL bool Reserve(const SinkView& sink, SinkCounts& sizes, uint64_t misfits, uint64_t count) const {
    if (misfits != 0) {
      atomic::Or(sizes.misfits, misfits);
    } else if (atomic::Add(sizes.reserved, count) + count <= sink.capacity) {
      return true;
    } else {
      atomic::Store(sizes.is_full, 1);
    }
    atomic::Store(parts.progress->needs_host, 1);
    return false;
  }

  // For the steps that the walker does not take itself.
  KNASTER_IN_KERNEL void Run(const JoinStep& step, double weight, Batch<Team>& batch) const {
    uint64_t* result = Column(step.result == kNone ? 0 : step.result);
    switch (step.code) {
      case JoinCode::kConstant:
      case JoinCode::kGlobal: {
        const uint64_t bits =
            step.code == JoinCode::kConstant ? step.bits : parts.hash_cons.view.Find(parts.roots[step.target]);
        return batch.Map([=](Lane lane) { result[lane] = bits; });
      }
      case JoinCode::kUnbox:
        return batch.Map(
            [=, values = parts.values, eclass = Operand(step, 0)](Lane lane) { result[lane] = values[eclass[lane]]; });
      case JoinCode::kBox:
        return Box(step, batch);
      case JoinCode::kPrimitive:
        return Call(step, batch);
      case JoinCode::kCompare:
        return batch.Keep([a = Operand(step, 0), b = Operand(step, 1)](Lane lane) { return a[lane] == b[lane]; });
      case JoinCode::kCount:
        return Count(step, batch);
      case JoinCode::kExists:
        return Exists(step, weight, batch);
      case JoinCode::kFind:
        return Find(step, batch);
      case JoinCode::kBind: {
        const TableAccess& access = AccessOf(step);
        return access.flags & TableAccess::kHasFacts ? BindFacts(step, access, batch) : BindRows(step, access, batch);
      }
      case JoinCode::kCut:
        return batch.Map([=, done = satisfied()](Lane lane) {
          result[lane] = lane;
          done[lane] = 0;
        });
      case JoinCode::kWitness:
        return batch.Keep([done = satisfied(), origin = Operand(step, 0)](Lane lane) {
          return atomic::Exchange<Team::kOneThread>(done[origin[lane]], 1) == 0;
        });
      default:
        batch.team.Once([&] { atomic::Add(counts->matches, static_cast<uint64_t>(weight * batch.count)); });
    }
  }

  const JoinParts& parts;
  const JobView& job;
  JobCounts* counts;
  uint64_t* head;
  uint64_t* frame;
};

}  // namespace knaster::rules
