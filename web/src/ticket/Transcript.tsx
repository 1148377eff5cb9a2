import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf, request } from "../api";
import type { TranscriptTail } from "../model";

const POLL_MS = 700;

/** The end of what an agent has said. A file that grows is no change to the board, so it polls. */
export function Transcript({ path, growing }: { path: string; growing: boolean }): VNode {
  const [text, setText] = useState("Loading…");
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);

  useEffect(() => {
    const load = (): Promise<void> =>
      request<TranscriptTail>("GET", path).then(describe, messageOf).then(setText);
    load();
    const timer = growing ? setInterval(load, POLL_MS) : undefined;
    return () => clearInterval(timer);
  }, [path, growing]);

  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);

  function scrolled({ currentTarget: pre }: { currentTarget: HTMLElement }): void {
    following.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24;
  }

  return (
    <pre ref={box} class="output verbatim" onScroll={scrolled}>
      {text}
    </pre>
  );
}

function describe({ text, skipped }: TranscriptTail): string {
  if (skipped) return `[${skipped} earlier bytes are in \`deepwork log\`]\n${text}`;
  return text || "The agent has said nothing.";
}
