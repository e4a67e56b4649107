// Starting the page, and signing in and out.

import { complain } from "./client.js";
import { $ } from "./elements.js";
import { showBackends, showProblems } from "./form.js";
import { showHistory } from "./history.js";
import { openView } from "./view.js";

const HISTORY_MILLISECONDS = 5000;

async function start() {
  await Promise.all([showProblems(), showBackends()]);
  const signedIn = !$("login").hidden;
  $("login").hidden = $("login-error").hidden = true;
  $("main").hidden = false;
  $("sign-out").hidden = !sessionStorage.getItem("token");
  if (signedIn) $("problem").focus();
  openView();
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  start().catch(complain);
};
$("sign-out").onclick = () => {
  sessionStorage.removeItem("token");
  location.reload(); // which also drops all that the page has shown
};
addEventListener("hashchange", () => $("main").hidden || openView());
// Someone who comes back from their editor finds the files as they saved them.
addEventListener("focus", () => $("main").hidden || showProblems().catch(complain));
setInterval(() => document.hidden || $("main").hidden || showHistory(), HISTORY_MILLISECONDS);
start().catch(complain);
