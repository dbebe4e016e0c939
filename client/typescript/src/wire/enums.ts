// Enum values as the API spells them: STOP_REASON_ROW_LIMIT is "rowLimit".
import type { DescEnum, DescEnumValue } from "@bufbuild/protobuf";

import { refusal } from "./checks.js";

function spell({ localName }: DescEnumValue): string {
  if (localName === "PACKED") return "ids";
  return localName.toLowerCase().replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

const spellings = new Map<DescEnum, Map<unknown, number>>();

function numbersOf(type: DescEnum): Map<unknown, number> {
  let numbers = spellings.get(type);
  if (numbers === undefined) {
    // VALUES is another encoding of ids, for clients that have no typed arrays.
    const offered = type.values.filter((value) => value.number !== 0 && value.localName !== "VALUES");
    numbers = new Map(offered.map((value) => [spell(value), value.number]));
    spellings.set(type, numbers);
  }
  return numbers;
}

export function encodeEnum(type: DescEnum, path: string, value: unknown): number {
  const numbers = numbersOf(type);
  const number = numbers.get(value);
  if (number === undefined) throw refusal(path, value, `one of ${[...numbers.keys()].join(", ")}`);
  return number;
}

export function decodeEnum(type: DescEnum, number: number): string {
  for (const [spelling, known] of numbersOf(type)) if (known === number) return spelling as string;
  return "unknown";
}
