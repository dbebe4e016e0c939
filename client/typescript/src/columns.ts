/** A typed or plain array. One of the column's own type is sent as it is, and any other is checked and converted. */
export type Column = ArrayLike<number> | ArrayLike<bigint>;

/** Classes, nodes, facts or ops: all by id, or all by name. */
export type Ids = ArrayLike<number> | readonly string[];

export type IdFormat = "ids" | "names";

/** Ids in a result, as its `format` spells them. */
export type IdList<Format> = Format extends "names" ? string[] : Uint32Array;

/** Bytes of any meaning: the memory of a typed array. */
export type Bytes = ArrayBufferView | ArrayBuffer;

/** Bytes in memory, or in pieces, as from a file's stream or another image's `downloadPieces()`. */
export type ByteSource = Bytes | Iterable<Bytes> | AsyncIterable<Bytes>;

/** What a call accepts for data that a download gives as `T`: any field may be left out, and any array is a column. */
export type Input<T> = {
  readonly [Field in keyof T]?: T[Field] extends Uint8Array
    ? Column | readonly boolean[]
    : T[Field] extends ArrayBufferView
      ? Column
      : T[Field] extends string[]
        ? readonly string[]
        : T[Field] extends object
          ? Input<T[Field]>
          : T[Field];
};
