/** The public API as text: every declaration that the built entry points lead to, by name and without comments. */
import { resolve } from "node:path";
import ts from "typescript";

/** The types of these are whole schemas, which have snapshots of their own. */
const REPORTED_ELSEWHERE = { configSchema: "cordon.schema.json", ROUTES: "openapi.json" };

/** `entries` has the path of a declaration file for each name that can be imported. */
export function apiReport(entries) {
  const options = { module: ts.ModuleKind.NodeNext, types: [], noLib: true };
  const program = ts.createProgram(Object.values(entries), options);
  const checker = program.getTypeChecker();
  const printer = ts.createPrinter({ removeComments: true });
  const texts = new Map();

  function follow(symbol) {
    const { name, declarations = [] } = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const statement of declarations.map(ownStatement)) {
      if (!statement || texts.has(statement)) continue;
      const elsewhere = REPORTED_ELSEWHERE[name];
      const printed = printer.printNode(ts.EmitHint.Unspecified, statement, statement.getSourceFile());
      texts.set(statement, [name, elsewhere ? `declare const ${name}: unknown; // See ${elsewhere}.` : printed]);
      if (!elsewhere) visit(statement);
    }
  }

  function visit(node) {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    if (symbol) follow(symbol);
    ts.forEachChild(node, visit);
  }

  const lists = Object.entries(entries).map(([entry, path]) => {
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path)));
    exported.forEach(follow);
    const names = exported.map((symbol) => exportedAs(symbol, checker.getAliasedSymbol(symbol)));
    return `// ${entry}\nexport {\n${names
      .sort()
      .map((name) => `    ${name},\n`)
      .join("")}};`;
  });
  const plain = [...texts.values()].map((pair) => pair.map(unnumbered));
  return `${[...lists, ...plain.sort().map(([, text]) => text)].join("\n\n")}\n`;
}

function exportedAs({ name }, target) {
  const kind = target.flags & ts.SymbolFlags.Value ? "" : "type ";
  const own = unnumbered(target.name);
  return kind + (own === name ? name : `${own} as ${name}`);
}

/** The bundler numbers names that clash, and which one it numbers depends on code that is not public. */
function unnumbered(text) {
  return text.replace(/\b\$\d+\b/g, "");
}

/** The statement that is this declaration, if that is at the top of one of the package's own files. */
function ownStatement(declaration) {
  const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
  const file = statement.parent;
  return file && ts.isSourceFile(file) && resolve(file.fileName).startsWith(resolve("dist")) ? statement : undefined;
}
