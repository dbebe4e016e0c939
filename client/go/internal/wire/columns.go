package wire

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

var hostIsLittleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// ColumnBytes gives a slice of numbers or flags as little-endian bytes, which may share its memory.
func ColumnBytes(column reflect.Value) []byte {
	width := int(column.Type().Elem().Size())
	data := memoryOf(column)
	if !hostIsLittleEndian {
		data = slices.Clone(data)
		reverseEach(data, width)
	}
	return data
}

// ColumnFrom gives little-endian bytes as a slice of the given type, which may share their memory.
func ColumnFrom(data []byte, sliceType reflect.Type) (reflect.Value, error) {
	element := sliceType.Elem()
	width := int(element.Size())
	if len(data)%width != 0 {
		return reflect.Value{}, fmt.Errorf("%d bytes are no whole number of %s values", len(data), element)
	}
	count, start := len(data)/width, unsafe.Pointer(unsafe.SliceData(data))
	if element.Kind() == reflect.Bool {
		// Any byte but 0 is true on the wire, while Go allows only 1.
		flags := reflect.MakeSlice(sliceType, count, count)
		memory := memoryOf(flags)
		for i, flag := range data {
			memory[i] = min(flag, 1)
		}
		return flags, nil
	}
	if hostIsLittleEndian && uintptr(start)%uintptr(width) == 0 {
		return reflect.SliceAt(element, start, count).Convert(sliceType), nil
	}
	column := reflect.MakeSlice(sliceType, count, count)
	copy(memoryOf(column), data)
	if !hostIsLittleEndian {
		reverseEach(memoryOf(column), width)
	}
	return column, nil
}

func memoryOf(column reflect.Value) []byte {
	return unsafe.Slice((*byte)(column.UnsafePointer()), column.Len()*int(column.Type().Elem().Size()))
}

func reverseEach(data []byte, width int) {
	for value := range slices.Chunk(data, width) {
		slices.Reverse(value)
	}
}
