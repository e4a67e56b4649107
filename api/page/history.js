// The list of runs and sweeps, from which two runs can be chosen to compare.

import { askJson, complain } from "./client.js";
import { $, kindOf, linkTo, make, say, show, sizesOf, when } from "./elements.js";

const ROWS = 10;

let pages = []; // the `before` of each page that was turned to
let picked = []; // the ids of at most two runs, which stay chosen from page to page
let listed = "";
let latestListing = 0;

const linkOf = (job) => linkTo({ [kindOf(job)]: job.id });

function row(job) {
  const link = make(
    "a",
    { id: `open-${job.id}`, href: linkOf(job), title: job.answer ?? job.error ?? "" },
    make("strong", {}, job.problem),
    make("span", { className: `status ${job.status}` }, job.status),
    make("span", { className: "sizes" }, sizesOf(job)),
    make("span", { className: "aside" }, `${job.command} · ${when(job.created)}`),
    make("span", { className: "aside" }, job.answer ?? job.error ?? ""),
  );
  link.ariaCurrent = linkOf(job) === location.hash;
  if (job.status !== "done" || kindOf(job) !== "run") return make("li", {}, link);
  const ariaLabel = `Compare ${job.problem} ${sizesOf(job)} of ${when(job.created)}`;
  const box = make("input", { type: "checkbox", id: `pick-${job.id}`, value: job.id, ariaLabel, onchange: pick });
  return make("li", {}, box, link);
}

function pick({ target }) {
  picked = [...picked.filter((id) => id !== target.value), ...(target.checked ? [target.value] : [])].slice(-2);
  showPicked();
}

function showPicked() {
  for (const box of $("jobs").querySelectorAll("input")) box.checked = picked.includes(box.value);
  $("compare").disabled = picked.length < 2;
  $("picked").textContent = ["Tick two runs.", "Tick one more.", ""][picked.length];
}

export async function showHistory() {
  const query = new URLSearchParams({ limit: ROWS });
  if ($("filter").value) query.set("status", $("filter").value);
  if (pages.length) query.set("before", pages.at(-1));
  const listing = ++latestListing;
  const answers = await Promise.all([askJson(`history?${query}`), askJson("history?status=running")]).catch(complain);
  const state = JSON.stringify([answers, pages, location.hash]);
  if (!answers || listing !== latestListing || state === listed) return;
  listed = state;
  const [page, running] = answers;
  const focused = document.activeElement.id;
  $("jobs").replaceChildren(...page.jobs.map(row));
  if (focused) ($(focused) ?? $("filter")).focus({ preventScroll: true });
  showPicked();
  showRunning(running.jobs[0]);
  $("no-history").hidden = page.jobs.length > 0;
  show("newer", pages.length > 0, "filter");
  show("older", Boolean(page.next), "newer");
  $("older").onclick = () => turnTo([...pages, page.next]);
}

// What holds the queue stays in sight, though a sweep's own runs push it down the list.
function showRunning(job) {
  show("running", Boolean(job), "filter");
  if (!job) return;
  $("running").href = linkOf(job);
  say("running", `Running now: ${job.command} ${job.problem} ${sizesOf(job)}`);
}

function turnTo(newPages) {
  pages = newPages;
  showHistory();
}

$("filter").onchange = () => turnTo([]);
$("newer").onclick = () => turnTo(pages.slice(0, -1));
$("compare").onclick = () => {
  const [before, after] = picked.toSorted(); // an id starts with its time
  location.hash = linkTo({ before, after });
};
addEventListener("submitted", () => turnTo([]));
