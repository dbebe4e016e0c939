use std::time::Duration;

use super::PlanPass;

enumeration! {
    /// Why rules or a search ended.
    StopReason from StopReason {
        /// A search found every match, or a program ran to its end and neither of the next two applies.
        Completed,
        /// The last iteration changed nothing.
        Saturated,
        /// The goal, or a program's last `:until`, has a match.
        Goal,
        /// [`Limits::max_rows`](super::Limits::max_rows)
        RowLimit,
        /// [`Limits::max_memory_bytes`](super::Limits::max_memory_bytes)
        MemoryLimit,
        /// [`Limits::max_time`](super::Limits::max_time)
        TimeLimit,
        /// [`Limits::max_iterations`](super::Limits::max_iterations)
        IterationLimit,
        /// A search has more matches than it may give.
        MatchLimit,
    }
}

record! {
    /// How rules ended.
    Summary from SaturationSummary {
        /// Why.
        stop_reason: StopReason,
        /// Of the whole call.
        iterations: u64,
        /// At the end. Literals do not count.
        rows: u64,
        /// At the end.
        classes: u64,
        /// Where the command that reached a limit begins, as `FILE:LINE:COLUMN`.
        stopped_at: Option<String>,
    }
}

record! {
    /// An iteration that has ended. For a slow listener, one report sums up all since the last. A report of thousands
    /// of rules is continued in further ones, with the same `iteration`.
    Iteration from IterationProgress {
        /// From 1, through the whole call.
        iteration: u64,
        /// Literals do not count.
        rows: u64,
        /// Literals do not count.
        classes: u64,
        /// In all.
        time = seconds: Duration,
        /// The part for matching and applying.
        match_time = match_seconds: Duration,
        /// The part for restoring congruence.
        rebuild_time = rebuild_seconds: Duration,
        /// Empty for the default one.
        ruleset: String,
        /// What each did.
        rules: Vec<RuleReport>,
    }
}

record! {
    /// What a rule did in an iteration.
    RuleReport from RuleProgress {
        /// Cut to 1 KiB.
        name: String,
        /// Only new ones.
        matches: u64,
        /// Its share of the time for matching and applying.
        time = seconds: Duration,
        /// The back-off scheduler kept it out.
        banned: bool,
        /// Only `with_plans`. A rule that had nothing new to look at may have none.
        plan: Vec<PlanPass>,
    }
}

record! {
    /// Text that a program prints. Pieces may begin and end between any two characters.
    Output from ProgramOutput {
        /// One piece.
        text: String,
        /// The file as the program spells it, or None for standard output.
        file: Option<String>,
        /// The file is to be emptied first. Otherwise the text goes at its end.
        replace: bool,
    }
}
