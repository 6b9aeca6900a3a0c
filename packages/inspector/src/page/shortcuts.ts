/** The keys that work anywhere outside a field. */

const TYPING = "input:not([type=checkbox], [type=radio]), textarea, select:not(.stop), dialog, .editor, .screen";
const SHOWN = ".pane:not([inert])";

/** Gives the focus to an element of a view, once that view is drawn. */
function focusIn(hash: string, id: string): void {
  location.hash = hash;
  const focus = (): void => {
    const element = document.querySelector<HTMLElement>(`${SHOWN} #${id}`);
    if (element) element.focus();
    else if (location.hash === hash) requestAnimationFrame(focus);
  };
  focus();
}

/** Goes to the next or the last file of the diffs in view, or to the button that shows more of them. */
function stepThroughFiles(step: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>(`${SHOWN} .stop`)];
  const from = document.activeElement ?? document.body;
  const own = stops.findIndex((stop) => (stop.closest(".file-diff") ?? stop).contains(from));
  const following = stops.findIndex((stop) => from.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING);
  const stop = stops[own >= 0 ? own + step : Math.max(0, following + Math.min(step, 0))];
  stop?.focus({ preventScroll: true });
  (stop?.closest(".file-diff") ?? stop)?.scrollIntoView({ block: "start" });
}

/** A control says which key it takes. One in a file's diff takes it only while the focus is in that diff. */
function controlFor(key: string): HTMLElement | undefined {
  const controls = document.querySelectorAll<HTMLElement>(
    `:is(nav, ${SHOWN}) [aria-keyshortcuts="${CSS.escape(key)}"]`,
  );
  return [...controls].find((control) => control.closest(".file-diff")?.contains(document.activeElement) ?? true);
}

export function onShortcut(event: KeyboardEvent): void {
  const { key, target } = event;
  const isTyping = target instanceof Element && target.closest(TYPING);
  if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  const control = controlFor(key);
  if (key === "f") document.querySelector<HTMLElement>(".tree")?.focus();
  else if (key === "/") focusIn("#timeline", "command");
  else if (key === "s") focusIn("#search", "query");
  else if (key === "j" || key === "k") stepThroughFiles(key === "j" ? 1 : -1);
  else if (control) control.click();
  else return;
  event.preventDefault();
}
