import type { DescMethod } from "@bufbuild/protobuf";

import type { Input } from "./columns.js";
import { RegionService } from "./generated/knaster/v1/regions_pb.js";
import { Image } from "./images.js";
import type { ImageResult, KeptResult, Result } from "./info.js";
import type { CallOptions, Keep } from "./options.js";

/** Half-open spans, each within a pattern such as a chromosome. */
export interface Regions {
  pattern: Uint32Array;
  start: Uint32Array;
  end: Uint32Array;
  /** The names of pattern 0, 1, 2 and so on. */
  patternNames: string[];
}

export type RegionsInput = Input<Regions>;

/** Columns, the name of an image of regions, or the names of three buffers that hold the columns. */
export type RegionSource =
  { regions: RegionsInput } | { image: string } | { buffers: { pattern: string; start: string; end: string } };

export interface DownloadRegionsResult extends ImageResult {
  regions: Regions;
}

export interface MergeRegionsOptions extends CallOptions {
  /** Keeps the result as an image of regions. */
  keep?: Keep;
  /** Leaves `regions` empty. */
  omitRegions?: boolean;
}

export interface MergeRegionsResult extends KeptResult {
  rowCount: number;
  regions: Regions;
}

export interface SortRegionsOptions extends MergeRegionsOptions {
  withPermutation?: boolean;
}

export interface SortRegionsResult extends MergeRegionsResult {
  /** On request, for each sorted row its place in the input. */
  permutation: Uint32Array;
}

export interface ClusterRegionsResult extends Result {
  clusterCount: number;
  /** 1 for the first row of each cluster, and 0 for the others. */
  survivor: Uint8Array;
  /** For a survivor, the largest end of its cluster. For another row, its own end. */
  mergedEnd: Uint32Array;
}

/** A resident table of regions. Its queries leave it as it is. */
export class RegionsImage extends Image {
  download(options?: CallOptions): Promise<DownloadRegionsResult> {
    return this.call(RegionService.method.downloadRegions, { ...options });
  }

  /** Stable, by pattern, start and end. */
  sort(options?: SortRegionsOptions): Promise<SortRegionsResult> {
    return this.#query(RegionService.method.sortRegions, options);
  }

  /** Finds the runs of spans that overlap or touch. The rows must be sorted. */
  cluster(options?: CallOptions): Promise<ClusterRegionsResult> {
    return this.#query(RegionService.method.clusterRegions, options);
  }

  /** Sorts, and gives one span for each cluster. */
  merge(options?: MergeRegionsOptions): Promise<MergeRegionsResult> {
    return this.#query(RegionService.method.mergeRegions, options);
  }

  #query<Reply>(method: DescMethod, options?: CallOptions): Promise<Reply> {
    return this.session.call(method, { ...options, source: { image: this.name } });
  }
}
