// Package wire turns the SDK's structs into protobuf messages and back, and cuts messages into parts and joins them.
//
// A struct's field stands for the message's field of the same name, ignoring case and underscores. The tag
// `wire:"a.b"` gives another path, and `wire:"-"` none. An embedded struct without a tag lends its fields.
package wire

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// A path leads through submessages to a field.
type path []protoreflect.FieldDescriptor

// findPath gives nil where the message has no such field.
func findPath(message protoreflect.MessageDescriptor, dotted string) path {
	var found path
	for name := range strings.SplitSeq(dotted, ".") {
		field := findField(message, name)
		if field == nil {
			return nil
		}
		found, message = append(found, field), field.Message()
	}
	return found
}

func findField(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if message == nil {
		return nil
	}
	fields := message.Fields()
	if field := fields.ByName(protoreflect.Name(name)); field != nil {
		return field
	}
	for i := range fields.Len() {
		if strings.EqualFold(fields.Get(i).JSONName(), name) {
			return fields.Get(i)
		}
	}
	return nil
}

// mustFindPath is for names in the SDK's own source.
func mustFindPath(message protoreflect.MessageDescriptor, dotted string) path {
	found := findPath(message, dotted)
	if found == nil {
		panic(fmt.Sprintf("knaster: %s has no field %s", message.FullName(), dotted))
	}
	return found
}

func (p path) field() protoreflect.FieldDescriptor { return p[len(p)-1] }

// holder gives the message that has the field, and makes the messages on the way.
func (p path) holder(message protoreflect.Message) protoreflect.Message {
	for _, field := range p[:len(p)-1] {
		message = message.Mutable(field).Message()
	}
	return message
}

func (p path) get(message protoreflect.Message) (value protoreflect.Value, isSet bool) {
	for _, field := range p[:len(p)-1] {
		message = message.Get(field).Message()
	}
	return message.Get(p.field()), message.Has(p.field())
}

func (p path) String() string {
	names := make([]string, len(p))
	for i, field := range p {
		names[i] = string(field.Name())
	}
	return strings.Join(names, ".")
}

// A binding ties a struct's field to a message's.
type binding struct {
	index []int
	path  path
}

type pairing struct {
	goType  reflect.Type
	message protoreflect.MessageDescriptor
}

var bindingCache sync.Map

func bindingsOf(goType reflect.Type, message protoreflect.MessageDescriptor) []binding {
	if cached, ok := bindingCache.Load(pairing{goType, message}); ok {
		return cached.([]binding)
	}
	var bindings []binding
	for field := range goType.Fields() {
		name, tagged := field.Tag.Lookup("wire")
		switch {
		case name == "-" || !field.IsExported():
		case tagged:
			bindings = append(bindings, binding{field.Index, mustFindPath(message, name)})
		case field.Anonymous:
			for _, inner := range bindingsOf(field.Type, message) {
				bindings = append(bindings, binding{append([]int{field.Index[0]}, inner.index...), inner.path})
			}
		default:
			bindings = append(bindings, binding{field.Index, mustFindPath(message, field.Name)})
		}
	}
	bindingCache.Store(pairing{goType, message}, bindings)
	return bindings
}

// bulkPaths lists the columns and lists that a message has. Only those may be spread over parts.
func bulkPaths(message protoreflect.Message) []path {
	var paths []path
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case !message.Has(field) || field.IsMap():
		case field.IsList() || isColumn(field):
			paths = append(paths, path{field})
		case field.Message() != nil:
			for _, inner := range bulkPaths(message.Get(field).Message()) {
				paths = append(paths, append(path{field}, inner...))
			}
		}
	}
	return paths
}

func isColumn(field protoreflect.FieldDescriptor) bool {
	return field.Kind() == protoreflect.BytesKind && !field.IsList()
}

// EnumName spells a value for people: STOP_REASON_ROW_LIMIT is "row limit". An unknown one is its number.
func EnumName(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	if known == nil {
		return fmt.Sprint(value.Number())
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(known.Name()), prefix), "_", " "))
}
