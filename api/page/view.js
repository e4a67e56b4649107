// The panel that shows what the address names: a run, a sweep, or two runs compared.
// A report is shown in a frame that runs no scripts.

import { complain, insist, insistJson } from "./client.js";
import { $, clock, isUnfinished, kindOf, make, say, show, sizesOf, when } from "./elements.js";
import { refill } from "./form.js";
import { showHistory } from "./history.js";

const FILES = {
  run: [
    "summary.csv", "checks.csv", "differences.csv", "timings.csv", "points.csv",
    "environment.json", "run.json", "report.html", "report.md",
  ],
  sweep: ["sweep.csv", "sweep.svg", "report.html"],
};
// A request for events is held this long, so a job's place in the queue is never older than that.
const EVENT_SECONDS = 5;

let following = new AbortController();
let shown = null; // the job in the panel

const pathOf = (kind, id) => `${kind}s/${encodeURIComponent(id)}`;

export async function openView() {
  following.abort();
  following = new AbortController();
  const address = new URLSearchParams(location.hash.slice(1));
  const kind = ["run", "sweep", "before"].find((name) => address.has(name));
  for (const id of ["job", "downloads", "report"]) show(id, false, "view");
  say("placeholder", kind ? "Loading…" : "Start a run, or pick one from the history, to see its report here.");
  showHistory();
  try {
    if (kind === "before") await openDifference(address, following.signal);
    else if (kind) await openJob(pathOf(kind, address.get(kind)), following.signal);
  } catch (error) {
    complain(error, "placeholder");
  }
}

async function openDifference(address, signal) {
  await showReport(`diff.html?${address}`, signal);
  $("view").scrollIntoView({ block: "start" });
}

async function openJob(path, signal) {
  $("events").replaceChildren();
  say("cancelling", null);
  showJob(await insistJson(path, { signal }));
  $("view").scrollIntoView({ block: "nearest" });
  await follow(path, signal);
  const job = await insistJson(path, { signal });
  showJob(job);
  if (job.status !== "done") return;
  $("downloads").replaceChildren(...FILES[kindOf(job)].map((name) => downloadButton(path, job.id, name)));
  $("downloads").hidden = false;
  await showReport(`${path}/report.html`, signal);
}

function showJob(job) {
  shown = job;
  $("job-title").textContent = job.problem;
  say("job-facts", [job.command, sizesOf(job), when(job.created), job.id].filter(Boolean).join(" · "));
  say("job-error", job.error);
  showStatus(job);
  $("log").open = job.status !== "done";
  $("placeholder").hidden = true;
  $("job").hidden = false;
}

function showStatus({ status, progress }) {
  Object.assign($("job-status"), { textContent: status, className: `status ${status}` });
  say("progress", progress);
  show("cancel", isUnfinished(status), "again");
  if (!isUnfinished(status)) say("cancelling", null);
}

async function follow(path, signal) {
  for (let after = 0, status = null; status === null || isUnfinished(status); ) {
    const news = await insistJson(`${path}/events?after=${after}&wait=${EVENT_SECONDS}`, { signal });
    for (const { number, time, message } of news.events) {
      $("events").append(make("li", {}, make("time", {}, clock(time)), message));
      after = number;
    }
    $("events").scrollTop = $("events").scrollHeight;
    $("log").hidden = after === 0;
    showStatus(news);
    if (news.status !== status) showHistory();
    status = news.status;
  }
}

async function showReport(path, signal) {
  $("report").srcdoc = await insist(path, { signal });
  $("placeholder").hidden = true;
  $("report").hidden = false;
}

function fitReport() {
  const page = $("report").contentDocument.documentElement;
  const fit = () => ($("report").style.height = `${Math.ceil(page.getBoundingClientRect().height)}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(page);
}

// A plain link could not carry the token.
function downloadButton(path, id, name) {
  async function download() {
    const href = URL.createObjectURL(new Blob([await insist(`${path}/${name}`)]));
    make("a", { href, download: `${id}-${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return make("button", { type: "button", onclick: () => download().catch(complain) }, name);
}

async function cancel() {
  say("cancelling", "Not cancelled yet: waiting for the server to confirm.");
  await insist(pathOf(kindOf(shown), shown.id), { method: "DELETE" });
}

async function again() {
  if (shown.request) return refill(shown.request);
  // A run from the command line or from a sweep has no request, but has its settings.
  const { problem, sizes, settings } = await insistJson(`${pathOf("run", shown.id)}/run.json`);
  return refill({ ...settings, problem_id: problem, sizes });
}

$("cancel").onclick = () => cancel().catch((error) => complain(error, "job-error"));
$("again").onclick = () => again().catch((error) => complain(error, "job-error"));
$("report").onload = fitReport;
