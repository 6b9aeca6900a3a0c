/** Keeps results within what a model should be sent. */

/** How many characters of content one result holds. */
export const DEFAULT_BUDGET = 24_000;

/** The nearest index at or before `index` that does not split a character. */
export const wholeAt = (text: string, index: number): number =>
  /[\udc00-\udfff]/.test(text[index] ?? "") && index > 1 ? index - 1 : index;

export const shorten = (text: string, max: number): string =>
  text.length <= max ? text : `${text.slice(0, wholeAt(text, max))}…`;

/** The leading items whose JSON fits, and at least one. */
export function leading<T>(items: T[], budget: number): T[] {
  let size = 0;
  const over = items.findIndex((item) => {
    size += JSON.stringify(item).length + 1;
    return size > budget;
  });
  return over < 0 ? items : items.slice(0, Math.max(over, 1));
}

/** Asks again with a smaller limit until the page fits. Cutting the page would make its cursor skip results. */
export async function fitting<T>(limit: number, budget: number, page: (limit: number) => Promise<T>): Promise<T> {
  const result = await page(limit);
  const size = JSON.stringify(result).length;
  if (size <= budget || limit === 1) return result;
  return fitting(Math.max(1, Math.floor(limit * Math.min(0.5, budget / size))), budget, page);
}

export const withNote = (text: string, note: string | undefined): string =>
  note ? `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}[${note}]` : text;
