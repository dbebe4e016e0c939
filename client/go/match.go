package knaster

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A ValueType is the type of a column of matches or of facts.
type ValueType int32

// The types, and what [Match.Values] has for each. A type that is newer than this package comes as a uint64.
const (
	ValueClass  = ValueType(pb.ValueType_VALUE_TYPE_CLASS)  // uint32, the id of a representative
	ValueUnit   = ValueType(pb.ValueType_VALUE_TYPE_UNIT)   // nil
	ValueBool   = ValueType(pb.ValueType_VALUE_TYPE_BOOL)   // bool
	ValueI64    = ValueType(pb.ValueType_VALUE_TYPE_I64)    // int64
	ValueF64    = ValueType(pb.ValueType_VALUE_TYPE_F64)    // float64
	ValueString = ValueType(pb.ValueType_VALUE_TYPE_STRING) // string
)

func (t ValueType) String() string { return wire.EnumName(pb.ValueType(t)) }

// A MatchColumn describes one value of every match, or of every row of a table.
type MatchColumn struct {
	// Name is a variable's, or else empty.
	Name string
	Type ValueType
	// Sort is as egglog names it.
	Sort string
}

// A Match has a value for each column. All matches of a search share their Columns.
type Match struct {
	Columns []MatchColumn
	Values  []any
}

// Get gives the value of a variable, or nil if there is no such variable.
func (m Match) Get(variable string) any {
	for i, column := range m.Columns {
		if column.Name == variable {
			return m.Values[i]
		}
	}
	return nil
}

const valueBytes = 8

// A matchTable holds the matches of a reply that are still to be read, as far as they have come.
type matchTable struct {
	columns []MatchColumn
	unread  uint64
	values  []byte
	strings []string
	// These take the place of the values, if the search asked for text.
	texts []string
}

// take moves the matches out of a reply, or out of a part of one.
func (t *matchTable) take(message proto.Message) error {
	head, err := decode[struct{ Columns []MatchColumn }](message, nil)
	if err != nil {
		return err
	}
	part := message.(*pb.SearchResponse)
	t.columns = append(t.columns, head.Columns...)
	t.unread += part.Matches
	t.values = extend(t.values, part.Values)
	t.strings, t.texts = extend(t.strings, part.Strings), extend(t.texts, part.Texts)
	part.Values, part.Strings, part.Texts = nil, nil, nil
	return nil
}

// extend is append, but adopts the second slice where it can.
func extend[T any](first, second []T) []T {
	if len(first) == 0 {
		return second
	}
	return append(first, second...)
}

func (t *matchTable) value(column int) uint64 {
	return binary.LittleEndian.Uint64(t.values[column*valueBytes:])
}

func (t *matchTable) hasMatch() bool {
	if t.unread == 0 {
		return false
	}
	if len(t.texts) >= len(t.columns) {
		return true
	}
	if len(t.values) < len(t.columns)*valueBytes {
		return false
	}
	for i, column := range t.columns {
		if column.Type == ValueString && t.value(i) >= uint64(len(t.strings)) {
			return false
		}
	}
	return true
}

func (t *matchTable) takeMatch() Match {
	values := make([]any, len(t.columns))
	for i := range values {
		values[i] = t.nativeValue(i)
	}
	t.skipMatch()
	return Match{Columns: t.columns, Values: values}
}

func (t *matchTable) skipMatch() {
	t.unread--
	if len(t.texts) >= len(t.columns) {
		t.texts = t.texts[len(t.columns):]
	} else {
		t.values = t.values[len(t.columns)*valueBytes:]
	}
}

func (t *matchTable) nativeValue(column int) any {
	if len(t.texts) >= len(t.columns) {
		return t.texts[column]
	}
	value := t.value(column)
	switch t.columns[column].Type {
	case ValueClass:
		return uint32(value)
	case ValueUnit:
		return nil
	case ValueBool:
		return value != 0
	case ValueI64:
		return int64(value)
	case ValueF64:
		return math.Float64frombits(value)
	case ValueString:
		return t.strings[value]
	}
	return value
}

// checkComplete reads nothing out of the table.
func (t *matchTable) checkComplete() error {
	rest := *t
	for rest.hasMatch() {
		rest.skipMatch()
	}
	if rest.unread > 0 {
		return dataLossf("the reply lacks the values of %d of its matches", rest.unread)
	}
	return nil
}
