// One listener for all the calls that share a signal, since Node warns of a leak at the eleventh.

const waiting = new WeakMap<AbortSignal, Set<() => void>>();

function notify({ target }: Event): void {
  for (const listener of waiting.get(target as AbortSignal) ?? []) listener();
}

/** Gives the function that stops listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = waiting.get(signal) ?? new Set();
  waiting.set(signal, listeners.add(listener));
  // Adding the same function again has no effect.
  signal.addEventListener("abort", notify);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener("abort", notify);
  };
}
