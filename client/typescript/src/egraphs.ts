import { type BatchProblem, saturateBatch, type SaturateBatchOptions, type SaturateBatchResult } from "./batches.js";
import type { Column, IdFormat, IdList, Ids } from "./columns.js";
import { extract, type ExtractOptions, type ExtractResult } from "./extraction.js";
import {
  downloadFacts,
  type DownloadFactsResult,
  type FactColumnInput,
  uploadFacts,
  type UploadFactsOptions,
} from "./facts.js";
import { EGraphService } from "./generated/knaster/v1/egraph_pb.js";
import { Image } from "./images.js";
import type { ImageResult, Result } from "./info.js";
import type { CallOptions, ChangeOptions, IdOptions } from "./options.js";
import type { EGraph, EGraphInput, Rows } from "./rows.js";
import type { Pattern } from "./rules.js";
import { runEgglog, runEgglogEvents, saturate, saturateEvents } from "./runs.js";
import type {
  EgglogProgram,
  RunChange,
  RunEgglogOptions,
  RunEgglogResult,
  RunEvent,
  RunResult,
  SaturateOptions,
  SaturateResult,
} from "./saturation.js";
import { search, type SearchOptions, type SearchResult } from "./search.js";

/** Pair i is `left[i]` and `right[i]`. */
export interface ClassPairs<List = Ids> {
  left: List;
  right: List;
}

/** `eclass[i]` becomes `representative[i]`. */
export interface Rewrites<List = Ids> {
  eclass: List;
  representative: List;
}

export interface DownloadEGraphOptions extends CallOptions {
  withSignatures?: boolean;
  /** Leaves out the names of rows, ops and classes, and the classes' data. */
  omitNames?: boolean;
  omitRows?: boolean;
}

export interface DownloadEGraphResult extends ImageResult {
  egraph: EGraph;
}

export interface CanonicalizeOptions<Format extends IdFormat = "ids"> extends ChangeOptions, IdOptions<Format> {
  /** Added first, as by `addRows`. */
  additions?: EGraphInput;
  /** Merged next. */
  merges?: ClassPairs;
  /** Stops after this many rounds, and keeps what they did. */
  maxRounds?: number;
  /** Sends only the counts. */
  omitRewrites?: boolean;
}

export interface CanonicalizeResult<Format extends IdFormat = "ids"> extends ImageResult {
  /** One for each class that lost its id. */
  rewrites: Rewrites<IdList<Format>>;
  rewriteCount: number;
  rounds: number;
  /** False only when `maxRounds` left classes to unite. */
  converged: boolean;
}

export interface FindEquivalencesResult<Format extends IdFormat = "ids"> extends ImageResult {
  equivalences: ClassPairs<IdList<Format>>;
}

export interface CompactUnionsResult<Format extends IdFormat = "ids"> extends Result {
  /** Sorted and unique, each with its smaller class on the left. */
  pairs: ClassPairs<IdList<Format>>;
  affected: IdList<Format>;
  rewrites: Rewrites<IdList<Format>>;
  selfPairs: number;
  duplicatePairs: number;
}

export interface FindRepresentativesResult<Format extends IdFormat = "ids"> extends ImageResult {
  representatives: IdList<Format>;
}

export interface TestEqualityResult extends ImageResult {
  /** 1 for each pair that is in one class, and 0 for the others. */
  equal: Uint8Array;
}

/** Row i has `op[i]`, and the next `childrenLen[i]` of `children`. */
export interface RowKeys {
  op: Ids;
  /** May be left out for a single row. */
  childrenLen?: Column;
  children?: Ids;
}

export interface LookUpRowsResult<Format extends IdFormat = "ids"> extends ImageResult {
  /** 1 for each row that the image has, and 0 for the others. */
  found: Uint8Array;
  /** One for each row that was found. */
  classes: IdList<Format>;
}

export interface ListClassesOptions extends CallOptions {
  withSignatures?: boolean;
}

export interface ListClassesResult extends ImageResult {
  rows: Rows;
  /** Only if a row is a literal. */
  opNames: string[];
}

const { method } = EGraphService;

/** A resident e-graph. Its calls make none: `createEGraph` and `uploadEGraph` do. */
export class EGraphImage extends Image {
  download(options?: DownloadEGraphOptions): Promise<DownloadEGraphResult> {
    return this.call(method.downloadEGraph, { ...options });
  }

  /** Appends rows as they are. Rows, roots and op names continue those of the image. */
  addRows(additions: EGraphInput, options?: ChangeOptions): Promise<ImageResult> {
    return this.call(method.addRows, { ...options, additions });
  }

  /** Adds rows, merges classes, and then reaches the congruence closure. */
  canonicalize<Format extends IdFormat = "ids">(
    options?: CanonicalizeOptions<Format>,
  ): Promise<CanonicalizeResult<Format>> {
    return this.call(method.canonicalize, { ...options });
  }

  /** The classes that equal rows prove equal. It changes nothing. */
  findEquivalences<Format extends IdFormat = "ids">(
    options?: IdOptions<Format>,
  ): Promise<FindEquivalencesResult<Format>> {
    return this.call(method.findEquivalences, { ...options });
  }

  /** One simultaneous substitution over classes and children. */
  applyRewrites(rewrites: Rewrites, options?: ChangeOptions): Promise<ImageResult> {
    return this.call(method.applyRewrites, { ...options, rewrites });
  }

  findRepresentatives<Format extends IdFormat = "ids">(
    classes: Ids,
    options?: IdOptions<Format>,
  ): Promise<FindRepresentativesResult<Format>> {
    return this.call(method.findRepresentatives, { ...options, classes });
  }

  testEquality(pairs: ClassPairs, options?: CallOptions): Promise<TestEqualityResult> {
    return this.call(method.testEquality, { ...options, pairs });
  }

  lookUpRows<Format extends IdFormat = "ids">(
    rows: RowKeys,
    options?: IdOptions<Format>,
  ): Promise<LookUpRowsResult<Format>> {
    return this.call(method.lookUpRows, { ...options, ...rows });
  }

  /** The rows of these classes. */
  listClasses(classes: Ids, options?: ListClassesOptions): Promise<ListClassesResult> {
    return this.call(method.listClasses, { ...options, classes });
  }

  /** Runs egglog commands. The image keeps their declarations, rules and globals for later calls. */
  runEgglog(program: EgglogProgram, options?: RunEgglogOptions & RunChange): Promise<RunEgglogResult> {
    return runEgglog(this.session, program, { ...options, name: this.name });
  }

  /** The same, with output and iterations as they come. Leaving the loop cancels the call. */
  runEgglogEvents(
    program: EgglogProgram,
    options?: RunEgglogOptions & RunChange,
  ): AsyncGenerator<RunEvent<RunResult>, void> {
    return runEgglogEvents(this.session, program, { ...options, name: this.name });
  }

  /** Adds terms, and applies rules until nothing changes, a goal holds or a limit is reached. */
  saturate<Format extends IdFormat = "names">(
    options: SaturateOptions<Format> & RunChange,
  ): Promise<SaturateResult<Format>> {
    return saturate(this.session, { ...options, name: this.name });
  }

  /** The same, with iterations as they come. Leaving the loop cancels the call. */
  saturateEvents<Format extends IdFormat = "names">(
    options: SaturateOptions<Format> & RunChange,
  ): AsyncGenerator<RunEvent<SaturateResult<Format>>, void> {
    return saturateEvents(this.session, { ...options, name: this.name });
  }

  /** Saturates and extracts many small problems, each in a copy of this e-graph, which stays as it is. */
  saturateBatch(problems: readonly BatchProblem[], options?: SaturateBatchOptions): Promise<SaturateBatchResult> {
    return saturateBatch(this.session, problems, { ...options, name: this.name });
  }

  /** The matches of a pattern, or of egglog's facts such as `(= sum (Add a b))`. */
  search(query: Pattern | string, options?: SearchOptions): Promise<SearchResult> {
    return search(this.session, query, { ...options, name: this.name });
  }

  /** Adds rows to a relation, a function or a constructor: a column for each argument, and a function's value. */
  uploadFacts(table: string, columns: readonly FactColumnInput[], options?: UploadFactsOptions): Promise<ImageResult> {
    return uploadFacts(this.session, columns, { ...options, name: this.name, table });
  }

  /** A table's rows, subsumed ones too, as typed columns. */
  downloadFacts(table: string, options?: CallOptions): Promise<DownloadFactsResult> {
    return downloadFacts(this.session, { ...options, name: this.name, table });
  }

  /** The cheapest terms. */
  extract<Format extends IdFormat = "names">(options?: ExtractOptions<Format>): Promise<ExtractResult<Format>> {
    return extract(this.session, { ...options, name: this.name });
  }
}
