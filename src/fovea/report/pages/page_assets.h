// The style sheet and the script that go into every page.
#pragma once

#include <string_view>

namespace fovea {

inline constexpr std::string_view kPageStyle = R"css(
:root { --ink: #16202c; --soft: #5b6676; --rule: #dfe4ea; --accent: #0072b2; --deep: #10263b;
  --gutter: max(16px, calc(50% - 600px)); color-scheme: light; }
* { box-sizing: border-box; min-width: 0; -webkit-print-color-adjust: exact; print-color-adjust: exact; }
body { margin: 0; background: #f4f6f9; color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; }
code, pre { font: 13px/1.55 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
h1, h2, h3, p, figure, dl, dd, ul, pre { margin: 0; }

header { padding: 30px var(--gutter) 26px; color: #fff;
  background: #123552; }
header .task { color: #8fcdf2; font-size: 12px; font-weight: 600; letter-spacing: .12em;
  text-transform: uppercase; }
.title { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 14px; }
h1 { font-size: 30px; line-height: 1.25; letter-spacing: -.01em; }
.stage { padding: 2px 11px; border-radius: 99px; background: #ffe7b3; color: #5c3d00;
  font-size: 12.5px; font-weight: 600; white-space: nowrap; }
.stage.finished { background: #c4f0dc; color: #06472e; }
.stage.running { background: #cde9fb; color: #073f61; }
.stage.failed { background: #ffd6cf; color: #7a1607; }
.facts { display: flex; flex-wrap: wrap; gap: 8px 34px; margin-top: 16px; }
.facts dt { color: #9db7cc; font-size: 12px; }
.progress { height: 6px; margin: 18px 0 6px; border-radius: 3px; background: #ffffff30; }
.progress i { display: block; height: 100%; border-radius: 3px; background: #56b4e9; }
header small { color: #c3d5e4; font-size: 13px; }
nav { position: sticky; top: 0; z-index: 1; display: flex; gap: 24px; padding: 0 var(--gutter);
  overflow-x: auto; background: #fff; border-bottom: 1px solid var(--rule); }
nav a { flex: none; padding: 10px 0; color: var(--soft); font-size: 14px; text-decoration: none; }
nav a:hover { color: var(--accent); }
main, footer { padding: 0 var(--gutter); }
footer { padding-block: 36px; color: var(--soft); font-size: 13px; }

section { padding-top: 30px; scroll-margin-top: 30px; }
section > * + * { margin-top: 14px; }
h2 { font-size: 20px; line-height: 1.3; }
h3 { font-size: 14px; }
section > .note { margin-top: 3px; color: var(--soft); font-size: 14px; }
.card, .chart, .score { background: #fff; border: 1px solid var(--rule); border-radius: 10px; }
.card { padding: 13px 16px 15px; }
.card > p { color: var(--soft); font-size: 13px; }
.charts, .cards, .tables { display: grid; gap: 14px; }

.scores { display: flex; flex-wrap: wrap; gap: 14px; }
.score {
  flex: 1 1 calc(var(--sides) * 150px); min-width: min-content; max-width: 391px;
  padding: 13px 16px;
}
.sides { display: flex; flex-wrap: wrap; gap: 14px; }
.side { flex: 1 1 0; min-width: min-content; }
.score h3 { font-size: 13.5px; }
.score p { color: var(--soft); font-size: 13px; }
.score .mark { color: var(--caution, #8a4b00); font-weight: 600; }
.score b { display: block; font-size: 27px; line-height: 1.3; letter-spacing: -.02em; }
.score b small { margin-left: 4px; color: var(--soft); font-size: 15px; font-weight: 400; }
.score b, .figure, td b, td span { white-space: nowrap; }
.score:first-child { background: var(--accent); border-color: var(--accent); color: #fff; --soft: #e1f1fb;
  --caution: #ffe7b3; }

.charts { grid-template-columns: repeat(auto-fill, minmax(min(100%, 320px), 1fr)); }
.chart { padding: 8px 6px 4px; }
.chart svg { display: block; width: 100%; height: auto; }
.on-narrow { display: none; }

.singles { grid-template-columns: repeat(auto-fill, minmax(min(100%, 320px), 1fr)); }
.pairs { grid-template-columns: repeat(auto-fill, minmax(min(100%, 270px), 1fr)); }
.panels { display: grid; grid-template-columns: repeat(var(--panels), 1fr); gap: 8px; margin-top: 8px; }
figcaption { margin-bottom: 2px; overflow: hidden; color: var(--soft); font-size: 12.5px;
  white-space: nowrap; text-overflow: ellipsis; }
.frame { position: relative; overflow: hidden; border-radius: 5px; background: #0d1117; }
.frame img { display: block; width: 100%; height: auto; max-height: 440px; object-fit: contain; }
.frame .pixels { image-rendering: pixelated; }
.frame svg { position: absolute; inset: 0; width: 100%; height: 100%; }
.frame polygon { fill: transparent; stroke-width: 1.7; vector-effect: non-scaling-stroke; }
.frame text { stroke: #000; stroke-linejoin: round; paint-order: stroke; }
.bar { display: flex; flex-wrap: wrap; justify-content: space-between; margin-top: 5px;
  color: var(--soft); font-size: 11px; }
.bar i { flex: 0 0 100%; height: 7px; border-radius: 2px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px; font-size: 14px; }
.legend i { display: inline-block; width: 20px; height: 12px; margin-right: 7px; background: #0d1117; }

.tables { grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)); align-items: start; }
.table.wide { grid-column: 1 / -1; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 0 6px 16px; text-align: right; vertical-align: baseline; overflow-wrap: break-word; }
th, td { max-width: 22em; }
th:first-child { padding-left: 0; text-align: left; }
thead th { color: var(--soft); font-size: 12.5px; font-weight: 400; }
tbody th { font-weight: 600; }
tbody tr { border-top: 1px solid var(--rule); }
td small, th small { display: block; color: var(--soft); font-size: 12px; font-weight: 400; }
td small { white-space: nowrap; }
th small { min-width: 15em; }
td b { color: var(--accent); }

.notice, .finding { border-left: 4px solid #e69f00; border-radius: 6px; }
.notice { padding: 10px 14px; background: #fff6e0; white-space: pre-wrap; }
.notice.failure { border-color: #c9331b; background: #ffece8; }
.finding ul { padding-left: 18px; font-size: 13.5px; }
.finding h3 span, summary { color: var(--soft); font-size: 13px; font-weight: 400; }
summary { margin-top: 4px; cursor: pointer; }
.command { display: flex; align-items: start; gap: 12px; padding: 11px 14px; border-radius: 8px;
  background: var(--deep); color: #e6f0f8; }
.command code { flex: 1; white-space: pre-wrap; }
.command button { flex: none; padding: 1px 10px; border: 1px solid #4d6a83; border-radius: 5px;
  background: none; color: inherit; font: inherit; font-size: 12.5px; cursor: pointer; }
section > h3 + * { margin-top: 5px; }
pre { white-space: pre-wrap; font-size: 12px; }
.settings { columns: 260px; column-gap: 34px; }
.settings > div { padding-bottom: 14px; break-inside: avoid; }
.settings dl div { display: flex; justify-content: space-between; gap: 14px; padding: 2px 0;
  border-top: 1px solid #eef1f5; font-size: 13px; }
.settings dt { flex: none; max-width: 60%; color: var(--soft); }
.settings dd { text-align: right; }

@media screen and (max-width: 700px) {
  h1 { font-size: 24px; }
  .on-wide { display: none; }
  .on-narrow { display: block; }
  .strips .panels { grid-template-columns: repeat(3, 1fr); gap: 6px; }
  .scores, .sides { gap: 10px; }
  .score { padding-inline: 12px; }
  .score b { font-size: 23px; }
  .score p { font-size: 12px; }
  .strips figcaption { font-size: 11px; }
  .card { padding-inline: 12px; }
  table { font-size: 12.5px; }
  thead th { font-size: 11px; }
  th, td { padding-left: 7px; }
}

@page { margin: 14mm; }
@media print {
  :root { --gutter: 0; }
  body { background: none; zoom: .68; }
  header { padding: 0 0 16px; border-bottom: 2px solid var(--ink); background: none; color: var(--ink); }
  header .task, header small, .facts dt { color: var(--soft); }
  nav, .command button { display: none; }
  .command { border: 1px solid var(--rule); background: none; color: var(--ink); }
  .chart, .score, .finding, .command, .table, .cards > *, tr { break-inside: avoid; }
  h2, h3, .note, .legend { break-after: avoid; }
  .charts, .singles { grid-template-columns: repeat(3, 1fr); }
  .pairs { grid-template-columns: repeat(4, 1fr); }
  th, td { overflow-wrap: anywhere; }
  .scroll { overflow: visible; }
}
)css";

// A page opened from a file may not fetch anything, so it follows a run by reloading.
inline constexpr std::string_view kPageScript = R"js(
"use strict";
const folded = [...document.querySelectorAll("details")];
if (history.state) {
  folded.forEach((part, index) => { part.open = history.state.open.includes(index); });
  scrollTo(history.state.x, history.state.y);
  addEventListener("load", () => setTimeout(() => {
    history.scrollRestoration = "auto";
    history.replaceState(null, "");
  }));
}
for (const button of document.querySelectorAll(".command button")) {
  button.onclick = () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    if (document.execCommand("copy")) {
      getSelection().removeAllRanges();
      button.textContent = "Copied";
    }
  };
}
if (document.body.dataset.written) {
  const minutes = Math.floor((Date.now() / 1000 - document.body.dataset.written) / 60);
  if (minutes >= 10) {
    document.querySelector("#age").textContent =
        ` Nothing new for ${minutes} minutes: this is a copy, or the run has been killed.`;
  }
  let busyUntil = 0;
  addEventListener("scroll", () => { busyUntil = Math.max(busyUntil, Date.now() + 1000); });
  addEventListener("beforeprint", () => { busyUntil = Infinity; });
  addEventListener("afterprint", () => { busyUntil = 0; });
  setInterval(() => {
    if (Date.now() > busyUntil && getSelection().isCollapsed) {
      const open = folded.flatMap((part, index) => part.open ? [index] : []);
      history.scrollRestoration = "manual";
      history.replaceState({x: scrollX, y: scrollY, open}, "");
      location.reload();
    }
  }, 5000);
}
)js";

}  // namespace fovea
