import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failure } from "./notices.tsx";

interface Props {
  title: string;
  /** The button that goes ahead. Without one, the dialog only informs. */
  action?: { label: string; danger?: boolean; disabled?: boolean; run(form: FormData): Promise<void> };
  onClose(): void;
  children: ComponentChildren;
}

/** A native modal, which traps the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, action, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const [state, setState] = useState<{ busy?: boolean; error?: unknown }>({});
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // A link in it leads to the view behind.
    addEventListener("hashchange", onClose);
    return () => {
      removeEventListener("hashchange", onClose);
      element?.close();
    };
  }, []);

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (state.busy || action?.disabled) return;
    setState({ busy: true });
    action?.run(new FormData(event.currentTarget)).then(
      () => setState({}),
      (error) => setState({ error }),
    );
  }

  function cancel(event: Event): void {
    event.preventDefault();
    onClose();
  }

  return (
    <dialog ref={dialog} aria-labelledby={heading} onCancel={cancel}>
      <form onSubmit={submit}>
        <h2 id={heading}>{title}</h2>
        {children}
        {state.error !== undefined && <Failure error={state.error} />}
        <footer>
          <button type="button" onClick={onClose}>
            {action && !state.busy ? "Cancel" : "Close"}
          </button>
          {action && (
            <button
              type="submit"
              class={action.danger ? "danger" : "primary"}
              aria-disabled={state.busy || action.disabled}
            >
              {state.busy ? "Working…" : action.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
