// What the calls that run rules take and give. docs/saturation.md defines the language and the iterations.
import type { IdFormat, IdList } from "./columns.js";
import type { Extraction, ExtractionOptions } from "./extraction.js";
import type { ImageResult } from "./info.js";
import type { CallOptions, Change } from "./options.js";
import type { EGraphInput } from "./rows.js";
import type { Pattern, Rule, TermTable } from "./rules.js";
import type { Term } from "./terms.js";

/** To reach one is no error: the e-graph is kept, and the summary names the limit. */
export interface SaturationLimits {
  maxRows?: number;
  maxMemoryBytes?: number;
  maxSeconds?: number;
  maxIterations?: number;
}

/** Which rules an iteration applies. Set one field. */
export interface Scheduler {
  /** Every rule, every time. This is the default. */
  simple?: Record<string, never>;
  /** A rule with more than `matchLimit` new matches sits out for `banLength` iterations. Each ban doubles both. */
  backOff?: { matchLimit?: number; banLength?: number };
}

export type StopReason =
  | "completed"
  | "saturated"
  | "goal"
  | "rowLimit"
  | "memoryLimit"
  | "timeLimit"
  | "iterationLimit"
  | "matchLimit"
  | "unknown";

export interface SaturationSummary {
  stopReason: StopReason;
  iterations: number;
  rows: number;
  classes: number;
  /** Where the command that reached a limit begins, as FILE:LINE:COLUMN. */
  stoppedAt: string;
}

/** How a step finds or tests partial matches. saturation.proto explains each. */
export type PlanWay = "scan" | "index" | "fewest" | "lookUp" | "exists" | "lookAhead" | "test" | "empty" | "unknown";

export interface PlanStep {
  /** The fact or the term as the rule spells it, or `list N` for what an earlier pass has made. */
  text: string;
  way: PlanWay;
  /** It takes only the rows that are new to the rule. */
  onlyNew: boolean;
  candidates: number;
  passed: number;
}

/** One run through some steps of a rule's query. */
export interface PlanPass {
  /** From 1, the list that it makes for later passes. 0 if it finds the rule's matches. */
  list: number;
  /** It cost too much, and another plan took over. */
  givenUp: boolean;
  steps: PlanStep[];
}

export interface RuleReport {
  name: string;
  matches: number;
  seconds: number;
  /** The back-off scheduler kept it out. */
  banned: boolean;
  /** Only `withPlans`. A rule that had nothing new to look at may have none. */
  plan: PlanPass[];
}

/** An iteration that has ended. saturation.proto says when reports are added up or continued. */
export interface IterationReport {
  iteration: number;
  ruleset: string;
  rows: number;
  classes: number;
  seconds: number;
  matchSeconds: number;
  rebuildSeconds: number;
  rules: RuleReport[];
}

/** A piece of what a program prints. */
export interface ProgramOutput {
  text: string;
  /** Empty for standard output. Otherwise the file as the program spells it, which you may write. */
  file: string;
  /** The file is to be emptied first. */
  replace: boolean;
}

/** What happens in a run. The last event has the result. Later releases may add kinds. */
export type RunEvent<Result> =
  ({ kind: "output" } & ProgramOutput) | ({ kind: "iteration" } & IterationReport) | { kind: "result"; result: Result };

export interface RunOptions extends CallOptions {
  /** Starts from this e-graph, which may be `{}`, and not from the image. */
  egraph?: EGraphInput;
  limits?: SaturationLimits;
  scheduler?: Scheduler;
  onIteration?: (report: IterationReport) => void;
  /** Fills each rule's `plan` in the reports of iterations. */
  withPlans?: boolean;
}

/** For a run on an image. */
export interface RunChange extends Change {
  /** Drops the result, so that the image stays as it is. */
  dryRun?: boolean;
}

/** Whole commands. The daemon opens no path, so put an included file's sources in the place of its `include`. */
export interface EgglogSource {
  text: string;
  /** For messages: where the text begins. */
  file?: string;
  line?: number;
  column?: number;
}

export type EgglogProgram = string | readonly (string | EgglogSource)[];

export interface RunEgglogOptions extends RunOptions {
  /** What each `input` command reads, by the name that it spells. */
  files?: Readonly<Record<string, string>>;
}

export interface RunResult extends ImageResult {
  summary: SaturationSummary;
}

export interface RunEgglogResult extends RunResult {
  /** What the program printed. */
  output: string;
  /** What it wrote, by the name that it spells. No file is written. */
  files: Record<string, string>;
}

export interface SaturateOptions<Format extends IdFormat = "names"> extends RunOptions {
  /** These are added, and become the e-graph's next roots. */
  terms?: readonly Term[] | TermTable;
  /** For this call alone. */
  rules?: readonly Rule[];
  /** Rule sets that egglog commands declared, to run as well. The empty name is the default one. */
  rulesets?: readonly string[];
  /** Stops once this has a match. */
  until?: Pattern;
  /** Extracts the cheapest of `terms` at the end, or without any those of the e-graph's roots. */
  extract?: boolean | ExtractionOptions;
  /** By default "names", so that terms have the names of their ops. */
  format?: Format;
}

export interface SaturateResult<Format extends IdFormat = "names"> extends RunResult {
  /** The class of each of `terms`. */
  classes: IdList<Format>;
  /** Empty without `extract`. */
  extraction: Extraction<Format>;
}
