// The forms that a file's content may take.
import type { Content, FileContent, StreamedContent } from "../options.js";
import { failure } from "./failure.js";

/** A request's body. Only a stream cannot be sent twice. */
export type Body = Content | Blob | AsyncIterable<Content>;

const BASE64_PIECE = 3 * 4096;

// Tags, unlike `instanceof`, also recognise a value from another frame or context.
const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice("[object ".length, -1);

export const isBlob = (value: unknown): value is Blob => ["Blob", "File"].includes(tagOf(value));

export function isStream(body: unknown): body is AsyncIterable<Content> {
  return typeof body === "object" && body !== null && Symbol.asyncIterator in body;
}

/** Not every browser can iterate over a stream. */
export async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

export function toBody(content: FileContent | StreamedContent, path: string): Body {
  if (typeof content === "string" || isBlob(content) || isStream(content)) return content;
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  if (tagOf(content) === "ArrayBuffer") return new Uint8Array(content as ArrayBuffer);
  if (tagOf(content) === "ReadableStream") return chunksOf(content as unknown as ReadableStream<Uint8Array>);
  throw failure("invalid_input", "content must be a string, bytes, a Blob or a stream", [path]);
}

export function toBase64(bytes: Uint8Array): string {
  let text = "";
  for (let start = 0; start < bytes.length; start += BASE64_PIECE) {
    text += btoa(String.fromCharCode.apply(null, bytes.subarray(start, start + BASE64_PIECE) as unknown as number[]));
  }
  return text;
}

export function fromBase64(text: string): Uint8Array {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

export const toText = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
