package knaster

import (
	"cmp"
	"context"
	"fmt"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// UploadFactsOptions are for [EGraph.UploadFacts].
type UploadFactsOptions struct {
	Change Change
	// Rows is by default the length of the columns, so only a table without columns needs it.
	Rows *int `wire:"-"`
}

// UploadFacts adds rows to a relation, a function or a constructor that egglog has declared. There is a column for each
// argument, and for a function one more for its value.
func (e *EGraph) UploadFacts(
	ctx context.Context, table string, columns []FactColumn, options *UploadFactsOptions,
) (*Result, error) {
	options = cmp.Or(options, &UploadFactsOptions{})
	fields, err := factFields(columns, options.Rows)
	if err != nil {
		return nil, invalidf("%v", err)
	}
	return callOn[Result](ctx, &e.Image, &pb.UploadFactsRequest{}, options, fields, wire.Fields{"table": table})
}

// UploadFacts is [EGraph.UploadFacts] on the e-graph of this name.
func (c *Client) UploadFacts(
	ctx context.Context, name, table string, columns []FactColumn, options *UploadFactsOptions,
) (*Result, error) {
	return c.EGraph(name).UploadFacts(ctx, table, columns, options)
}

func factFields(columns []FactColumn, rows *int) (wire.Fields, error) {
	types := make([]ValueType, len(columns))
	for i, column := range columns {
		if column == nil {
			return nil, fmt.Errorf("columns[%d] is nil", i)
		}
		rows = cmp.Or(rows, new(column.Len()))
		if column.Len() != *rows {
			return nil, fmt.Errorf("columns[%d] has the length %d, but must have %d", i, column.Len(), *rows)
		}
		types[i] = column.Type()
	}
	count := *cmp.Or(rows, new(0))
	cells := factCells{values: make([]uint64, 0, count*len(columns)), places: map[string]uint64{}}
	for _, column := range columns {
		column.appendTo(&cells)
	}
	return wire.Fields{"types": types, "rows": count, "values": cells.values, "strings": cells.strings}, nil
}

// DownloadFactsResult is what [EGraph.DownloadFacts] gives.
type DownloadFactsResult struct {
	Result
	// Columns has the table's arguments, and then a function's value or a constructor's class. They have no names.
	Columns []MatchColumn
	Rows    uint64
	// Values has one entry for each of Columns.
	Values []FactColumn `wire:"-"`
}

// DownloadFacts gives the rows of a table, subsumed ones too, in the same order on every device. It changes nothing.
func (e *EGraph) DownloadFacts(ctx context.Context, table string) (*DownloadFactsResult, error) {
	reply, err := e.newExchange(&pb.DownloadFactsRequest{}, wire.Fields{"table": table}).run(ctx)
	result, err := decode[DownloadFactsResult](reply, err)
	if err != nil {
		return nil, err
	}
	bulk, err := decode[struct {
		Values  []uint64
		Strings []string
	}](reply, nil)
	if err != nil {
		return nil, err
	}
	cells := bulk.Values
	for _, heading := range result.Columns {
		if uint64(len(cells)) < result.Rows {
			break
		}
		column, err := factColumnOf(heading.Type, cells[:result.Rows], bulk.Strings)
		if err != nil {
			return nil, err
		}
		result.Values, cells = append(result.Values, column), cells[result.Rows:]
	}
	if len(cells) > 0 || len(result.Values) < len(result.Columns) {
		return nil, dataLossf("the reply has %d values for %d rows", len(bulk.Values), result.Rows)
	}
	return result, nil
}

// DownloadFacts is [EGraph.DownloadFacts] on the e-graph of this name.
func (c *Client) DownloadFacts(ctx context.Context, name, table string) (*DownloadFactsResult, error) {
	return c.EGraph(name).DownloadFacts(ctx, table)
}
