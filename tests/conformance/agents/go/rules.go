package main

import (
	"context"
	"reflect"

	k "knaster.example/knaster.git/client/go"
)

func runEgglog(ctx context.Context, c *k.Client, name string, request object) (object, error) {
	program := k.EgglogProgram{Sources: take[[]k.EgglogSource](request, "sources"), Files: map[string]string{}}
	for _, file := range take[[]struct{ Name, Text string }](request, "files") {
		program.Files[file.Name] = file.Text
	}
	run := c.RunEgglog
	if name != "" {
		run = c.EGraph(name).RunEgglog
	}
	result, err := run(ctx, program, rest[k.RunEgglogOptions](liftScheduler(request)))
	answer, err := reply(result, err)
	files := object{}
	for name, file := range result.Files {
		files[name] = file.Text
	}
	answer["files"] = files
	return answer, err
}

// liftScheduler drops the simple one, which is the default.
func liftScheduler(request object) object {
	take[struct{}](request.lift("scheduler"), "simple")
	return request
}

func takeRules(request object) (rules []k.Rule) {
	for _, rule := range take[[]object](request, "rules") {
		nodes := takeNodes(rule)
		rules = append(rules, k.Rule{
			Name: take[string](rule, "name"), Query: nodes.query(rule), Additions: nodes.terms(rule, "additions"),
			Unions: nodes.pairs(rule, "unions"), Sets: nodes.pairs(rule, "sets"),
			Subsumptions: nodes.terms(rule, "subsumptions"), Deletions: nodes.terms(rule, "deletions"),
		})
		rule.mustBeEmpty()
	}
	return rules
}

// takeProblem leaves the limits.
func takeProblem(holder object) k.BatchProblem {
	terms := take[object](holder, "terms")
	defer terms.mustBeEmpty()
	nodes := takeNodes(terms)
	return k.BatchProblem{
		Terms: nodes.terms(terms, "roots"), Unions: nodes.pairs(terms, "unions"), Until: takeQuery(holder, "until"),
	}
}

func saturate(ctx context.Context, c *k.Client, name string, request object) (object, error) {
	rules, problem := takeRules(request), takeProblem(request)
	options := rest[k.SaturateOptions](liftScheduler(request))
	options.Unions, options.Until = problem.Unions, problem.Until
	run := c.Saturate
	if name != "" {
		run = c.EGraph(name).Saturate
	}
	return reply(run(ctx, problem.Terms, rules, options))
}

func saturateBatch(ctx context.Context, c *k.Client, name string, request object) (object, error) {
	var problems []k.BatchProblem
	for _, fields := range take[[]object](request, "problems") {
		problem := takeProblem(fields)
		problem.Limits = take[k.Limits](fields, "limits")
		fields.mustBeEmpty()
		problems = append(problems, problem)
	}
	run := c.SaturateBatch
	if name != "" {
		run = c.EGraph(name).SaturateBatch
	}
	return reply(run(ctx, problems, takeRules(request), rest[k.SaturateBatchOptions](liftScheduler(request))))
}

func search(ctx context.Context, c *k.Client, name string, request object) (_ object, err error) {
	var pattern k.Pattern
	if query := takeQuery(request, "pattern"); query != nil {
		pattern = query
	} else {
		pattern = take[k.Facts](request, "text")
	}
	var data *k.EGraphData
	if name == "" {
		data = take[*k.EGraphData](request, "egraph")
	}
	options := rest[k.SearchOptions](request.lift("limits"))
	var result *k.SearchResult
	if name == "" {
		result, err = c.Search(ctx, data, pattern, options)
	} else {
		result, err = c.EGraph(name).Search(ctx, pattern, options)
	}
	answer, err := reply(result, err)
	if err != nil {
		return nil, err
	}
	values := []any{}
	for match := range result.Matches() {
		if options.AsText {
			values = append(values, match.Values...)
		} else {
			values = append(values, write(reflect.ValueOf(match.Values)))
		}
	}
	if options.AsText {
		answer["texts"] = values
	} else {
		answer["rows"] = values
	}
	return answer, nil
}

func readExtractionSettings(fields object) k.ExtractionSettings {
	costs := take[[]object](fields, "op_costs")
	settings := k.ExtractionSettings{OpCosts: map[string]float64{}, OpNumberCosts: map[uint32]float64{}}
	fillStruct(reflect.ValueOf(&settings).Elem(), fields)
	for _, cost := range costs {
		if cost["name"] != nil {
			settings.OpCosts[take[string](cost, "name")] = take[float64](cost, "cost")
		} else {
			settings.OpNumberCosts[take[uint32](cost, "number")] = take[float64](cost, "cost")
		}
		cost.mustBeEmpty()
	}
	return settings
}

type nodeList []*k.Term

func takeNodes(holder object) (nodes nodeList) {
	for _, node := range take[[]object](holder, "nodes") {
		var term *k.Term
		switch {
		case node["op"] != nil:
			term = k.Op(take[string](node, "op"), nodes.terms(node, "children")...)
		case node["op_number"] != nil:
			term = k.OpNumber(take[uint32](node, "op_number"), nodes.terms(node, "children")...)
		case node["variable"] != nil:
			term = k.Var(take[string](node, "variable"))
		case node["i64"] != nil:
			term = k.Int(take[int64](node, "i64"))
		case node["f64"] != nil:
			term = k.Float(take[float64](node, "f64"))
		case node["boolean"] != nil:
			term = k.Bool(take[bool](node, "boolean"))
		case node["text"] != nil:
			term = k.String(take[string](node, "text"))
		}
		node.mustBeEmpty()
		nodes = append(nodes, term)
	}
	return nodes
}

func (n nodeList) terms(holder object, field string) (terms []*k.Term) {
	for _, place := range take[[]int](holder, field) {
		terms = append(terms, n[place])
	}
	return terms
}

func (n nodeList) pairs(holder object, field string) (pairs []k.Pair) {
	for _, pair := range take[[]struct{ Left, Right int }](holder, field) {
		pairs = append(pairs, k.Pair{n[pair.Left], n[pair.Right]})
	}
	return pairs
}

func (n nodeList) query(holder object) k.Query {
	query := take[object](holder, "query")
	defer query.mustBeEmpty()
	return k.Query{
		Terms: n.terms(query, "terms"), Equal: n.pairs(query, "equal"), Different: n.pairs(query, "different"),
	}
}

func takeQuery(request object, field string) *k.Query {
	if request[field] == nil {
		return nil
	}
	pattern := take[object](request, field)
	defer pattern.mustBeEmpty()
	return new(takeNodes(pattern).query(pattern))
}
