import { accessSync, constants, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { failure } from "../../http/failure.js";

const PLATFORM_PACKAGE = `cairnfs-${process.platform}-${process.arch}`;

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function packaged(): string[] {
  try {
    return [createRequire(import.meta.url).resolve(`${PLATFORM_PACKAGE}/bin/cairn`)];
  } catch {
    return [];
  }
}

/** The `cairn` program: from CAIRN_BIN, else the platform package, else PATH. */
export function findBinary(): string {
  const chosen = process.env.CAIRN_BIN;
  if (chosen) {
    if (isProgram(chosen)) return resolve(chosen);
    throw failure("unavailable", `CAIRN_BIN is ${chosen}, which is not a program: fix or unset it`);
  }
  // A relative entry would run whatever the working directory holds.
  const directories = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const found = [...packaged(), ...directories.map((path) => join(path, "cairn"))].find(isProgram);
  if (found) return found;
  throw failure(
    "unavailable",
    `the cairn program was not found. Install the package ${PLATFORM_PACKAGE}, or build it with ` +
      "`cargo install --path .` in Cairn's source and put it on PATH or in CAIRN_BIN, " +
      "or open the URL of a running server.",
  );
}
