package knaster

import (
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A PlanPass is one run through some steps of a rule's query.
type PlanPass struct {
	// List counts from 1, and is the list that the pass makes for later ones. It is 0 if it finds the rule's matches.
	List uint32
	// GivenUp means that it cost too much, and another plan took over.
	GivenUp bool
	Steps   []PlanStep
}

// A PlanStep says how many candidates a part of a query had, and how many of them it let through.
type PlanStep struct {
	// Text is the fact or the term as the rule spells it, or "list N" for what an earlier pass has made.
	Text string
	Way  PlanWay
	// OnlyNew means that it takes only the rows that are new to the rule.
	OnlyNew            bool
	Candidates, Passed uint64
}

// A PlanWay is how a step finds or tests partial matches.
type PlanWay int32

const (
	// PlanScan tries each row of the table.
	PlanScan = PlanWay(pb.PlanWay_PLAN_WAY_SCAN)
	// PlanIndex tries each row that an index has for the values that are known.
	PlanIndex = PlanWay(pb.PlanWay_PLAN_WAY_INDEX)
	// PlanFewest does the same, for the partial matches for which this fact has fewer rows than its rivals.
	PlanFewest = PlanWay(pb.PlanWay_PLAN_WAY_FEWEST)
	// PlanLookUp keeps the partial matches for whose arguments the table has the row.
	PlanLookUp = PlanWay(pb.PlanWay_PLAN_WAY_LOOK_UP)
	// PlanExists keeps those for which it has any row.
	PlanExists = PlanWay(pb.PlanWay_PLAN_WAY_EXISTS)
	// PlanLookAhead keeps those for which it has a row that a later step can take.
	PlanLookAhead = PlanWay(pb.PlanWay_PLAN_WAY_LOOK_AHEAD)
	// PlanTest tests a literal, a global or a primitive.
	PlanTest = PlanWay(pb.PlanWay_PLAN_WAY_TEST)
	// PlanEmpty means that the table is empty, so nothing was tried.
	PlanEmpty = PlanWay(pb.PlanWay_PLAN_WAY_EMPTY)
)

func (w PlanWay) String() string { return wire.EnumName(pb.PlanWay(w)) }
