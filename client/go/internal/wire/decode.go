package wire

import (
	"math"
	"reflect"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

// Decode fills the struct that target points to. Its columns may share the message's memory.
func Decode(target any, message proto.Message) error {
	return decodeMessage(reflect.ValueOf(target).Elem(), message.ProtoReflect())
}

func decodeMessage(target reflect.Value, message protoreflect.Message) error {
	switch known := message.Interface().(type) {
	case *pb.Scalar:
		for _, value := range message.Range {
			target.Set(reflect.ValueOf(value.Interface()))
		}
		return nil
	case *pb.Size3:
		target.Set(reflect.ValueOf(axesOf(known)))
		return nil
	}
	for _, bound := range bindingsOf(target.Type(), message.Descriptor()) {
		if value, isSet := bound.path.get(message); isSet {
			if err := decodeField(target.FieldByIndex(bound.index), bound.path.field(), value); err != nil {
				return within(bound.path.String(), err)
			}
		}
	}
	return nil
}

func decodeField(target reflect.Value, field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	if !field.IsList() {
		return decodeValue(target, field, value)
	}
	list := value.List()
	target.Set(reflect.MakeSlice(target.Type(), list.Len(), list.Len()))
	for i := range list.Len() {
		if err := decodeValue(target.Index(i), field, list.Get(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeValue(target reflect.Value, field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch kind := field.Kind(); {
	case kind == protoreflect.MessageKind:
		return decodeMessage(target, value.Message())
	case kind == protoreflect.BytesKind && target.Kind() == reflect.String:
		target.SetString(string(value.Bytes()))
	case kind == protoreflect.BytesKind:
		column, err := ColumnFrom(value.Bytes(), target.Type())
		if err != nil {
			return err
		}
		target.Set(column)
	case kind == protoreflect.StringKind:
		target.SetString(value.String())
	case kind == protoreflect.EnumKind:
		target.SetInt(int64(value.Enum()))
	case target.Type() == durationType && kind == protoreflect.DoubleKind:
		target.SetInt(int64(math.Round(value.Float() * float64(time.Second))))
	case target.Type() == durationType:
		target.SetInt(int64(value.Uint()) * int64(time.Second))
	default:
		target.Set(reflect.ValueOf(value.Interface()).Convert(target.Type()))
	}
	return nil
}

// axesOf leaves out the unset axes at the end.
func axesOf(size *pb.Size3) []uint32 {
	axes, count := []uint32{1, 1, 1}, 0
	for i, axis := range []*uint32{size.X, size.Y, size.Z} {
		if axis != nil {
			axes[i], count = *axis, i+1
		}
	}
	return axes[:count]
}
