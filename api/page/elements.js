// Text from the server reaches the page through textContent alone.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Unlike a hidden or disabled element, which drops the keyboard's focus, this passes it to `heir`.
export function show(id, shown, heir) {
  if (!shown && $(id).contains(document.activeElement)) $(heir).focus();
  $(id).hidden = !shown;
}

export function say(id, text) {
  $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

// Times are in UTC, as they are in reports and in the ids of runs.
export const clock = (time) => `${new Date(time).toISOString().slice(11, 19)} UTC`;
export const when = (time) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

export const isUnfinished = (status) => status === "queued" || status === "running";
export const kindOf = (job) => (job.command === "sweep" ? "sweep" : "run");
export const linkTo = (fields) => `#${new URLSearchParams(fields)}`;
export const sizesOf = (job) => Object.entries(job.sizes).map(([name, value]) => `${name}=${value}`).join(" ");
