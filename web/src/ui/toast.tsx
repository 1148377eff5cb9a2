import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../api";

const SHOWN_FOR_MS = 8000;

let show: (message: string) => void = () => {};

/** Reports the failure of an action that has no form to show it in. */
export const complain = (error: unknown): void => show(messageOf(error));

export function Toast(): VNode {
  const [message, setMessage] = useState("");
  show = setMessage;
  useEffect(() => {
    if (!message) return;
    const timer = setTimeout(() => setMessage(""), SHOWN_FOR_MS);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div class="toast" role="alert">
      {message}
    </div>
  );
}
