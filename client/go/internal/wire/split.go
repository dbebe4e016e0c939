package wire

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

// PartBytes is the payload of one part. It is a multiple of every element's size.
const PartBytes = 1 << 20

const (
	// A short list may say what the columns are for, so it stays in the first part.
	shortListBytes = PartBytes / 16
	// The most that a tag and a varint add to an element of a list.
	elementOverheadBytes = 7
)

// Split cuts a request into parts, which share its memory. The request itself becomes the first. Where there are
// several, that one has no bulk, so a refusal comes before much was sent.
func Split(request proto.Message) []proto.Message {
	head := request.ProtoReflect()
	parts := []proto.Message{request}
	if framingField(head) == nil || proto.Size(request) <= PartBytes {
		return parts
	}
	columnBytes := map[string]uint64{}
	for _, bulk := range bulkPaths(head) {
		value, _ := bulk.get(head)
		if isColumn(bulk.field()) {
			columnBytes[bulk.String()] = uint64(len(value.Bytes()))
			for piece := range slices.Chunk(value.Bytes(), PartBytes) {
				part := head.New()
				bulk.holder(part).Set(bulk.field(), protoreflect.ValueOfBytes(piece))
				parts = append(parts, part.Interface())
			}
		} else if isLong(value.List()) {
			parts = append(parts, splitList(head, bulk, value.List())...)
		} else {
			continue
		}
		bulk.holder(head).Clear(bulk.field())
	}
	for _, part := range parts[:len(parts)-1] {
		mutableFraming(part).More = true
	}
	mutableFraming(request).ColumnBytes = columnBytes
	return parts
}

func isLong(list protoreflect.List) bool {
	size := 0
	for i := 0; i < list.Len() && size <= shortListBytes; i++ {
		size += sizeOf(list.Get(i))
	}
	return size > shortListBytes
}

func splitList(head protoreflect.Message, at path, list protoreflect.List) []proto.Message {
	var parts []proto.Message
	var piece protoreflect.List
	room := 0
	for i := range list.Len() {
		element := list.Get(i)
		size := sizeOf(element)
		if size > room {
			part := head.New()
			parts = append(parts, part.Interface())
			piece, room = at.holder(part).Mutable(at.field()).List(), PartBytes
		}
		piece.Append(element)
		room -= size
	}
	return parts
}

func sizeOf(element protoreflect.Value) int {
	switch element := element.Interface().(type) {
	case string:
		return elementOverheadBytes + len(element)
	case protoreflect.Message:
		return elementOverheadBytes + proto.Size(element.Interface())
	}
	return elementOverheadBytes
}

// Announce makes a request the first of several parts, of which the others bring its `data`. A size of 0 is unknown.
func Announce(request proto.Message, dataBytes uint64) {
	framing := mutableFraming(request)
	framing.More = true
	if dataBytes > 0 {
		framing.ColumnBytes = map[string]uint64{"data": dataBytes}
	}
}

// DataPart makes a part that follows an announced request.
func DataPart(request proto.Message, data []byte, more bool) proto.Message {
	part := request.ProtoReflect().New()
	part.Set(part.Descriptor().Fields().ByName("data"), protoreflect.ValueOfBytes(data))
	mutableFraming(part.Interface()).More = more
	return part.Interface()
}

// framingField is nil for the messages of unary calls.
func framingField(message protoreflect.Message) protoreflect.FieldDescriptor {
	return message.Descriptor().Fields().ByName("framing")
}

func mutableFraming(part proto.Message) *pb.Framing {
	message := part.ProtoReflect()
	return message.Mutable(framingField(message)).Message().Interface().(*pb.Framing)
}
