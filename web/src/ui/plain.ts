import { type ComponentChild, h } from "preact";

/** Text that is as typed, but for code in backticks and ticket keys. */
export function plain(text: string): ComponentChild[] {
  return text
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? h("code", null, part) : linkKeys(part)));
}

export function linkKeys(text: string): ComponentChild[] {
  return text
    .split(/\b(KAN-\d+)\b/)
    .map((part, index) => (index % 2 ? h("a", { href: `#/tickets/${part}` }, part) : part));
}
