// Prints the installed package's public surface, and fails if a part of it has no documentation.
// In the snapshot, a line that changes or goes is a break; a new one is not.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const root = fileURLToPath(new URL("..", import.meta.resolve("cairnfs")));
const { exports: entries } = JSON.parse(readFileSync(join(root, "package.json")));
const declarations = readdirSync(join(root, "dist"), { recursive: true })
  .filter((name) => name.endsWith(".d.ts"))
  .map((name) => join(root, "dist", name));
// The frameworks' own declarations are large, and are not ours to freeze.
const program = ts.createProgram(declarations, { module: ts.ModuleKind.NodeNext, noResolve: true, noLib: true });
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });

function show(node) {
  return printer
    .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
    .replace(/\s+/g, " ")
    .replace(/^export (declare )?/, "")
    .replace(/\b[ot]\.(?=[A-Z])/g, "");
}

/** A workspace's methods are declared in a chain of classes, which users never see. */
function membersOf(node) {
  const base = ts.isClassDeclaration(node) && node.heritageClauses?.[0].types[0].expression;
  if (!base || !/Methods$/.test(base.getText())) return node.members ?? [];
  return [...node.members, ...membersOf(checker.getAliasedSymbol(checker.getSymbolAtLocation(base)).declarations[0])];
}

const undocumented = [];
function print(owner, text, node, needsDocumentation) {
  console.log(`${owner}: ${text}`);
  if (needsDocumentation && ts.getJSDocCommentsAndTags(node).length === 0) undocumented.push(`${owner}: ${text}`);
}

for (const [entry, file] of Object.entries(entries)) {
  const source = program.getSourceFile(join(root, file.replace(/\.js$/, ".d.ts")));
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(source));
  for (const symbol of exported.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const owner = `${join("cairnfs", entry)} ${symbol.name}`;
    const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    const isValue = target.flags & ts.SymbolFlags.Value;
    const typeOnly = isValue && symbol.declarations.some(ts.isTypeOnlyExportDeclaration) ? "(type only) " : "";
    for (const node of target.declarations) {
      print(owner, typeOnly + (node.members ? show(node).split(/ extends \w+Methods| \{/)[0] : show(node)), node, true);
      const members = membersOf(node).filter((member) => !/^(#|private )/.test(show(member)));
      for (const member of members.toSorted((a, b) => (show(a) < show(b) ? -1 : 1))) {
        // The language or a framework documents the others.
        const isOurs = entry === "." && !/^(constructor|\[Symbol|readonly kind =)/.test(show(member));
        print(owner, show(member), member, isOurs);
      }
    }
  }
}
assert.deepEqual(undocumented, []);
