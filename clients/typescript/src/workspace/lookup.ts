import { NotADirectoryError, NotFoundError } from "../errors.js";

/** The result of a read, or `undefined` if its path leads nowhere. */
export async function ifPresent<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof NotFoundError || error instanceof NotADirectoryError) return undefined;
    throw error;
  }
}
