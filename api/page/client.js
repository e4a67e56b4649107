// Requests to the server. Each fails with a Refusal if the server said no, and with Lost if nothing came back.

import { $, say } from "./elements.js";

const RETRY_MILLISECONDS = 2000;
// Longer than the server takes to check a request.
const PATIENCE_MILLISECONDS = 90_000;
const PASSING = [429, 502, 504];

export class Lost extends Error {}
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// The answer's text.
export async function ask(path, { signal, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const limits = [AbortSignal.timeout(PATIENCE_MILLISECONDS), signal].filter(Boolean);
  let response, text;
  try {
    response = await fetch(path, { ...options, headers, signal: AbortSignal.any(limits) });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Lost();
  }
  signal?.throwIfAborted();
  say("trouble", null);
  if (response.ok) return text;
  if (response.status === 401) askForToken(token);
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isJson ? JSON.parse(text).detail : `The server answered ${response.status}.`, response.status);
}

export const askJson = async (path, options) => JSON.parse(await ask(path, options));

// For a request that is safe to repeat: it is sent until the server answers it.
export async function insist(path, options = {}) {
  for (;;) {
    try {
      return await ask(path, options);
    } catch (error) {
      if (!(error instanceof Lost || PASSING.includes(error.status))) throw error;
      complain(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

export const insistJson = async (path, options) => JSON.parse(await insist(path, options));

export function complain(error, place = "trouble") {
  if (error.name === "AbortError" || error.status === 401) return;
  if (error instanceof Lost) say("trouble", "The server does not answer. Trying again…");
  else if (error instanceof Refusal) say(place, error.message);
  else throw error;
}

function askForToken(refused) {
  sessionStorage.removeItem("token");
  if (refused) $("login-error").hidden = false;
  $("main").hidden = $("sign-out").hidden = true;
  $("login").hidden = false;
  $("token").select();
}
