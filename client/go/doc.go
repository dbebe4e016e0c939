// Package knaster is the client of the Knaster daemon, which keeps e-graphs, graphs, dataflow problems, regions,
// buffers and programs resident on a GPU or a CPU.
//
// A [Client] uploads images, and gives handles whose methods are the calls on them: [EGraph], [Graph], [Problem],
// [Regions], [Buffer] and [Program]. A call takes a context, what it needs, and then a pointer to its options, which
// may be nil. It only reads its arguments, and keeps none of them.
//
// Later releases add fields to structs and values to enumerations, so write struct literals with field names.
package knaster

// Version is the release of this package.
const Version = "0.1.0"
