// The server answers a call that needs approval with a question, and takes the answer with a repeat of the call.
import { CairnError } from "../errors.js";
import { isStream } from "../http/content.js";
import { failure, type Refusal } from "../http/failure.js";
import type { Request } from "../http/request.js";
import { unlessAborted } from "../http/waiting.js";
import { fromWire } from "../http/wire.js";
import type { Question } from "../models.js";
import type { Approver } from "../options.js";

function questionIn(error: unknown): Question | undefined {
  const question = error instanceof CairnError && (error as Refusal).question;
  return question ? fromWire(question) : undefined;
}

/** Sends `request` until it needs no more answers. With no approver, every answer is no. */
export async function withAnswers<T>(
  request: Request,
  approver: Approver | undefined,
  send: (request: Request) => Promise<T>,
) {
  const approved: string[] = [];
  const answered = (refused?: string) => ({
    ...request,
    query: { ...request.query, approved: approved.join(",") || undefined, refused },
  });
  for (;;) {
    let question: Question | undefined;
    try {
      return await send(answered());
    } catch (error) {
      question = questionIn(error);
      if (!question) throw error;
    }
    if (isStream(request.body)) {
      throw failure(
        "permission_denied",
        "this change needs approval, and a stream cannot wait for it: give bytes or a Blob",
      );
    }
    const { id } = question;
    let isApproved: unknown;
    try {
      isApproved = await unlessAborted(approver?.(question), request.signal);
    } catch (error) {
      // The server would otherwise hold a command's changes until its own time runs out.
      await send({ ...answered(id), signal: undefined }).catch(() => undefined);
      throw error;
    }
    if (isApproved !== true) return send(answered(id));
    approved.push(id);
  }
}
