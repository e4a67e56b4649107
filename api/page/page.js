// Text from the server reaches the page through textContent alone, and a report is shown in a frame
// that runs no scripts.

const FILES = [
  "summary.csv", "checks.csv", "differences.csv", "timings.csv", "points.csv",
  "environment.json", "report.html", "report.md",
];
const HISTORY_ROWS = 10;
const HISTORY_MILLISECONDS = 5000;
const RETRY_MILLISECONDS = 2000;
// A request for events is held this long, so a run's place in the queue is never older than that.
const EVENT_SECONDS = 5;

const $ = (id) => document.getElementById(id);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const isUnfinished = (status) => status === "queued" || status === "running";
const shownRun = () => new URLSearchParams(location.hash.slice(1)).get("run");
const runPath = (id) => `runs/${encodeURIComponent(id)}`;
const runLink = (id) => `#${new URLSearchParams({ run: id })}`;
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function say(id, text) {
  $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

class Refusal extends Error {}

async function ask(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers });
  say("trouble", null);
  if (response.ok) return response;
  if (response.status === 401) {
    $("main").hidden = true;
    $("login").hidden = false;
    $("login-error").hidden = !token;
    $("token").focus();
  }
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.detail ?? `The server answered ${response.status}.`);
}

const askJson = async (path, options) => (await ask(path, options)).json();

function complain(error, place = "trouble") {
  if (error.name === "AbortError" || !$("login").hidden) return;
  if (error instanceof Refusal) say(place, error.message);
  else say("trouble", "The server does not answer. A run that it had accepted goes on when it is back.");
}

// The form

function choice(name, checked, note = "") {
  const box = make("input", { type: "checkbox", value: name, checked });
  const mark = note ? make("span", { className: "aside" }, "(not set up)") : "";
  return make("label", { className: "choice", title: note }, box, name, mark);
}

const chosen = (id) => [...$(id).querySelectorAll("input:checked")].map((box) => box.value);

async function showChoices() {
  const { problems, broken } = await askJson("problems");
  $("login").hidden = true;
  $("main").hidden = false;
  $("submit").disabled = true;
  $("problem").replaceChildren(...problems.map(({ id }) => make("option", { value: id }, id)));
  $("problem").onchange = () => showProblem(problems[$("problem").selectedIndex]);
  $("problem").onchange();
  const faults = Object.entries(broken).map(([origin, reason]) => make("li", {}, `${origin}: ${reason}`));
  $("broken").hidden = !faults.length;
  $("broken").querySelector("summary").textContent = `Could not be loaded: ${faults.length}`;
  $("broken").querySelector("ul").replaceChildren(...faults);
}

async function showBackends() {
  const { backends } = await askJson("backends");
  $("backends").replaceChildren(...backends.map((each) => choice(each.name, true, each.detail)));
  $("submit").disabled = false;
}

async function showProblem({ id, description, sizes }) {
  say("description", description);
  say("refusal", null);
  $("sizes").replaceChildren(
    ...Object.entries(sizes).map(([name, size]) => {
      const limits = { min: size.low, max: size.high, value: size.default };
      return make("label", {}, name, make("input", { type: "number", name, required: true, ...limits }));
    }),
  );
  $("operators").replaceChildren();
  try {
    const { operators } = await askJson(`problems/${encodeURIComponent(id)}`);
    if ($("problem").value !== id) return;
    $("operators").replaceChildren(...operators.map((name, index) => choice(name, index === 0)));
  } catch (error) {
    complain(error, "refusal");
  }
}

async function submit(event) {
  event.preventDefault();
  const sizes = [...$("sizes").querySelectorAll("input")].map((input) => [input.name, input.valueAsNumber]);
  const request = {
    problem_id: $("problem").value,
    sizes: Object.fromEntries(sizes),
    // "all" also brings in the problem's own rows, such as a hand-written gradient.
    backends: $("backends").querySelector("input:not(:checked)") ? chosen("backends") : "all",
    operators: $("operators").childElementCount ? chosen("operators") : null,
    timed: !$("check-only").checked,
  };
  if (!request.backends.length) return say("refusal", "Choose at least one backend.");
  if (request.operators?.length === 0) return say("refusal", "Choose at least one operator.");
  say("refusal", null);
  $("submit").disabled = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const { id } = await askJson("benchmark", { method: "POST", headers, body: JSON.stringify(request) });
    pages = [];
    location.hash = runLink(id);
  } catch (error) {
    complain(error, "refusal");
  }
  $("submit").disabled = false;
}

// One run

let following = new AbortController();

function showStatus({ status, progress }) {
  Object.assign($("run-status"), { textContent: status, className: `status ${status}` });
  say("progress", progress);
  $("cancel").hidden = !isUnfinished(status);
}

function showRun(run) {
  const sizes = Object.entries(run.request?.sizes ?? {}).map(([name, value]) => `${name}=${value}`);
  $("run-title").textContent = run.problem;
  say("run-facts", [run.command, ...sizes, when(run.created), run.id].join(" · "));
  say("run-error", run.error);
  showStatus(run);
  $("log").open = run.status !== "done";
  $("downloads").hidden = run.status !== "done";
  $("no-run").hidden = true;
  $("some-run").hidden = false;
}

async function follow(id, signal) {
  for (let after = 0, status = null; status === null || isUnfinished(status); ) {
    try {
      const news = await askJson(`${runPath(id)}/events?after=${after}&wait=${EVENT_SECONDS}`, { signal });
      for (const { number, time, message } of news.events) {
        $("events").append(make("li", {}, make("time", {}, new Date(time).toLocaleTimeString()), message));
        after = number;
      }
      $("log").hidden = after === 0;
      showStatus(news);
      if (news.status !== status) showHistory();
      status = news.status;
    } catch (error) {
      if (signal.aborted || error instanceof Refusal) throw error;
      complain(error);
      await sleep(RETRY_MILLISECONDS);
    }
  }
}

async function openRun() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  const id = shownRun();
  $("some-run").hidden = $("report").hidden = true;
  say("no-run", id ? "Loading…" : "Start a run, or pick one from the history, to see its report here.");
  $("events").replaceChildren();
  if (!id) return showHistory();
  try {
    showRun(await askJson(runPath(id), { signal }));
    $("run").scrollIntoView({ block: "nearest" });
    await follow(id, signal);
    const run = await askJson(runPath(id), { signal });
    showRun(run);
    if (run.status !== "done") return;
    $("report").srcdoc = await (await ask(`${runPath(id)}/report.html`, { signal })).text();
    $("report").hidden = false;
  } catch (error) {
    complain(error, "no-run");
    showHistory();
  }
}

function fitReport() {
  const page = $("report").contentDocument.documentElement;
  const fit = () => ($("report").style.height = `${Math.ceil(page.getBoundingClientRect().height)}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(page);
}

// A plain link could not carry the token.
async function download(name) {
  const id = shownRun();
  const href = URL.createObjectURL(await (await ask(`${runPath(id)}/${name}`)).blob());
  make("a", { href, download: `${id}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The history

let pages = []; // the `before` of each page that was turned to
let listed = "";
let latestListing = 0;

function historyRow(run) {
  const link = make(
    "a",
    { href: runLink(run.id), title: run.answer ?? run.error ?? "" },
    make("strong", {}, run.problem),
    make("span", { className: `status ${run.status}` }, run.status),
    make("span", { className: "aside" }, `${run.command} · ${when(run.created)}`),
    make("span", { className: "aside" }, run.answer ?? run.error ?? ""),
  );
  link.setAttribute("aria-current", run.id === shownRun());
  return make("li", {}, link);
}

async function showHistory() {
  const query = new URLSearchParams({ limit: HISTORY_ROWS });
  if ($("filter").value) query.set("status", $("filter").value);
  if (pages.length) query.set("before", pages.at(-1));
  const listing = ++latestListing;
  const page = await askJson(`runs?${query}`).catch(complain);
  const state = JSON.stringify([page, pages, shownRun()]);
  // Rows are left alone while nothing changes, so that the keyboard's focus stays where it is.
  if (!page || listing !== latestListing || state === listed) return;
  listed = state;
  $("runs").replaceChildren(...page.runs.map(historyRow));
  $("no-history").hidden = page.runs.length > 0;
  $("newer").hidden = !pages.length;
  $("older").hidden = !page.next;
  $("older").onclick = () => turnTo([...pages, page.next]);
}

function turnTo(newPages) {
  pages = newPages;
  showHistory();
}

async function start() {
  try {
    await showChoices();
    openRun();
    await showBackends();
  } catch (error) {
    complain(error);
  }
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  start();
};
$("request").onsubmit = submit;
$("cancel").onclick = () => ask(runPath(shownRun()), { method: "DELETE" }).catch(complain);
$("downloads").append(
  ...FILES.map((name) => make("button", { type: "button", onclick: () => download(name).catch(complain) }, name)),
);
$("report").onload = fitReport;
$("filter").onchange = () => turnTo([]);
$("newer").onclick = () => turnTo(pages.slice(0, -1));
addEventListener("hashchange", openRun);
setInterval(() => document.hidden || $("main").hidden || showHistory(), HISTORY_MILLISECONDS);
start();
