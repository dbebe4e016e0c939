// Cuts a query into passes, each of which joins a few atoms into a list that takes their place.
//
// That is variable elimination, as in Abo Khamis, Ngo and Rudra's InsideOut. A pass keeps only the variables that the
// rest still needs, and only the tuples for which each neighbouring atom has a partner. So a pass of one atom is a
// semi-join, and a series of those is Yannakakis's reduction. A part that shares nothing with the rest comes down to
// whether it has a match.
#pragma once

#include <vector>

#include "kernels/rules/join/query.h"

namespace knaster::rules {

struct Pass {
  // A bit for each atom that it replaces.
  uint64_t members = 0;
  // Its first atoms are those.
  JoinQuery query;
  // It drops a variable that tells its matches apart.
  bool projects = false;
  bool has_neighbours = false;
};

// Those of each atom, of the atoms of each variable, and of each connected part whose variables are not wanted.
std::vector<Pass> PassesOf(const JoinQuery& query);

// Puts the pass's list, which is then the last atom, in the place of its members.
void Replace(JoinQuery& query, const Pass& pass, Atom list);

// That of a list of the query's outputs.
egraph::FactSchema SchemaOfOutputs(const JoinQuery& query);

}  // namespace knaster::rules
