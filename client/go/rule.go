package knaster

import (
	"errors"

	"knaster.example/knaster.git/client/go/internal/wire"
)

// A Pair is two terms: the sides of an equation or a union, or a function's row and its value.
type Pair [2]*Term

// A Query has a match for each way to give its variables values so that all of it holds.
type Query struct {
	// Terms must be in the e-graph.
	Terms []*Term
	// Equal has pairs that must be in one class, and Different pairs that must be in two.
	Equal, Different []Pair
}

// A Rule acts on each match of its query.
type Rule struct {
	// Name is for progress and messages. By default it is the rule's place.
	Name  string
	Query Query
	// Additions are added. The terms of Unions are added and united.
	Additions []*Term
	Unions    []Pair
	// Sets give the function's row on the left the value on the right.
	Sets []Pair
	// Subsumptions hide rows from rules, searches and extraction. Deletions remove them.
	Subsumptions, Deletions []*Term
}

// Rewrite makes the rule that unites each match of one term with another. Conditions go in its Query.
func Rewrite(name string, from, to *Term) Rule {
	return Rule{Name: name, Query: Query{Terms: []*Term{from}}, Unions: []Pair{{from, to}}}
}

// A nodeList flattens terms, children first, with one node for each shared subterm.
type nodeList struct {
	nodes  []termNode
	places map[*Term]uint32
	hasNil bool
}

func (l *nodeList) add(root *Term) uint32 {
	if l.places == nil {
		l.places = map[*Term]uint32{}
	}
	type visit struct {
		term     *Term
		children []uint32
	}
	// The first visit only receives the root's place.
	stack := []visit{{term: &Term{arguments: []*Term{root}}}}
	for {
		top := &stack[len(stack)-1]
		if len(top.children) < len(top.term.arguments) {
			child := top.term.arguments[len(top.children)]
			l.hasNil = l.hasNil || child == nil
			if place, isKnown := l.places[child]; isKnown || child == nil {
				top.children = append(top.children, place)
			} else {
				stack = append(stack, visit{term: child})
			}
			continue
		}
		if len(stack) == 1 {
			return top.children[0]
		}
		l.places[top.term] = uint32(len(l.nodes))
		l.nodes = append(l.nodes, nodeOf(top.term, top.children))
		stack = stack[:len(stack)-1]
	}
}

// termNode has pointers, since a zero is a value too.
type termNode struct {
	Op, Variable, Text *string
	OpNumber           *uint32
	I64                *int64
	F64                *float64
	Boolean            *bool
	Children           []uint32
}

func nodeOf(term *Term, children []uint32) termNode {
	node := termNode{Children: children}
	switch value := term.value.(type) {
	case uint32:
		node.OpNumber = &value
	case int64:
		node.I64 = &value
	case float64:
		node.F64 = &value
	case bool:
		node.Boolean = &value
	case string:
		node.Text = &value
	default:
		if term.IsVar() {
			node.Variable = &term.name
		} else {
			node.Op = &term.name
		}
	}
	return node
}

func (l *nodeList) addAll(terms []*Term) []uint32 {
	var places []uint32
	for _, term := range terms {
		places = append(places, l.add(term))
	}
	return places
}

type nodePair struct{ Left, Right uint32 }

func (l *nodeList) addPairs(pairs []Pair) []nodePair {
	var places []nodePair
	for _, pair := range pairs {
		places = append(places, nodePair{l.add(pair[0]), l.add(pair[1])})
	}
	return places
}

func (l *nodeList) addQuery(query Query) wire.Fields {
	return wire.Fields{
		"terms":     l.addAll(query.Terms),
		"equal":     l.addPairs(query.Equal),
		"different": l.addPairs(query.Different),
	}
}

// message gives the fields together with the nodes that they refer to, or an error.
func (l *nodeList) message(fields wire.Fields) any {
	if l.hasNil {
		return errors.New("a term is nil")
	}
	fields["nodes"] = l.nodes
	return fields
}

func (q Query) message() any {
	var list nodeList
	return list.message(wire.Fields{"query": list.addQuery(q)})
}

func (r Rule) message() any {
	var list nodeList
	return list.message(wire.Fields{
		"name":         r.Name,
		"query":        list.addQuery(r.Query),
		"additions":    list.addAll(r.Additions),
		"unions":       list.addPairs(r.Unions),
		"sets":         list.addPairs(r.Sets),
		"subsumptions": list.addAll(r.Subsumptions),
		"deletions":    list.addAll(r.Deletions),
	})
}
