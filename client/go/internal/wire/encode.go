package wire

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

// Fields stands for a message, by the dotted paths of its fields. A value that is an error fails the encoding.
type Fields map[string]any

// Merged stands for a message that has the fields of each element.
type Merged []any

var durationType = reflect.TypeFor[time.Duration]()

// Encode sets the fields of a message from structs, pointers to them, messages, [Fields] and [Merged]. It leaves zero
// values out, so a pointer is the way to set one. Columns share the memory of their slices.
func Encode(message proto.Message, sources ...any) error {
	return encodeMessage(message.ProtoReflect(), reflect.ValueOf(Merged(sources)))
}

// A fieldError says where a message is wrong, in the way that the daemon does.
type fieldError struct {
	place string
	cause error
}

func (e *fieldError) Error() string { return e.place + ": " + e.cause.Error() }

func within(place string, err error) error {
	inner, ok := err.(*fieldError)
	switch {
	case err == nil:
		return nil
	case !ok:
		return &fieldError{place, err}
	case inner.place[0] == '[':
		return &fieldError{place + inner.place, inner.cause}
	}
	return &fieldError{place + "." + inner.place, inner.cause}
}

func encodeMessage(message protoreflect.Message, source reflect.Value) error {
	switch message := message.Interface().(type) {
	case *pb.Scalar:
		return encodeScalar(message, source.Interface())
	case *pb.Size3:
		return encodeSize(message, source.Interface().([]uint32))
	}
	switch source := source.Interface().(type) {
	case nil:
		return nil
	case error:
		return source
	case proto.Message:
		proto.Merge(message.Interface(), source)
		return nil
	case Merged:
		for i := range source {
			if err := encodeMessage(message, reflect.ValueOf(source).Index(i)); err != nil {
				return err
			}
		}
		return nil
	case Fields:
		for _, name := range slices.Sorted(maps.Keys(source)) {
			to := mustFindPath(message.Descriptor(), name)
			if err := encodeField(message, to, reflect.ValueOf(source[name])); err != nil {
				return within(name, err)
			}
		}
		return nil
	}
	if source = indirect(source); !source.IsValid() {
		return nil
	}
	for _, bound := range bindingsOf(source.Type(), message.Descriptor()) {
		if err := encodeField(message, bound.path, source.FieldByIndex(bound.index)); err != nil {
			return within(bound.path.String(), err)
		}
	}
	return nil
}

// indirect gives the invalid value for nil.
func indirect(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return value
}

func encodeField(message protoreflect.Message, to path, source reflect.Value) error {
	if !source.IsValid() || source.IsZero() {
		return nil
	}
	holder, field := to.holder(message), to.field()
	if err, ok := source.Interface().(error); ok {
		return err
	}
	switch {
	case field.IsMap():
		return encodeMap(holder.Mutable(field).Map(), field.MapValue(), source)
	case field.IsList():
		list := holder.Mutable(field).List()
		for i := range source.Len() {
			element, err := encodeValue(field, source.Index(i), list.NewElement)
			if err != nil {
				return within(fmt.Sprintf("[%d]", i), err)
			}
			list.Append(element)
		}
		return nil
	}
	value, err := encodeValue(field, source, func() protoreflect.Value { return holder.Mutable(field) })
	if err == nil {
		holder.Set(field, value)
	}
	return err
}

func encodeMap(entries protoreflect.Map, field protoreflect.FieldDescriptor, source reflect.Value) error {
	for key, entry := range source.Seq2() {
		value, err := encodeValue(field, entry, entries.NewValue)
		if err = errors.Join(err, checkText(key.String())); err != nil {
			return within(fmt.Sprintf("[%q]", key), err)
		}
		entries.Set(protoreflect.ValueOfString(key.String()).MapKey(), value)
	}
	return nil
}

func encodeValue(
	field protoreflect.FieldDescriptor, source reflect.Value, newMessage func() protoreflect.Value,
) (protoreflect.Value, error) {
	if field.Message() != nil {
		value := newMessage()
		return value, encodeMessage(value.Message(), source)
	}
	source = indirect(source)
	switch field.Kind() {
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes(ColumnBytes(source)), nil
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(source.String()), checkText(source.String())
	case protoreflect.EnumKind:
		number := protoreflect.EnumNumber(source.Int())
		// Other enumerations may have values from a newer daemon, which go back as they came.
		if strings.HasSuffix(string(field.Enum().Name()), "Format") && field.Enum().Values().ByNumber(number) == nil {
			return protoreflect.Value{}, errors.New("this result does not come in that format")
		}
		return protoreflect.ValueOfEnum(number), nil
	case protoreflect.Uint32Kind:
		number, err := unsigned(source, math.MaxUint32)
		return protoreflect.ValueOfUint32(uint32(number)), err
	case protoreflect.Uint64Kind:
		number, err := unsigned(source, math.MaxUint64)
		return protoreflect.ValueOfUint64(number), err
	}
	if source.Type() == durationType {
		return protoreflect.ValueOfFloat64(time.Duration(source.Int()).Seconds()), nil
	}
	return protoreflect.ValueOf(source.Interface()), nil
}

func checkText(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	return fmt.Errorf("%.64q is not UTF-8", text)
}

func unsigned(source reflect.Value, most uint64) (uint64, error) {
	var number uint64
	switch {
	case source.CanUint():
		number = source.Uint()
	case source.Int() < 0:
		return 0, fmt.Errorf("%v is negative", source)
	case source.Type() == durationType:
		// Rounds up, since no seconds would mean never.
		number = (uint64(source.Int()) + uint64(time.Second) - 1) / uint64(time.Second)
	default:
		number = uint64(source.Int())
	}
	if number > most {
		return 0, fmt.Errorf("%v is too large", source)
	}
	return number, nil
}

func encodeScalar(scalar *pb.Scalar, source any) error {
	switch source := source.(type) {
	case uint32:
		scalar.Value = &pb.Scalar_U32{U32: source}
	case int32:
		scalar.Value = &pb.Scalar_I32{I32: source}
	case uint64:
		scalar.Value = &pb.Scalar_U64{U64: source}
	case float32:
		scalar.Value = &pb.Scalar_F32{F32: source}
	case bool:
		scalar.Value = &pb.Scalar_Boolean{Boolean: source}
	default:
		return fmt.Errorf("the type is %T, but must be uint32, int32, uint64, float32 or bool", source)
	}
	return nil
}

func encodeSize(size *pb.Size3, axes []uint32) error {
	fields := []**uint32{&size.X, &size.Y, &size.Z}
	if len(axes) > len(fields) {
		return fmt.Errorf("there are %d axes, but at most %d are allowed", len(axes), len(fields))
	}
	for i, axis := range axes {
		*fields[i] = &axis
	}
	return nil
}
