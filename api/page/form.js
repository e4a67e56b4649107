// The form that starts a run or a sweep.

import { askJson, complain, insistJson, Lost, Refusal } from "./client.js";
import { $, isUnfinished, linkTo, make, say, show } from "./elements.js";

// What "Run again" carries over although the form has no field for it, with the server's defaults.
const OTHER_SETTINGS = { seed: 0, threads: 1, timeout: 120, tune: false, calls: null, cold: false };

let problems = [];
let backends = [];
let carried = {};
let loading = Promise.resolve(); // of the chosen problem's operators
let sending = false;
let attempt = {}; // the last request that was sent: its body, its key and, once known, its id

const boxes = (id) => [...$(id).querySelectorAll("input")];
const chosen = (id) => boxes(id).filter((box) => box.checked).map((box) => box.value);
const names = (given) => [given].flat().flatMap((text) => text.split(",")).map((name) => name.trim());
const pieces = (text) => text.split(/[\s,]+/).filter(Boolean);
const isSweep = () => boxes("sizes").some((input) => pieces(input.value).length > 1);

function choice(name, checked, note = "") {
  const box = make("input", { type: "checkbox", value: name, checked });
  const mark = note ? make("span", { className: "aside" }, "(not set up)") : "";
  return make("label", { className: "choice", title: note }, box, name, mark);
}

// Lists the problems again, and leaves the form as it is unless its problem has changed or gone.
export async function showProblems() {
  const listing = await insistJson("problems");
  const faults = Object.entries(listing.broken).map(([origin, reason]) =>
    make("li", {}, make("strong", {}, `${origin} could not be loaded`), make("pre", {}, reason)),
  );
  $("faults").replaceChildren(...faults);
  show("broken", faults.length > 0, "problem");
  if (JSON.stringify(listing.problems) === JSON.stringify(problems)) return;
  const was = problems[$("problem").selectedIndex];
  problems = listing.problems;
  const index = Math.max(0, problems.findIndex(({ id }) => id === was?.id));
  $("problem").replaceChildren(...problems.map(({ id }) => make("option", { value: id }, id)));
  $("problem").selectedIndex = index;
  if (JSON.stringify(problems[index]) !== JSON.stringify(was)) showProblem();
}

export async function showBackends() {
  ({ backends } = await insistJson("backends"));
  tickBackends(["all"]);
}

function tickBackends(wanted) {
  const isWanted = (each) => wanted.includes(each.name) || (each.default && wanted.includes("all"));
  const variants = wanted.filter((name) => name !== "all" && !backends.some((each) => each.name === name));
  $("backends").replaceChildren(
    ...backends.map((each) => choice(each.name, isWanted(each), each.detail)),
    ...variants.map((name) => choice(name, true)),
  );
}

function showProblem(wanted = []) {
  const { id, description, sizes } = problems[$("problem").selectedIndex];
  say("description", description);
  say("refusal", null);
  carry({});
  $("x0").value = $("points").value = "";
  $("sizes").replaceChildren(
    ...Object.entries(sizes).map(([name, size]) => {
      const title = `From ${size.low} to ${size.high}`;
      return make("label", {}, name, make("input", { name, title, required: true, value: size.default }));
    }),
  );
  $("sizes-hint").hidden = !$("sizes").childElementCount;
  showKind();
  $("operators").replaceChildren();
  loading = showOperators(id, wanted).catch((error) => complain(error, "refusal"));
}

async function showOperators(id, wanted) {
  const { operators } = await insistJson(`problems/${encodeURIComponent(id)}`);
  if ($("problem").value !== id) return;
  const isWanted = (name, index) => (wanted.length ? wanted.includes(name) || wanted.includes("all") : !index);
  $("operators").replaceChildren(...operators.map((name, index) => choice(name, isWanted(name, index))));
}

function showKind() {
  const count = boxes("sizes").reduce((product, input) => product * (pieces(input.value).length || 1), 1);
  $("submit").textContent = isSweep() ? `Run a sweep of ${count}` : "Run";
  $("run-only").hidden = isSweep();
  $("sweep-only").hidden = !isSweep();
}

function carry(request) {
  const differs = ([name, value]) => name in OTHER_SETTINGS && value !== OTHER_SETTINGS[name];
  carried = Object.fromEntries(Object.entries(request).filter(differs));
  const told = Object.entries(carried).map(([name, value]) => `${name}=${value}`);
  say("carried", told.length ? `As in that run: ${told.join(", ")}.` : null);
}

// `request` has the fields of a request to the server.
export async function refill(request) {
  await showProblems();
  if (!problems.some(({ id }) => id === request.problem_id)) {
    throw new Refusal(`This server has no problem ${request.problem_id}, so it cannot run that again.`);
  }
  $("problem").value = request.problem_id;
  showProblem(names(request.operators ?? []));
  const sizes = request.grid ?? request.sizes ?? {};
  for (const input of boxes("sizes")) input.value = sizes[input.name] ?? input.value;
  tickBackends(names(request.backends));
  $("x0").value = request.x0 ?? "";
  $("points").value = request.points?.join("; ") ?? "";
  $("check-only").checked = request.timed === false;
  $("fresh").checked = true;
  carry(request);
  showKind();
  if (request.omitted?.length) {
    say("refusal", `That run had its own ${request.omitted.join(" and ")}, which the form does not have.`);
  }
  attempt = {};
  $("submit").focus();
}

function wholeNumbers({ name, value }) {
  // A zero in front is the mark of 1,000 written with a comma.
  if (!pieces(value).length || !pieces(value).every((piece) => /^(0|[1-9]\d*)$/.test(piece))) {
    throw new Refusal(`${name} needs whole numbers, such as 1000 or 2,8,32. Write no comma inside a number.`);
  }
  return pieces(value).map(Number);
}

// Also as a report writes it, after --at.
function vector(text, what) {
  const numbers = pieces(text.replace(/--(at|x0)[ =]|[[\]]/g, " ")).map(Number);
  if (!numbers.every(Number.isFinite)) throw new Refusal(`${what} needs numbers, such as 0.1,-2.`);
  return numbers;
}

function readForm() {
  const ticked = chosen("backends");
  const usual = backends.filter((each) => each.default).map((each) => each.name);
  const hasAll = usual.every((name) => ticked.includes(name));
  const request = {
    ...carried,
    problem_id: $("problem").value,
    // "all" also brings in rows that only some problems have, such as the routes to per-sample gradients.
    backends: hasAll ? ["all", ...ticked.filter((name) => !usual.includes(name))] : ticked,
    operators: $("operators").childElementCount ? chosen("operators") : null,
  };
  if (!request.backends.length) throw new Refusal("Choose at least one backend.");
  if (request.operators?.length === 0) throw new Refusal("Choose at least one operator.");
  const grid = boxes("sizes").map((input) => [input.name, wholeNumbers(input)]);
  if (isSweep()) return { ...request, grid: Object.fromEntries(grid), fresh: $("fresh").checked };
  const x0 = vector($("x0").value, "x0");
  const points = $("points").value.split(";").map((text) => vector(text, "A point")).filter((x) => x.length);
  return {
    ...request,
    sizes: Object.fromEntries(grid.map(([name, [value]]) => [name, value])),
    timed: !$("check-only").checked,
    x0: x0.length ? x0 : null,
    points: points.length ? points : null,
  };
}

// The same request keeps its key until its job has ended, so neither a second click nor a retry starts a twin.
async function send(request) {
  const body = JSON.stringify(request);
  if (attempt.body !== body) attempt = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const headers = { "Content-Type": "application/json", "Idempotency-Key": attempt.key };
  const { id, status } = await askJson(request.grid ? "sweeps" : "benchmark", { method: "POST", headers, body });
  if (attempt.id === id && !isUnfinished(status)) {
    attempt = {};
    return send(request);
  }
  return (attempt.id = id);
}

async function submit(event) {
  event.preventDefault();
  if (sending) return;
  $("submit").ariaDisabled = sending = true;
  try {
    await loading;
    const request = readForm();
    say("refusal", null);
    location.hash = linkTo({ [request.grid ? "sweep" : "run"]: await send(request) });
    dispatchEvent(new Event("submitted"));
  } catch (error) {
    if (error instanceof Lost) say("refusal", "The server did not answer. Send it again: it cannot start twice.");
    else complain(error, "refusal");
  } finally {
    $("submit").ariaDisabled = sending = false;
  }
}

$("request").onsubmit = submit;
$("submit").onclick = (event) => event.detail < 2; // a quick run may be over before a double click is
$("problem").onchange = () => showProblem();
$("sizes").oninput = showKind;
$("reload").onclick = () => showProblems().catch(complain);
