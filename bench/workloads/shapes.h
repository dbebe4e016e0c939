// The definition of every workload. Knaster and the peers only read the folders that these functions write.
//
// Each function also writes the right answers, known by construction or from a plain serial algorithm, so that a run
// is checked even where no peer is at hand. Columns are u32 unless stated, and counts in a digest are u64.
#pragma once

#include <cstdint>

#include "bench/workloads/folder.h"
#include "bench/workloads/random.h"

namespace knaster::bench {

// E-graphs. Columns: `op`, `children_len`, `children`, `merge_left`, `merge_right`. Row i is alone in class i, and its
// children come before it. An answer is the rewrites' sources, their representatives, and the rows and classes left.

// Two copies of a binary DAG: `width` leaves, and 8 levels of `width` different rows whose children are drawn from the
// level below. One query, which merges the leaves pairwise.
void WriteWideDags(uint32_t width, Random& random, const Folder& folder);
// Two chains of `depth` unary rows. One query, which merges their leaves.
void WriteDeepChains(uint32_t depth, Random& random, const Folder& folder);
// The wide DAGs, left apart, and 32 pairs of further leaves. Each merge is a query of its own, and touches the 100
// parents of its two leaves, which become 50.
void WriteSmallEdits(uint32_t width, Random& random, const Folder& folder);

// A term and rewrites over Add, Mul and leaves. `program.egg` says it all in egglog, with the term as `$root`. For egg
// there are `term`, `rewrites` (a line each, with a tab between the sides) and `iterations`. The answer is the rows and
// the classes at the end.

// Commutativity and associativity on a right-nested sum, until they saturate.
void WriteAcSum(uint32_t variables, Random& random, const Folder& folder);
// The same for Add and for Mul, and distributivity both ways, on the right-nested product of four sums of two leaves.
void WriteRing(uint32_t iterations, Random& random, const Folder& folder);

// Independent problems, a line each in `terms`: a product of 2 to 4 sums of 2 to 7 different leaves, nested at random.
// `rewrites` are commutativity and associativity, which saturate at 10 to 7,806 rows. The answer is each problem's
// rows, classes and least tree size.
void WriteSmallProblems(uint32_t count, Random& random, const Folder& folder);

// `program.egg`, which adds a number to itself by a rule. The answer is what it prints.
void WriteOneLine(uint32_t number, Random& random, const Folder& folder);

// Programs whose steps each touch little, however large the e-graph. `program.egg` is timed, and the answer is what
// `question.egg` then prints. All but the two of `iterations` first fill tables with `count` rows each.

// One union an iteration, of a new pair each time. There are count / 600.
void WriteOneUnionAnIteration(uint32_t count, Random& random, const Folder& folder);
// One union an iteration, each into the same class. There are count / 10.
void WriteOneGrowingClass(uint32_t count, Random& random, const Folder& folder);
// One rule that adds one row an iteration.
void WriteManyIterations(uint32_t iterations, Random& random, const Folder& folder);
// The same beside 100 rules that have nothing new to match.
void WriteIdleRules(uint32_t iterations, Random& random, const Folder& folder);
// One row of a function, whose value rises by 1 an iteration, to count * 0.006.
void WriteOneRisingValue(uint32_t count, Random& random, const Folder& folder);
// Each iteration lowers the value of another row, which a join finds. There are count / 20.
void WriteWaveOfValues(uint32_t count, Random& random, const Folder& folder);
// 50 prints of a table of one row.
void WriteSmallPrints(uint32_t count, Random& random, const Folder& folder);
// 50 extractions, each of a small term that is new.
void WriteSmallExtractions(uint32_t count, Random& random, const Folder& folder);

// Programs whose time goes into one join, with the same two files.

// Three atoms that share one key, each with `count` values of a variable that the action does not use.
void WriteThreeExist(uint32_t count, Random& random, const Folder& folder);
// `count` loads and as many stores, of two types. The action uses the load, and not the store that it joins.
void WriteUnusedVariable(uint32_t count, Random& random, const Folder& folder);
// Triangles in a graph whose hub has an edge to and from each of `count` nodes. Every 100th node is in one.
void WriteCyclicJoin(uint32_t count, Random& random, const Folder& folder);
// The pattern a * b + a * c, over 2 * `count` sums with a class of `count` products as one operand. One other matches.
void WriteCommonFactor(uint32_t count, Random& random, const Folder& folder);
// A pattern of six products with a repeated variable, over all ways to write a product of distinct `factors`.
void WriteNoMatch(uint32_t factors, Random& random, const Folder& folder);
// The transitive closure of a chain.
void WriteChainClosure(uint32_t edges, Random& random, const Folder& folder);
// Distances from a corner of a weighted grid, in a `min` function.
void WriteShortestPaths(uint32_t side, Random& random, const Folder& folder);
// Triangles in a graph without hubs, where each node has edges to about 12 of the next 64.
void WriteTriangles(uint32_t nodes, Random& random, const Folder& folder);
// Two atoms of `count` rows that share no variable. The action uses only one of them.
void WriteUnconnectedAtoms(uint32_t count, Random& random, const Folder& folder);
// A path of three atoms with 2 * `count` rows each. Either pair of neighbours has count^2 matches that the third ends.
void WriteDeadEnds(uint32_t count, Random& random, const Folder& folder);
// A path of three atoms, whose ends have `count` rows. The middle gains one row in each of count / 20 iterations.
void WriteTrickle(uint32_t count, Random& random, const Folder& folder);

// Programs that `input` tab-separated files, each named after its relation. `program.egg` is timed with the reading of
// those, and the answer is what `question.egg` then prints: sizes of relations, a line each.

// One relation of two columns, and no rule. Every 100th row repeats an earlier one. The question also checks some rows.

// Numbers below `rows`.
void WriteIntegerFacts(uint32_t rows, Random& random, const Folder& folder);
// Numbers from the whole range of i64.
void WriteWideIntegerFacts(uint32_t rows, Random& random, const Folder& folder);
// 10,000 different names of about 15 bytes.
void WriteFewStringFacts(uint32_t rows, Random& random, const Folder& folder);
// Such names, most of which occur once.
void WriteDistinctStringFacts(uint32_t rows, Random& random, const Folder& folder);

// Datalog. For the peers that have their rules compiled in, `analysis` names the program.

// The transitive closure, and the pairs of the same generation, of a square mesh. Each node has edges to the right,
// down and diagonally between those. The nodes are numbered at random.
void WriteMeshClosure(uint32_t side, Random& random, const Folder& folder);
void WriteMeshSameGeneration(uint32_t side, Random& random, const Folder& folder);
// The same for the graph `edge.tsv`, which is already in the folder.
void WriteGraphClosure(uint32_t size, Random& random, const Folder& folder);
void WriteGraphSameGeneration(uint32_t size, Random& random, const Folder& folder);
// Analyses of a program whose names are strings. Its modules have 40 to 400 variables each, and share only fields.

// Andersen's points-to analysis with fields, over allocations, assignments, loads and stores.
void WritePointsTo(uint32_t modules, Random& random, const Folder& folder);
// Value flow, value aliases and memory aliases, which depend on each other, over assignments and dereferences.
void WriteValueAlias(uint32_t modules, Random& random, const Folder& folder);

// `program.egg` makes an e-graph of `rows` rows, which stays resident. Each line of `calls` is a request: its kind, a
// tab, and its text. There are 15 rounds of the seven kinds, each round on terms of its own. The text of a `search` is
// facts that have two matches, and any other is commands. The answer is all that those print.
void WriteSmallCalls(uint32_t rows, Random& random, const Folder& folder);

// Extraction where every row costs 1. The answer is the cost of the best term, and its number of nodes.

// The root of the ring, after its iterations.
void WriteRingToExtract(uint32_t iterations, Random& random, const Folder& folder);
// Class 0 of a chain of `depth` unary rows, in an e-graph's columns. Here each row comes before its child, so that a
// pass over the rows settles only one.
void WriteChainToExtract(uint32_t depth, Random& random, const Folder& folder);

// Undirected graphs, each edge stored both ways, without loops or repeats. Columns: `offsets` (u64), `targets` and
// `sources`. Each source lies in the large component and is one query. An answer is the depth of every node.

// The Graph 500 generator: 2^scale shuffled nodes, and 16 edges drawn for each.
void WriteKroneckerGraph(uint32_t scale, Random& random, const Folder& folder);
// As many nodes and edges, with both ends drawn uniformly.
void WriteUniformGraph(uint32_t scale, Random& random, const Folder& folder);
// A square grid in row order, where each node has up to four neighbours.
void WriteGridGraph(uint32_t side, Random& random, const Folder& folder);

// The Kronecker graph with 512 sources, which are one query. The answer is the reached set of each as a bitset.
void WriteKroneckerBatch(uint32_t scale, Random& random, const Folder& folder);

// Rules for the exploded supergraph, none repeated: 64 blocks and 256 facts a procedure, 1.3 edges, 2 gens and 2 kills
// a block, and 2 calls a procedure. Columns: `dimensions` (procedures, blocks, facts) and the four lists of
// ExplodeRules. The answer is `row_ptr` (u64) and `col_idx`.
void WriteExplodeRules(uint32_t procedures, Random& random, const Folder& folder);

// Forward IFDS problems. Columns: `global_count` and those of a DataflowProblem. The answer is the bitset row of every
// node, with the zero fact.

// Taint in a program of `nodes` nodes. A procedure has 200 on average, a variable for every six, nested branches and
// loops, and a call in every twelfth statement. There are 4 globals, and one assignment in a hundred reads input.
// Procedures call within their module of 50, at times recursively, and into a library, which is a tenth of the
// program. The first procedure of each module has a seed.
void WriteTaintProgram(uint32_t nodes, Random& random, const Folder& folder);
// The same program, with a seed in every 32nd module.
void WriteTaintProgramWithFewSeeds(uint32_t nodes, Random& random, const Folder& folder);
// Only the answer, to a problem that is already in the folder.
void WriteTabulatedAnswer(uint32_t size, Random& random, const Folder& folder);

// A kernel of loops.h over `length` elements. Columns: `kernel`, `x`, `y`, `offsets` and `picks`; a row has 0 to 16
// picks. The answer is `y` after one pass.
void WriteSaxpy(uint32_t length, Random& random, const Folder& folder);
void WriteHash(uint32_t length, Random& random, const Folder& folder);
void WriteRowSums(uint32_t length, Random& random, const Folder& folder);

// Spans of 1,000 patterns, with starts up to a fifth of their count and lengths of 1 to 199. Columns: `pattern`,
// `start` and `end`. The answer is the same of the merged spans.
void WriteSpans(uint32_t count, Random& random, const Folder& folder);
// The same spans as the text `spans.bed`, and the answer as text too.
void WriteBedFile(uint32_t count, Random& random, const Folder& folder);

// Random edges as text, the first of which leave the node `main`. The answer is what `knaster reach` prints from there.
// `edges.tsv` has a C++ symbol of about 40 bytes for every 4 edges, and favours some as targets.
void WriteSymbolEdges(uint32_t edges, Random& random, const Folder& folder);
// `edges.csv` has a header, and a name such as n123456 for every 10 edges.
void WriteShortNameEdges(uint32_t edges, Random& random, const Folder& folder);

// Random bytes in the column `data`. The answer is those bytes.
void WriteBuffer(uint32_t mebibytes, Random& random, const Folder& folder);
// The column `calls`, which holds how many empty calls make one sample. The answer is how many were answered.
void WriteEmptyCalls(uint32_t calls, Random& random, const Folder& folder);

}  // namespace knaster::bench
