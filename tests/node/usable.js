// For scripts/bench_board.py: node usable.js URL RUNS prints, for each fresh visit, the
// milliseconds from the start of navigation to the frame that shows the cards.

import { launch } from "./chromium.js";

const [url, runs] = process.argv.slice(2);
const browser = await launch();
for (let run = 0; run < Number(runs); run++) {
  const page = await browser.newPage();
  await page.addInitScript(() => {
    window.usable = new Promise((resolve) => {
      const look = () => {
        if (document.querySelector(".card")) setTimeout(() => resolve(performance.now()));
        else requestAnimationFrame(look);
      };
      look();
    });
  });
  await page.goto(url);
  console.log(await page.evaluate(() => window.usable));
  await page.close();
}
await browser.close();
