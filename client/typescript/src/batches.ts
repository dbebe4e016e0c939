// Many small problems under one set of rules. docs/api.md says what each gets.
import type { KnasterError } from "./errors.js";
import { type Extraction, extractionFields, type ExtractionOptions, withTerms } from "./extraction.js";
import { SaturationService } from "./generated/knaster/v1/saturation_pb.js";
import type { ImageResult } from "./info.js";
import type { CallOptions } from "./options.js";
import { type Pattern, type Rule, type TermTable, termTable } from "./rules.js";
import type { SaturationLimits, SaturationSummary, Scheduler } from "./saturation.js";
import type { Term } from "./terms.js";
import { checkArray, checkObject } from "./wire/checks.js";
import type { Session } from "./wire/session.js";
import { errorOfCode } from "./wire/status.js";

/** It may take up to 16 MiB, and its result 2 MiB. */
export interface BatchProblem {
  /** These are added, and then extracted. */
  terms?: readonly Term[] | TermTable;
  /** Stops once this has a match. */
  until?: Pattern;
  /** Each that is set replaces the batch's. */
  limits?: SaturationLimits;
}

/** They hold for each problem by itself. */
export interface SaturateBatchOptions extends CallOptions {
  rules?: readonly Rule[];
  /** Rule sets that egglog commands declared, to run as well. The empty name is the default one. */
  rulesets?: readonly string[];
  limits?: SaturationLimits;
  scheduler?: Scheduler;
  /** A problem passes over the cost of an op's name that it does not have. */
  extract?: ExtractionOptions;
}

/** What `saturate` would give for the problem, or the error that it would throw. */
export type BatchResult =
  | { error?: undefined; summary: SaturationSummary; extraction: Extraction }
  | { error: KnasterError; summary?: undefined; extraction?: undefined };

export interface SaturateBatchResult extends ImageResult {
  /** One for each problem, in their order. */
  results: BatchResult[];
}

interface Reply extends ImageResult {
  results: { errorCode: number; errorMessage: string; summary: SaturationSummary; extraction: Extraction }[];
}

function problemFields(problem: BatchProblem, index: number): object {
  const { terms, ...rest } = checkObject(`problems[${index}]`, problem);
  return { ...rest, terms: Array.isArray(terms) ? termTable(terms) : terms };
}

/** @internal */
export async function saturateBatch(
  session: Session,
  problems: readonly BatchProblem[],
  { extract, ...options }: SaturateBatchOptions & { name?: string },
): Promise<SaturateBatchResult> {
  const reply = await session.call<Reply>(SaturationService.method.saturateBatch, {
    ...options,
    problems: checkArray("problems", problems).map(problemFields),
    extract: extract && extractionFields(extract),
  });
  const results = reply.results.map(({ errorCode, errorMessage, summary, extraction }) =>
    errorCode === 0
      ? { summary, extraction: withTerms({ ...reply, extraction }).extraction }
      : { error: errorOfCode(errorCode, errorMessage) },
  );
  return { ...reply, results };
}
