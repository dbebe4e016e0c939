package knaster

import (
	"iter"
	"math/bits"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

// IDs lists classes, nodes, facts or ops, either by number or by name.
type IDs struct {
	Numbers []uint32 `wire:"packed"`
	Names   []string
}

// ByNumber lists ids.
func ByNumber(numbers ...uint32) IDs { return IDs{Numbers: numbers} }

// ByName lists the names that an image gives its ids.
func ByName(names ...string) IDs { return IDs{Names: names} }

// Len gives the length of the list.
func (ids IDs) Len() int { return len(ids.Numbers) + len(ids.Names) }

// A Bitset has a bit for each id, low bit first.
type Bitset []uint32

// Has reports whether the id's bit is set.
func (b Bitset) Has(id uint32) bool { return int(id/32) < len(b) && b[id/32]>>(id%32)&1 != 0 }

// All gives the ids whose bits are set, in ascending order.
func (b Bitset) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(uint32(32*i + bits.TrailingZeros32(word))) {
					return
				}
			}
		}
	}
}

// A Format says how a result spells its ids.
type Format int32

// The three enumerations of formats on the wire agree on these numbers.
const (
	// AsNumbers fills [IDs.Numbers]. It is the default.
	AsNumbers Format = 0
	// AsNames fills [IDs.Names].
	AsNames = Format(pb.NodeSetFormat_NODE_SET_FORMAT_NAMES)
	// AsBitset is only for the sets that Step, Reach, BatchReach and Solve give.
	AsBitset = Format(pb.NodeSetFormat_NODE_SET_FORMAT_BITSET)
	// AsCount leaves such a set out, and gives only its size.
	AsCount = Format(pb.NodeSetFormat_NODE_SET_FORMAT_NONE)
)

// QueryOptions are for calls whose only choice is how to spell the result.
type QueryOptions struct {
	Format Format `wire:"id_format"`
}
