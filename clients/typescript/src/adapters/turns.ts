// Finds the turn and its prompt in a framework's messages.
import type { Turn } from "../workspace/handle.js";

/** At three bytes each, these still fit in a step's message. */
const MAX_PROMPT_CHARS = 21_000;

/** What the messages of the AI SDK, VoltAgent and Mastra have in common. */
interface Message {
  id?: unknown;
  role?: unknown;
  content?: unknown;
  parts?: unknown;
}

function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("\n");
  const { type, text, parts, content } = (value ?? {}) as Message & { type?: unknown; text?: unknown };
  if (type === "text") return textOf(text);
  const inner = parts ?? content;
  return inner === undefined ? "" : textOf(inner);
}

/** A user's text must never be the reason that a change is refused. */
function storable(prompt: string): string {
  return prompt.slice(0, MAX_PROMPT_CHARS).replace(/\p{Surrogate}/gu, "\ufffd");
}

export function lastUserMessage(messages: readonly unknown[]): { id?: string; prompt: string } {
  const message = (messages as Message[]).findLast(({ role }) => role === "user");
  const id = typeof message?.id === "string" && message.id ? message.id : undefined;
  return { id, prompt: storable(textOf(message)) };
}

const MAX_REMEMBERED = 200;

/** The turns that an adapter has seen lately. Forgetting one only records its prompt again. */
export class Turns {
  readonly #known = new Map<string, Turn>();

  get(namespace: string, id: string, prompt: string): Turn {
    const key = JSON.stringify([namespace, id, prompt]);
    const turn = this.#known.get(key) ?? { id, prompt };
    this.#known.set(key, turn);
    const [oldest] = this.#known.keys();
    if (this.#known.size > MAX_REMEMBERED && oldest) this.#known.delete(oldest);
    return turn;
  }
}
