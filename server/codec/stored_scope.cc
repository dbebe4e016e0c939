#include "server/codec/stored_scope.h"

#include "server/egglog/check/declarations.h"
#include "server/egglog/check/rules.h"
#include "server/egglog/syntax/parser.h"
#include "server/egglog/syntax/reader.h"
#include "server/storage/section_io.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using server::Quote;
using storage::Malformed;

constexpr std::string_view kDeclarations = "declarations";
constexpr std::string_view kRuleTimes = "rule_times";

// The first field of a declaration's record.
constexpr uint64_t kCommand = 0;
constexpr uint64_t kGlobal = 1;

class Redeclarer {
 public:
  Redeclarer(const RecordSource& source, OpOfName op_of_name, Scope& scope, rules::Database& database)
      : source_(source), op_of_name_(op_of_name), scope_(scope), database_(database) {}

  absl::Status Add(Record record) {
    KNASTER_RETURN_IF_ERROR(source_.device.PollStop());
    uint64_t kind = 0;
    if (!record.Take(kind) || kind > kGlobal) return Malformed("a declaration is of no known kind");
    const absl::Status status = kind == kGlobal ? AddGlobal(record) : AddCommand(record);
    return DiagnosticOf(status).has_value() ? Malformed(status.message()) : status;
  }

 private:
  // The tree points into `text`.
  absl::Status ReadOnlyExpression(const Source& text) {
    KNASTER_ASSIGN_OR_RETURN(Reader reader, Reader::Open(text, source_.budget));
    KNASTER_ASSIGN_OR_RETURN(const bool found, reader.Next(tree_));
    return found && tree_.origin.text == text.text ? absl::OkStatus() : Malformed("a text is not one expression");
  }

  absl::Status AddGlobal(Record record) {
    std::string_view name;
    Global global;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(name, global.sort, global.root));
    const Source list = {{}, absl::StrCat("(", name, ")")};
    KNASTER_RETURN_IF_ERROR(ReadOnlyExpression(list));
    if (tree_[0].kind != Item::Kind::kSymbol || tree_[0].text != name) return Malformed(Quote(name), " is no name");
    KNASTER_RETURN_IF_ERROR(CheckNameIsFree(scope_, tree_, 0));
    if (global.sort == SortOf(Type::kClass) || global.sort >= scope_.sort_count()) {
      return Malformed("the global ", Quote(name), " has no declared sort");
    }
    if (!scope_.globals().empty() && global.root <= scope_.globals().back().root) {
      return Malformed("the global ", Quote(name), " is not a later root than the one before it");
    }
    global.name = name;
    return scope_.AddGlobal(std::move(global));
  }

  absl::Status AddCommand(Record record) {
    std::string_view file;
    std::string_view text;
    Source source;
    uint32_t part = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(file, source.start.line, source.start.column, text, part));
    source.start.file = file;
    source.text = text;
    KNASTER_RETURN_IF_ERROR(ReadOnlyExpression(source));
    KNASTER_ASSIGN_OR_RETURN(const Command command, ParseCommand(tree_));
    if (const auto* rules = std::get_if<DeclareRules>(&command.body); rules != nullptr && part < rules->rules.size()) {
      return DeclarePart(scope_, tree_, *rules, part);
    }
    if (const auto* ruleset = std::get_if<DeclareRuleset>(&command.body); ruleset != nullptr && part == 0) {
      return Declare(scope_, tree_, *ruleset);
    }
    if (const auto* types = std::get_if<DeclareTypes>(&command.body); types != nullptr && part == 0) {
      return Declare(scope_, database_, tree_, *types,
                     [&](const TableSyntax&, const Table& table) { return OpOf(table.name); });
    }
    return tree_.Invalid(tree_.root(), "this is no declaration with such a part");
  }

  absl::StatusOr<uint32_t> OpOf(std::string_view name) const {
    const std::optional<uint32_t> op = op_of_name_(name);
    if (op.has_value() && *op < kMostOps) return *op;
    return Malformed("the table ", Quote(name), " is no op's name");
  }

  const RecordSource& source_;
  OpOfName op_of_name_;
  Scope& scope_;
  rules::Database& database_;
  Tree tree_;
};

}  // namespace

void StoreDeclarations(const Scope& scope, uint64_t kept, std::string_view prefix, storage::SectionWriter& writer) {
  const std::vector<Declaration>& declarations = scope.declarations();
  WriteList(writer, absl::StrCat(prefix, kDeclarations), kept, declarations.size(),
            [&](RecordWriter& records, uint64_t i) {
              if (declarations[i].command == nullptr) {
                const Global& global = scope.globals()[declarations[i].global];
                return records.Add(kGlobal, global.name, global.sort, global.root);
              }
              const Origin origin = declarations[i].command->view();
              records.Add(kCommand, origin.file, origin.line, origin.column, origin.text, declarations[i].part);
            });
}

absl::Status RestoreDeclarations(const RecordSource& source, std::string_view prefix, OpOfName op_of_name, Scope& scope,
                                 rules::Database& database, absl::FunctionRef<absl::Status()> before_each) {
  Redeclarer redeclarer(source, op_of_name, scope, database);
  KNASTER_RETURN_IF_ERROR(source.ForEachInList(absl::StrCat(prefix, kDeclarations), [&](Record record) {
    KNASTER_RETURN_IF_ERROR(before_each());
    return redeclarer.Add(record);
  }));
  return before_each();
}

void StoreRuleTimes(std::span<const rules::RuleClock> clocks, std::string_view prefix, storage::SectionWriter& writer) {
  RecordWriter records(writer, absl::StrCat(prefix, kRuleTimes));
  for (const rules::RuleClock& clock : clocks) records.Add(clock.last_run, clock.bans, clock.banned_for);
}

absl::Status RestoreRuleTimes(const RecordSource& source, std::string_view prefix, rules::Epoch now,
                              std::span<rules::RuleClock> clocks) {
  const std::string name = absl::StrCat(prefix, kRuleTimes);
  size_t count = 0;
  KNASTER_RETURN_IF_ERROR(source.ForEach(name, [&](Record record) {
    if (count == clocks.size()) return Malformed("it has more records than there are rules");
    rules::RuleClock& clock = clocks[count++];
    uint32_t last_run = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(last_run, clock.bans, clock.banned_for));
    clock.last_run = rules::Epoch(last_run);
    return last_run < now ? absl::OkStatus() : Malformed("a rule last ran in the future");
  }));
  return count == clocks.size() ? absl::OkStatus() : Malformed("section ", name, " lacks the records of some rules");
}

}  // namespace knaster::egglog
