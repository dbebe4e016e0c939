enumeration! {
    /// How a step of a plan finds or tests partial matches.
    PlanWay from PlanWay {
        /// It tries each row of the table.
        Scan,
        /// It tries each row that an index has for the values that are known.
        Index,
        /// The same, for the partial matches for which this fact has fewer rows than its rivals.
        Fewest,
        /// It keeps the partial matches for whose arguments the table has the row.
        LookUp,
        /// It keeps those for which the table has any row.
        Exists,
        /// It keeps those for which the table has a row that a later step can take.
        LookAhead,
        /// It tests a literal, a global or a primitive.
        Test,
        /// The table is empty, so nothing was tried.
        Empty,
    }
}

record! {
    /// A part of a query, and what it let through.
    PlanStep from PlanStep {
        /// The fact or the term as the rule spells it, or `list N` for what an earlier pass has made.
        text: String,
        /// How it works.
        way: PlanWay,
        /// It takes only the rows that are new to the rule.
        only_new: bool,
        /// The rows or the partial matches that it tried.
        candidates: u64,
        /// Those that it let through.
        passed: u64,
    }
}

record! {
    /// One run through some steps of a rule's query.
    PlanPass from PlanPass {
        /// From 1, the list that it makes for later passes. 0 if it finds the rule's matches.
        list: u32,
        /// It cost too much, and another plan took over.
        given_up: bool,
        /// In the order in which they run.
        steps: Vec<PlanStep>,
    }
}
