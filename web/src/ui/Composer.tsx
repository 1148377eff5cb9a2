import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api";

/** Ctrl or Cmd with Enter sends the form. */
export function submitOnChord(event: KeyboardEvent & { currentTarget: HTMLFormElement }): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    event.currentTarget.requestSubmit();
}

interface Props {
  label: string;
  action: string;
  send: (text: string) => Promise<unknown>;
}

/** A box for a few lines, which keeps them until they have been sent. */
export function Composer({ label, action, send }: Props): VNode {
  const [text, setText] = useState("");
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState("");

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy || !text.trim()) return;
    setBusy(true);
    setError("");
    await send(text).then(
      () => setText(""),
      (failure) => setError(messageOf(failure)),
    );
    setBusy(false);
  }

  return (
    <form class="composer" onSubmit={submit} onKeyDown={submitOnChord}>
      <textarea
        aria-label={label}
        placeholder={`${label}…`}
        rows={2}
        value={text}
        readOnly={busy}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <div class="inline actions">
        <span class="problem grow" role="alert">
          {error}
        </span>
        <button type="submit" disabled={busy || !text.trim()}>
          {action}
        </button>
      </div>
    </form>
  );
}
