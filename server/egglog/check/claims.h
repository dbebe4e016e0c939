// What a program can still prove once a limit has stopped its rules. Each answer errs towards "may".
#pragma once

#include "server/egglog/check/scope.h"
#include "server/egglog/syntax/commands.h"

namespace knaster::egglog {

// Whether more iterations of the declared rules may take a query's matches away. They may when it asks that classes
// differ, reads a value that may merge again, or needs a row that may be deleted.
bool MayLoseMatches(const Scope& scope, const rules::Rule& query);

// Whether they may give it a match.
bool MayGainMatches(const Scope& scope, const rules::Rule& query);

// Whether an action reads a value that they may merge again, or asks whether classes differ that they may unite.
bool CopiesUnsettledValue(const Scope& scope, const Tree& tree, const Action& action);

// Whether a command names a table, or a global that is a class.
bool MentionsEGraph(const Scope& scope, const Tree& tree);

}  // namespace knaster::egglog
