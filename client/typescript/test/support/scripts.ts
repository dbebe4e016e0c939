import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

export const SDK_FOLDER = join(__dirname, "../../..");

/** Runs a program that sees only the given `KNASTER_` variables, and gives what it printed. */
export function run(
  cwd: string,
  [program = "", ...words]: string[],
  variables: Record<string, string> = {},
): Promise<{ stdout: string; stderr: string }> {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("KNASTER_"));
  return promisify(execFile)(program, words, { cwd, env: { ...Object.fromEntries(inherited), ...variables } });
}

/** Within the SDK's folder, "knaster" is the package itself. */
export function runScript(
  code: string,
  variables: Record<string, string>,
  type: "module" | "commonjs" = "module",
): ReturnType<typeof run> {
  return run(SDK_FOLDER, [process.execPath, `--input-type=${type}`, "--eval", code], variables);
}

/** The README's examples. The first is the quick start, and the others go on from it. */
export function readmeExamples(): string[] {
  const readme = readFileSync(join(SDK_FOLDER, "README.md"), "utf8");
  return Array.from(readme.matchAll(/^```ts\n(.*?)^```/gms), ([, code = ""]) => code);
}

/** What the comments behind `console.log` say. */
export function promisedOutput(code: string): string {
  return Array.from(code.matchAll(/console\.log\(.*\); \/\/ (.*\n)/g), ([, line]) => line).join("");
}
