package wire

import (
	"errors"
	"fmt"
	"iter"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A column's memory grows in a few steps to the announced size, so a wrong announcement cannot exhaust it.
const (
	firstAllocationBytes = 64 << 20
	growthFactor         = 16
)

// A Joiner checks the parts of a reply, and joins them. Its zero value is ready for the first.
type Joiner struct {
	reply          proto.Message
	columns        map[string]*column
	announcedBytes uint64
	ended          bool
}

type column struct {
	path        path
	isAnnounced bool
	announced   uint64
	received    uint64
	joined      []byte
}

// Count checks a part against what was announced, and takes its framing off.
func (j *Joiner) Count(part proto.Message) error {
	message := part.ProtoReflect()
	if framingField(message) == nil {
		j.ended = true
		return nil
	}
	framing := mutableFraming(part)
	message.Clear(framingField(message))
	j.ended = !framing.More
	for name, size := range framing.ColumnBytes {
		// A later release may send columns that this one does not know.
		if at := findPath(message.Descriptor(), name); at != nil && isColumn(at.field()) {
			column := j.column(at)
			column.isAnnounced, column.announced = true, size
			j.announcedBytes += size
		}
	}
	for at, data := range columnsOf(message) {
		column := j.column(at)
		column.received += uint64(len(data))
		if column.isAnnounced && column.received > column.announced {
			return column.wrongSize()
		}
	}
	return nil
}

// Add joins what the caller has left in a part since [Joiner.Count].
func (j *Joiner) Add(part proto.Message) {
	message := part.ProtoReflect()
	for at, data := range columnsOf(message) {
		j.column(at).add(data)
		at.holder(message).Clear(at.field())
	}
	if j.reply == nil {
		j.reply = part
	} else {
		proto.Merge(j.reply, part)
	}
}

// AnnouncedBytes is the size of the reply's columns, or 0 if the daemon has not said.
func (j *Joiner) AnnouncedBytes() uint64 { return j.announcedBytes }

// Reply gives the whole reply, once its stream has ended.
func (j *Joiner) Reply() (proto.Message, error) {
	if !j.ended {
		return nil, errors.New("the reply was cut off")
	}
	for _, column := range j.columns {
		if column.isAnnounced && column.received != column.announced {
			return nil, column.wrongSize()
		}
		if len(column.joined) > 0 {
			holder := column.path.holder(j.reply.ProtoReflect())
			holder.Set(column.path.field(), protoreflect.ValueOfBytes(column.joined))
		}
	}
	return j.reply, nil
}

func (j *Joiner) column(at path) *column {
	if j.columns == nil {
		j.columns = map[string]*column{}
	}
	name := at.String()
	if j.columns[name] == nil {
		j.columns[name] = &column{path: at}
	}
	return j.columns[name]
}

func (c *column) add(data []byte) {
	if c.joined == nil && !c.isAnnounced {
		c.joined = data
		return
	}
	if c.isAnnounced && c.received > uint64(cap(c.joined)) {
		capacity := min(c.announced, max(firstAllocationBytes, growthFactor*c.received))
		c.joined = append(make([]byte, 0, capacity), c.joined...)
	}
	c.joined = append(c.joined, data...)
}

func (c *column) wrongSize() error {
	return fmt.Errorf("the reply announced %d bytes of %s but had %d", c.announced, c.path, c.received)
}

func columnsOf(message protoreflect.Message) iter.Seq2[path, []byte] {
	return func(yield func(path, []byte) bool) {
		for _, at := range bulkPaths(message) {
			if value, _ := at.get(message); isColumn(at.field()) && !yield(at, value.Bytes()) {
				return
			}
		}
	}
}

// TakeData takes the column `data` out of a part, so that it is not joined.
func TakeData(part proto.Message) []byte {
	message := part.ProtoReflect()
	field := message.Descriptor().Fields().ByName("data")
	data := message.Get(field).Bytes()
	message.Clear(field)
	return data
}
