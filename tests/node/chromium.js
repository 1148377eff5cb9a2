// Opens the board in the Chromium on PATH, or the one that $CHROMIUM names.

import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launch() {
  const found = () => execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? found(), args: ["--disable-gpu"] });
}
