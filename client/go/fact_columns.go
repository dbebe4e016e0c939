package knaster

import (
	"math"
	"slices"
)

// A FactColumn has one value for each row of a table. It is one of the types below.
type FactColumn interface {
	Len() int
	Type() ValueType
	appendTo(*factCells)
}

type (
	// A ClassColumn has class ids.
	ClassColumn []uint32
	// A UnitColumn has egglog's Unit, and so only a length.
	UnitColumn []struct{}
	// A BoolColumn has egglog's bool.
	BoolColumn []bool
	// An I64Column has egglog's i64.
	I64Column []int64
	// An F64Column has egglog's f64.
	F64Column []float64
	// A StringColumn has egglog's String.
	StringColumn []string
	// An OtherColumn has the bits of a type that is newer than this package.
	OtherColumn struct {
		ValueType ValueType
		Bits      []uint64
	}
)

func (c ClassColumn) Len() int  { return len(c) }
func (c UnitColumn) Len() int   { return len(c) }
func (c BoolColumn) Len() int   { return len(c) }
func (c I64Column) Len() int    { return len(c) }
func (c F64Column) Len() int    { return len(c) }
func (c StringColumn) Len() int { return len(c) }
func (c OtherColumn) Len() int  { return len(c.Bits) }

func (ClassColumn) Type() ValueType   { return ValueClass }
func (UnitColumn) Type() ValueType    { return ValueUnit }
func (BoolColumn) Type() ValueType    { return ValueBool }
func (I64Column) Type() ValueType     { return ValueI64 }
func (F64Column) Type() ValueType     { return ValueF64 }
func (StringColumn) Type() ValueType  { return ValueString }
func (c OtherColumn) Type() ValueType { return c.ValueType }

func (c ClassColumn) appendTo(to *factCells) {
	appendCells(to, c, func(id uint32) uint64 { return uint64(id) })
}
func (c UnitColumn) appendTo(to *factCells) { appendCells(to, c, func(struct{}) uint64 { return 0 }) }
func (c BoolColumn) appendTo(to *factCells) { appendCells(to, c, bitOf) }
func (c I64Column) appendTo(to *factCells) {
	appendCells(to, c, func(n int64) uint64 { return uint64(n) })
}
func (c F64Column) appendTo(to *factCells)    { appendCells(to, c, math.Float64bits) }
func (c StringColumn) appendTo(to *factCells) { appendCells(to, c, to.placeOf) }
func (c OtherColumn) appendTo(to *factCells)  { to.values = append(to.values, c.Bits...) }

// factCells are columns as they travel: 8 bytes a value, which for a string is its place in a list.
type factCells struct {
	values  []uint64
	strings []string
	places  map[string]uint64
}

func (c *factCells) placeOf(text string) uint64 {
	place, known := c.places[text]
	if !known {
		place = uint64(len(c.strings))
		c.places[text], c.strings = place, append(c.strings, text)
	}
	return place
}

func bitOf(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}

func appendCells[T any](to *factCells, column []T, bits func(T) uint64) {
	for _, value := range column {
		to.values = append(to.values, bits(value))
	}
}

func fromCells[T any](cells []uint64, value func(uint64) T) []T {
	column := make([]T, len(cells))
	for i, bits := range cells {
		column[i] = value(bits)
	}
	return column
}

func factColumnOf(valueType ValueType, cells []uint64, strings []string) (FactColumn, error) {
	switch valueType {
	case ValueClass:
		return ClassColumn(fromCells(cells, func(bits uint64) uint32 { return uint32(bits) })), nil
	case ValueUnit:
		return make(UnitColumn, len(cells)), nil
	case ValueBool:
		return BoolColumn(fromCells(cells, func(bits uint64) bool { return bits != 0 })), nil
	case ValueI64:
		return I64Column(fromCells(cells, func(bits uint64) int64 { return int64(bits) })), nil
	case ValueF64:
		return F64Column(fromCells(cells, math.Float64frombits)), nil
	case ValueString:
		if len(cells) > 0 && slices.Max(cells) >= uint64(len(strings)) {
			return nil, dataLossf("the reply lacks a string")
		}
		return StringColumn(fromCells(cells, func(place uint64) string { return strings[place] })), nil
	}
	return OtherColumn{valueType, slices.Clone(cells)}, nil
}
