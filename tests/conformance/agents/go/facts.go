package main

import (
	"context"
	"log"
	"reflect"

	k "knaster.example/knaster.git/client/go"
)

func takeFactColumns(request object) (columns []k.FactColumn) {
	values, _ := request.only("values")["values"].([]any)
	for i, valueType := range take[[]k.ValueType](request, "types") {
		columns = append(columns, factColumn(valueType, values[i].([]any)))
	}
	return columns
}

func factColumn(valueType k.ValueType, cells []any) k.FactColumn {
	switch valueType {
	case k.ValueClass:
		return from[k.ClassColumn](cells)
	case k.ValueUnit:
		return make(k.UnitColumn, len(cells))
	case k.ValueBool:
		return from[k.BoolColumn](cells)
	case k.ValueI64:
		return from[k.I64Column](cells)
	case k.ValueF64:
		return from[k.F64Column](cells)
	case k.ValueString:
		return from[k.StringColumn](cells)
	}
	log.Fatalf("unknown type %v", valueType)
	return nil
}

func downloadFacts(ctx context.Context, egraph *k.EGraph, request object) (object, error) {
	table := take[string](request, "table")
	request.mustBeEmpty()
	result, err := egraph.DownloadFacts(ctx, table)
	if err != nil {
		return nil, err
	}
	answer := writeStruct(reflect.ValueOf(*result))
	for i, column := range result.Values {
		if column.Type() == k.ValueUnit {
			answer["values"].([]any)[i] = make([]any, column.Len())
		}
	}
	return answer, nil
}
