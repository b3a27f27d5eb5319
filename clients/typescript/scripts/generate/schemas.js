// The types of the server's JSON, in the client's spelling.
import { compile } from "json-schema-to-typescript";
import { camelCase, hasType, isAny, isMap, nameOf, operations } from "./document.js";
import { RELEASED_FIELDS } from "./released.js";

const RENAMED = {
  Description: "FileStat",
  Grant: "TokenInfo",
  Range_of_uint: "LineRange",
  Range_of_uint64: "StepRange",
  Record: "HistoryRecord",
  Shown: "Changeset",
  Summary: "Usage",
};

/** These come from Rust's own library, which says nothing of them. */
const RANGES = { Range_of_uint: "line", Range_of_uint64: "step" };

/** The schemas that are wanted although no successful reply holds them. */
const OTHERS = ["HunkOfFile", "Policy", "Question", "Replacement", "SettingsChange"];

/** The schemas that callers fill in, whose enumerations are closed. */
const INPUTS = /^(Policy.*|Guardrails|ToolPolicy|DenyRules|SandboxLimits|SettingsChange)$/;

const NULL = { type: "null" };

function describedRange(schema, unit) {
  const end = (which) => ({ type: "integer", description: `The ${which} ${unit}'s number.` });
  return { ...schema, description: `Consecutive ${unit}s.`, properties: { start: end("first"), end: end("last") } };
}

function withoutNull(schema) {
  if (schema.anyOf) return { ...schema, anyOf: schema.anyOf.filter(({ type }) => type !== "null") };
  return Array.isArray(schema.type) ? { ...schema, type: schema.type.filter((type) => type !== "null") } : schema;
}

/** Turns the document's schemas into those that the generator gets, and gathers the ones that are reached. */
class Translator {
  definitions = {};

  constructor(schemas) {
    this.schemas = schemas;
  }

  reference(original) {
    const name = RENAMED[original] ?? original;
    if (!(name in this.definitions)) {
      const schema = this.schemas[original];
      this.definitions[name] = {};
      const translated = this.translate(RANGES[original] ? describedRange(schema, RANGES[original]) : schema, name);
      this.definitions[name] = { ...translated, title: name };
    }
    return { $ref: `#/definitions/${name}` };
  }

  translate(schema, owner) {
    const { description } = schema;
    const described = (translated) => ({ ...translated, ...(description && { description }) });
    if (isAny(schema)) return described({ tsType: "unknown" });
    if (schema.$ref) {
      const target = this.schemas[nameOf(schema.$ref)];
      if (!isModel(target)) return described(this.translate(target, owner));
      // With a description beside it, a reference would be declared again under another name.
      return described({ tsType: nameOf(this.reference(nameOf(schema.$ref)).$ref) });
    }
    const words = schema.enum ?? (schema.oneOf?.every(isWords) && schema.oneOf.flatMap((one) => one.enum ?? one.const));
    if (words) {
      // A later server may add to the words of a reply.
      const open = INPUTS.test(owner) ? [] : ["(string & {})"];
      return described({ tsType: [...words.map((word) => JSON.stringify(word)), ...open].join(" | ") });
    }
    const choices = schema.anyOf ?? schema.oneOf;
    if (choices)
      return described({
        anyOf: choices.map((choice) => ({ ...this.translate(choice, owner), description: undefined })),
      });
    if (hasType(schema, "null") && Array.isArray(schema.type)) {
      return described({ anyOf: [this.translate({ ...withoutNull(schema), description: undefined }, owner), NULL] });
    }
    if (hasType(schema, "array")) {
      return described({ type: "array", items: { ...this.translate(schema.items, owner), description: undefined } });
    }
    if (hasType(schema, "object")) return described(this.object(schema, owner));
    return described("const" in schema ? { const: schema.const } : { type: [schema.type].flat()[0] });
  }

  object(schema, owner) {
    if (isMap(schema) && !schema.properties) {
      if (isAny(schema.additionalProperties)) return { tsType: "JsonObject" };
      const values = this.translate(schema.additionalProperties, owner);
      const text = ({ tsType, type }) => tsType ?? (type === "integer" ? "number" : type);
      return { tsType: `Record<string, ${(values.anyOf ?? [values]).map(text).join(" | ")}>` };
    }
    const spell = isMap(schema) ? (key) => key : camelCase;
    const always = schema.required ?? [];
    const properties = Object.entries(schema.properties ?? {}).map(([key, field]) => {
      // An optional field is left out, and is never null. In a change of settings, null unsets.
      const kept = always.includes(key) || isMap(schema) ? field : withoutNull(field);
      return [spell(key), this.translate(kept, owner)];
    });
    const wasReleased = (key) => RELEASED_FIELDS[owner]?.split(" ").includes(key) ?? true;
    const required = always.map(spell).filter(wasReleased);
    return { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
  }
}

const isWords = (schema) => schema.type === "string" && ("const" in schema || "enum" in schema);
const isModel = (schema) => Object.keys(schema.properties ?? {}).length > 0 || schema.oneOf?.some(isModel);

export async function schemas(document) {
  const translator = new Translator(document.components.schemas);
  const replies = operations(document).flatMap(({ operationId, responses }) => {
    const schema = responses[200].content["application/json"]?.schema;
    if (!schema) return [];
    const isEmpty = schema.$ref && !isModel(translator.schemas[nameOf(schema.$ref)]);
    return [[operationId, isEmpty ? { tsType: "unknown" } : translator.translate(schema, "")]];
  });
  for (const name of OTHERS) translator.reference(name);
  const root = {
    description: "What each operation answers with.",
    type: "object",
    properties: Object.fromEntries(replies),
    required: replies.map(([name]) => name),
    definitions: Object.fromEntries(Object.entries(translator.definitions).sort(([a], [b]) => (a < b ? -1 : 1))),
  };
  const options = {
    bannerComment: "",
    additionalProperties: false,
    unreachableDefinitions: true,
    style: { printWidth: 120 },
  };
  const text = await compile(JSON.parse(JSON.stringify(root)), "Replies", options);
  return `/** Any JSON object. Its keys keep their spelling. */\nexport type JsonObject = { [key: string]: unknown };\n\n${tidy(text)}`;
}

/** Drops the generator's remarks on where each type came from, and puts short comments on one line. */
function tidy(text) {
  return text
    .replace(/( \*\n)? \* This interface was referenced by .*\n \* via the .*\n/g, "")
    .replace(/^\/\*\*\n \*\/\n/gm, "")
    .replace(/\/\*\*\n +\* (.*)\n +\*\//g, "/** $1 */")
    .replace(/^}\n(?=.)/gm, "}\n\n");
}
