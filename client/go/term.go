package knaster

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Term is an op with arguments, a literal or, in a pattern, a variable. It never changes, so terms may share their
// subterms, and they may be of any depth.
type Term struct {
	kind termKind
	// As the term's head prints.
	name string
	// The value of a literal, or the number of an op.
	value     any
	arguments []*Term
}

type termKind uint8

const (
	namedOp termKind = iota
	numberedOp
	variable
	literal
	// An extraction gives only the text of a literal.
	printedLiteral
)

// Op applies an op. Where egglog has declared nothing, an unknown name makes a new op. Otherwise the name is that of
// a table or a primitive.
func Op(name string, arguments ...*Term) *Term {
	return &Term{kind: namedOp, name: name, arguments: slices.Clone(arguments)}
}

// OpNumber applies the op that [Rows.Op] calls by this number. It prints as the number.
func OpNumber(number uint32, arguments ...*Term) *Term {
	return &Term{kind: numberedOp, name: fmt.Sprint(number), value: number, arguments: slices.Clone(arguments)}
}

// Var is a variable. Those with one name are one variable, and the name of an egglog global stands for its value.
func Var(name string) *Term { return &Term{kind: variable, name: name} }

// Int is an i64. Where egglog has declared nothing, a literal is the op without arguments that is spelled like it.
func Int(value int64) *Term {
	return &Term{kind: literal, name: strconv.FormatInt(value, 10), value: value}
}

// Float is an f64.
func Float(value float64) *Term {
	name := strconv.FormatFloat(value, 'f', -1, 64)
	if math.IsInf(value, 0) {
		name = strings.TrimPrefix(strings.ToLower(name), "+")
	} else if _, err := strconv.ParseInt(name, 10, 64); err == nil {
		name += ".0"
	}
	return &Term{kind: literal, name: name, value: value}
}

// Bool is a bool.
func Bool(value bool) *Term {
	return &Term{kind: literal, name: strconv.FormatBool(value), value: value}
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// String is a string.
func String(value string) *Term {
	return &Term{kind: literal, name: `"` + escaper.Replace(value) + `"`, value: value}
}

// Name gives the op or the variable, or a literal as egglog writes it.
func (t *Term) Name() string { return t.name }

// Arguments gives a copy of the list of arguments.
func (t *Term) Arguments() []*Term { return slices.Clone(t.arguments) }

// IsLiteral reports whether the term is a number, a string or another such value.
func (t *Term) IsLiteral() bool { return t.kind == literal || t.kind == printedLiteral }

// IsVar reports whether the term is a variable.
func (t *Term) IsVar() bool { return t.kind == variable }

// WriteTo writes the term as an s-expression in egglog's style, as in (Add (Zero) x). A shared subterm is written each
// time that it occurs, so the text may be exponentially longer than the term.
func (t *Term) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{writer: w}
	out := bufio.NewWriter(counted)
	// For each open parenthesis, the arguments that are still to come.
	var open [][]*Term
	for next := t; counted.err == nil; {
		switch {
		case next == nil:
			out.WriteString("<nil>")
		case next.kind == namedOp || next.kind == numberedOp:
			out.WriteByte('(')
			open = append(open, next.arguments)
			fallthrough
		default:
			out.WriteString(next.name)
		}
		for ; len(open) > 0 && len(open[len(open)-1]) == 0; open = open[:len(open)-1] {
			out.WriteByte(')')
		}
		if len(open) == 0 {
			break
		}
		out.WriteByte(' ')
		rest := &open[len(open)-1]
		next, *rest = (*rest)[0], (*rest)[1:]
	}
	err := out.Flush()
	return counted.count, err
}

// String gives the text of [Term.WriteTo]. Past 16 MiB it breaks off with "...".
func (t *Term) String() string {
	var text boundedText
	if _, err := t.WriteTo(&text); err != nil {
		return strings.ToValidUTF8(text.builder.String(), "") + "..."
	}
	return text.builder.String()
}

type countingWriter struct {
	writer io.Writer
	count  int64
	err    error
}

func (w *countingWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.writer.Write(p)
	w.count += int64(n)
	return n, w.err
}

const longestTermText = 16 << 20

type boundedText struct{ builder strings.Builder }

func (t *boundedText) Write(p []byte) (int, error) {
	n, _ := t.builder.Write(p[:min(len(p), longestTermText-t.builder.Len())])
	if n < len(p) {
		return n, errors.New("the text is too long")
	}
	return n, nil
}
