import type { PageOptions } from "../options.js";

const PAGE_SIZE = 1000;

/** Asks for page after page, until there are `limit` items or no more. */
export async function collect<T>(
  { limit = Infinity, after }: PageOptions,
  page: (query: PageOptions) => Promise<[items: T[], cursor: string | null | undefined]>,
  pageSize = PAGE_SIZE,
): Promise<T[]> {
  const all: T[] = [];
  while (all.length < limit) {
    const [items, cursor] = await page({ limit: Math.min(limit - all.length, pageSize), after });
    all.push(...items);
    if (!cursor) break;
    after = cursor;
  }
  return all;
}
