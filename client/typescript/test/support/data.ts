import { createCipheriv } from "node:crypto";

export const MIB = 1 << 20;

export function seededBytes(size: number, seed = 0): Uint8Array<ArrayBuffer> {
  const cipher = createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16));
  return new Uint8Array(cipher.update(new Uint8Array(size)));
}

/** Unlike `deepEqual`, it does not try to print megabytes. */
export function sameBytes(left: ArrayBufferView, right: ArrayBufferView): boolean {
  const bytesOf = (view: ArrayBufferView) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
  return bytesOf(left).equals(bytesOf(right));
}

export async function all<T>(entries: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const entry of entries) list.push(entry);
  return list;
}
