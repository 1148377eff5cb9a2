// The parts that every page is made of.

import { ChevronRight, Inbox, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { plain } from "./plain";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Header({ title, up, children }: Titled & { up?: [string, string] }): VNode {
  useEffect(() => {
    document.title = `${title} · deepwork`;
  }, [title]);
  return (
    <header class="inline header">
      <div class="inline crumbs">
        {up && <a href={up[1]}>{up[0]}</a>}
        {up && <ChevronRight size={14} />}
        <strong>{title}</strong>
      </div>
      {children}
    </header>
  );
}

export function Section({ title, children }: Titled): VNode {
  return (
    <section class="section">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Titled): VNode {
  return (
    <div class="state">
      <Inbox size={28} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** What stands in for data that has not come. */
export function Pending({ error }: { error?: string }): VNode {
  if (!error) return <output class="state loading">Loading…</output>;
  return (
    <div class="state" role="alert">
      <TriangleAlert size={28} />
      <h2>This could not be loaded</h2>
      <p>{plain(error)}</p>
    </div>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  /** Opens it, also later on. Only the reader closes it. */
  open?: boolean;
  children: ComponentChildren;
}

/** A row that opens. Its content is not drawn, or fetched, before then. */
export function Fold({ summary, open = false, children }: FoldProps): VNode {
  const [shown, setShown] = useState(open);
  useEffect(() => setShown((was) => was || open), [open]);
  return (
    <details class="fold" open={shown} onToggle={(event) => setShown(event.currentTarget.open)}>
      <summary class="row">
        <ChevronRight class="twist" size={14} />
        {summary}
      </summary>
      {shown && children}
    </details>
  );
}

export function Dialog({ title, onClose, children }: Titled & { onClose: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}
