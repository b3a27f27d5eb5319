import { posix } from "node:path";
import * as mastra from "@mastra/core/workspace";
import { InvalidInputError } from "../../errors.js";
import { ifPresent } from "../../workspace/lookup.js";
import type { FileInfo } from "../../models.js";
import type { Workspace } from "../../workspace/workspace.js";

const GREP_PAGE = 5000;
const NOT_HIDDEN = "!{**/.*,**/.*/**}";

export async function readdir(files: Workspace, root: string, options: mastra.ListOptions) {
  // Here `maxDepth` counts the levels below the first.
  const maxDepth = options.recursive ? (options.maxDepth ?? Infinity) + 1 : 1;
  const extensions = options.extension ? [options.extension].flat() : undefined;
  const isWanted = ({ name, type }: mastra.FileEntry) => {
    const own = posix.extname(name);
    return type === "directory" || (extensions?.some((one) => one === own || one === own.slice(1)) ?? true);
  };
  const entries = await walk(files, root, { maxDepth, includeHidden: true });
  return entries.filter(isWanted).map(({ path, ...entry }): mastra.FileEntry => ({ ...entry, name: path }));
}

export async function walk(files: Workspace, root: string, options: mastra.WalkOptions) {
  const { maxDepth = Infinity, includeHidden, includeGitignoreFiles, skipDirectoryNames = [] } = options;
  const entries: mastra.WalkEntry[] = [];
  // One listing is quickest for a whole tree, but a shallow walk should not pay for what lies deeper.
  const recursive = maxDepth === Infinity;
  const pending = [root];
  for (const directory of pending) {
    for (const file of await files.list(directory, { recursive })) {
      const path = posix.relative(root, file.path);
      const names = path.split("/");
      const directories = file.kind === "directory" ? names : names.slice(0, -1);
      const hideable = includeGitignoreFiles && names.at(-1) === ".gitignore" ? directories : names;
      if (directories.some((name) => skipDirectoryNames.includes(name))) continue;
      if (!includeHidden && hideable.some((name) => name.startsWith("."))) continue;
      entries.push({ ...(await describe(files, file)), path });
      if (!recursive && file.kind === "directory" && names.length < maxDepth) pending.push(file.path);
    }
  }
  return entries;
}

async function describe(files: Workspace, { path, kind, size }: FileInfo): Promise<mastra.FileEntry> {
  const name = posix.basename(path);
  if (kind === "directory") return { name, type: "directory" };
  if (kind !== "symlink") return { name, type: "file", size };
  // A link that dangles or loops is listed as a file.
  const end = await files.stat(path).catch(() => undefined);
  const symlinkTarget = await ifPresent(files.readLink(path));
  const type = end?.kind === "directory" ? "directory" : "file";
  return { name, type, isSymlink: true, symlinkTarget };
}

export async function grep(files: Workspace, options: mastra.FilesystemGrepOptions) {
  const { pattern, maxCountPerFile = Infinity, maxTotalMatches = Infinity } = options;
  const root = await files.stat(options.path);
  const base = root.kind === "directory" ? root.path : posix.dirname(root.path);
  const query = {
    path: root.path,
    glob: options.includeHidden || root.kind !== "directory" ? undefined : NOT_HIDDEN,
    ignoreCase: !options.caseSensitive,
    context: options.contextLines,
    filesOnly: maxCountPerFile === 1,
    limit: GREP_PAGE,
  };
  const results: mastra.FilesystemGrepResult[] = [];
  for (let offset = 0, total = 0; ; offset += GREP_PAGE) {
    const page = await files.grep(pattern, { ...query, offset }).catch((error: unknown) => {
      // On this error Mastra searches by itself, with look-around and backreferences.
      throw error instanceof InvalidInputError ? new mastra.UnsupportedGrepPatternError(pattern, error.message) : error;
    });
    for (const { path: absolute, line, columns, text, before, after } of page.matches) {
      if (total >= maxTotalMatches) return results;
      const path = posix.relative(base, absolute);
      let result = results.at(-1);
      if (result?.path !== path) results.push((result = { path, matches: [] }));
      if (result.matches.length >= maxCountPerFile) continue;
      result.matches.push({ line, column: (columns[0] ?? 1) - 1, text, before, after });
      total += 1;
    }
    if (!page.truncated || total >= maxTotalMatches) return results;
  }
}
