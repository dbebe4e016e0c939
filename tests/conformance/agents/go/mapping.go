package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	knaster "knaster.example/knaster.git/client/go"
	"knaster.example/knaster.git/client/go/program"
)

// An object loses each field that is read, so that any which is left over is unknown.
type object map[string]any

// renamed has the fields whose names are not those of the protos, and remembers the others.
var renamed = map[string]string{
	"QueueTime": "queue_seconds", "RunTime": "run_seconds", "MatchTime": "match_seconds", "Time": "seconds",
	"RebuildTime": "rebuild_seconds", "MaxTime": "max_seconds", "Expiry": "expiry_seconds", "Age": "age_seconds",
	"EGraph": "egraph", "EClass": "eclass", "IDs": "ids", "DAG": "terms", "MatchCount": "matches",
	"Iteration.Number": "iteration", "ImageInfo.Problem": "dataflow", "DownloadProgramResult.Definition": "program",
	"RunEgglogOptions.Start": "egraph", "SaturateOptions.Start": "egraph", "ExtractOptions.Settings": "options",
	"QueryOptions.Format": "id_format", "CanonicalizeOptions.Format": "id_format", "ExtractOptions.Format": "id_format",
	"FindPathOptions.Format": "id_format", "SaturateOptions.Format": "id_format",
}

var enumPrefixes = map[reflect.Type]string{
	reflect.TypeFor[knaster.Backend](): "BACKEND_", reflect.TypeFor[knaster.Residence](): "RESIDENCE_",
	reflect.TypeFor[knaster.StepMethod](): "STEP_METHOD_", reflect.TypeFor[knaster.StopReason](): "STOP_REASON_",
	reflect.TypeFor[knaster.ValueType](): "VALUE_TYPE_", reflect.TypeFor[knaster.WitnessMove](): "WITNESS_MOVE_",
	reflect.TypeFor[program.Op](): "OP_", reflect.TypeFor[program.Type](): "SCALAR_TYPE_",
	reflect.TypeFor[program.Access](): "ACCESS_", reflect.TypeFor[knaster.PlanWay](): "PLAN_WAY_",
}

// choices has the values of formats and cost models, by their last words.
var choices = map[string]any{
	"PACKED": knaster.AsNumbers, "NAMES": knaster.AsNames, "BITSET": knaster.AsBitset, "ROWS": knaster.AsBitset,
	"NONE": knaster.AsCount, "TREE": knaster.TreeCost, "DAG": knaster.DAGCost,
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

func jsonName(holder reflect.Type, field string) string {
	if renamed[field] == "" {
		renamed[field] = strings.ToLower(wordStart.ReplaceAllString(field, "${1}${3}_${2}${4}"))
	}
	return cmp.Or(renamed[holder.Name()+"."+field], renamed[field])
}

func enumName(value reflect.Value) string {
	return enumPrefixes[value.Type()] + strings.ToUpper(strings.ReplaceAll(fmt.Sprint(value), " ", "_"))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (o object) mustBeEmpty() {
	if len(o) > 0 {
		log.Fatalf("unknown fields %v", slices.Sorted(maps.Keys(o)))
	}
}

// only moves some fields to an object of their own.
func (o object) only(names ...string) object {
	moved := object{}
	for _, name := range names {
		if value, ok := o[name]; ok {
			moved[name] = value
			delete(o, name)
		}
	}
	return moved
}

// lift moves the fields of an inner object up.
func (o object) lift(name string) object {
	maps.Copy(o, take[object](o, name))
	return o
}

func take[T any](o object, name string) T { return from[T](o.only(name)[name]) }

// rest reads all that is left of an object.
func rest[T any](o object) *T { return new(from[T](o)) }

func from[T any](data any) (value T) {
	fill(reflect.ValueOf(&value).Elem(), data)
	return value
}

func fill(target reflect.Value, data any) {
	if fields, ok := data.(map[string]any); ok {
		data = object(fields)
	}
	if data == nil && target.Type() != reflect.TypeFor[object]() {
		return
	}
	if value := readSpecial(target.Interface(), data); value != nil {
		target.Set(reflect.ValueOf(value))
		return
	}
	switch {
	case reflect.TypeOf(data) == target.Type():
		target.Set(reflect.ValueOf(data))
	case enumPrefixes[target.Type()] != "":
		for ; enumName(target) != data; target.SetInt(target.Int() + 1) {
			if target.Int() > math.MaxUint8 {
				log.Fatalf("unknown value %v", data)
			}
		}
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		fill(target.Elem(), data)
	case target.Kind() == reflect.Struct:
		fillStruct(target, data.(object))
	case target.Kind() == reflect.Slice:
		items := data.([]any)
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			fill(target.Index(i), item)
		}
	case target.Kind() == reflect.Map:
		target.Set(reflect.MakeMap(target.Type()))
		for key, item := range data.(object) {
			value := reflect.New(target.Type().Elem()).Elem()
			fill(value, item)
			target.SetMapIndex(reflect.ValueOf(key), value)
		}
	case target.Kind() == reflect.String:
		target.SetString(data.(string))
	case target.Kind() == reflect.Bool:
		target.SetBool(data != json.Number("0"))
	case target.CanInt():
		target.SetInt(must(strconv.ParseInt(fmt.Sprint(data), 10, target.Type().Bits())))
	case target.CanUint():
		target.SetUint(must(strconv.ParseUint(fmt.Sprint(data), 10, target.Type().Bits())))
	default:
		target.SetFloat(must(strconv.ParseFloat(fmt.Sprint(data), 64)))
	}
}

func fillStruct(target reflect.Value, fields object) {
	for field, value := range target.Fields() {
		if len(fields) == 0 {
			return
		}
		name := jsonName(target.Type(), field.Name)
		if axes, ok := fields[name].(map[string]any); ok && (name == "grid" || name == "workgroup_size") {
			fields[name] = readAxes(axes)
		}
		if data, ok := fields.only(name)[name]; ok {
			fill(value, data)
		}
	}
	fields.mustBeEmpty()
}

func readAxes(size object) (axes []uint32) {
	for _, name := range []string{"x", "y", "z"} {
		if len(size) > 0 {
			axes = append(axes, *cmp.Or(take[*uint32](size, name), new(uint32(1))))
		}
	}
	size.mustBeEmpty()
	return axes
}

// readSpecial gives nil unless the type is written in a way of its own.
func readSpecial(zero, data any) any {
	switch zero.(type) {
	case object:
		if data == nil {
			return object{}
		}
	case nil:
		return readScalar(data.(object))
	case []byte:
		return must(base64.StdEncoding.DecodeString(data.(string)))
	case time.Duration:
		return time.Duration(from[float64](data) * float64(time.Second))
	case knaster.Format, knaster.CostModel:
		return choices[data.(string)[strings.LastIndex(data.(string), "_")+1:]]
	case knaster.IDs:
		if items := data.([]any); len(items) > 0 && reflect.TypeOf(items[0]) == reflect.TypeFor[string]() {
			return knaster.ByName(from[[]string](data)...)
		}
		return knaster.ByNumber(from[[]uint32](data)...)
	case knaster.ExtractionSettings:
		return readExtractionSettings(data.(object))
	}
	return nil
}

func readScalar(scalar object) any {
	for _, value := range reflect.ValueOf(from[struct {
		U32     *uint32
		I32     *int32
		U64     *uint64
		F32     *float32
		Boolean *bool
	}](scalar)).Fields() {
		if !value.IsNil() {
			return value.Elem().Interface()
		}
	}
	return nil
}

func write(value reflect.Value) any {
	switch known := value.Interface().(type) {
	case []byte:
		return base64.StdEncoding.EncodeToString(known)
	case []uint32, []string:
		return known
	case []bool:
		return write(reflect.ValueOf(must(knaster.Values[int8](knaster.Bytes(known)))))
	case time.Duration:
		return known.Seconds()
	case float64:
		if math.IsInf(known, 0) {
			return strings.TrimPrefix(strings.ToLower(fmt.Sprint(known)), "+")
		}
	case knaster.BatchResult:
		if known.Err != nil {
			failure := describe(known.Err)
			return object{"error_code": codeNumber(failure["code"]), "error_message": failure["message"]}
		}
	case knaster.IDs:
		if len(known.Names) > 0 {
			return known.Names
		}
		return known.Numbers
	}
	switch kind := value.Kind(); {
	case enumPrefixes[value.Type()] != "":
		return enumName(value)
	case (kind == reflect.Pointer || kind == reflect.Interface) && !value.IsNil():
		return write(value.Elem())
	case kind == reflect.Struct:
		return writeStruct(value)
	case kind == reflect.Slice:
		items := make([]any, value.Len())
		for i := range items {
			items[i] = write(value.Index(i))
		}
		return items
	case kind == reflect.Map:
		entries := object{}
		for key, entry := range value.Seq2() {
			entries[key.String()] = write(entry)
		}
		return entries
	}
	return value.Interface()
}

func writeStruct(value reflect.Value) object {
	fields := object{}
	for field, inner := range value.Fields() {
		if field.Anonymous {
			maps.Copy(fields, writeStruct(inner))
		} else if field.IsExported() {
			fields[jsonName(value.Type(), field.Name)] = write(inner)
		}
	}
	switch known := value.Interface().(type) {
	case knaster.ImageInfo:
		fields["retention"] = fields.only("durable", "pinned", "expiry_seconds")
	case knaster.StepResult, knaster.ReachResult:
		fields["nodes"] = object{"ids": fields["nodes"], "bitset": fields["bitset"]}
	case program.Definition:
		size := object{}
		for i, axis := range known.WorkgroupSize {
			size["xyz"[i:i+1]] = axis
		}
		fields["workgroup_size"] = size
	case program.Node:
		names := map[string]string{
			"uint32": "u32", "int32": "i32", "uint64": "u64", "float32": "f32", "bool": "boolean",
		}
		if known.Value != nil {
			fields["value"] = object{names[fmt.Sprintf("%T", known.Value)]: known.Value}
		}
	}
	return fields
}
