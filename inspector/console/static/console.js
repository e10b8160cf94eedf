"use strict";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const get = (address) => fetch(address, { signal: AbortSignal.timeout(5000) });

// Asks for a login without leaving the page. Gives the new token, or null if the person declines.
function logIn(why) {
  const dialog = $("#login");
  const form = $("form", dialog);
  $(".why", dialog).textContent = why;
  dialog.returnValue = "";
  dialog.showModal();
  $(".cancel", dialog).onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      const body = JSON.stringify(Object.fromEntries(new FormData(form)));
      const answer = await fetch("/api/session", { method: "POST", headers: { "Content-Type": "application/json" }, body });
      const { token, detail } = await answer.json();
      if (token) return form.reset(), dialog.close(token);
      $(".why", dialog).textContent = detail;
    } catch {
      $(".why", dialog).textContent = "The console does not answer. Try again in a moment.";
    }
  };
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue || null)));
}

// A form leaves its page only with a login that stands, so that nothing typed is lost.
let cleared = null;
document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.elements.token || submitter?.formMethod === "dialog" || form === cleared) return void (cleared = null);
  event.preventDefault();
  if (submitter?.dataset.ask && !confirm(submitter.dataset.ask)) return;
  let token;
  try {
    ({ token } = await (await get("/session")).json());
  } catch {
    $("#unsent").hidden = false;
    return $("#unsent").scrollIntoView();
  }
  if (!token && form.getAttribute("action") === "/logout") return location.reload();
  token ||= await logIn("Your login has ended. Log in, and what you typed is sent.");
  if (!token) return;
  form.elements.token.value = token;
  cleared = form;
  form.requestSubmit(submitter?.isConnected ? submitter : null);
});

// What is being pressed is not replaced until its click has arrived.
const MOST_HELD_MS = 5000, CLICK_MS = 400;
let pressed = { target: null, until: 0 };
document.addEventListener("pointerdown", ({ target }) => (pressed = { target, until: performance.now() + MOST_HELD_MS }));
for (const name of ["pointerup", "pointercancel"])
  document.addEventListener(name, () => (pressed.until = performance.now() + CLICK_MS));

function swapParts(page) {
  if (performance.now() < pressed.until && pressed.target.closest("a, button, label")) return;
  for (const part of $$("[data-part]", page)) {
    const old = document.getElementById(part.id);
    if (old.isEqualNode(part)) continue;
    const hadFocus = old.contains(document.activeElement);
    old.replaceWith(part);
    if (hadFocus) $("a", part)?.focus({ preventScroll: true });
  }
}

// Fetch the page again, and swap the parts that have changed.
async function refresh() {
  let wait = $("main").dataset.refresh;
  try {
    const answer = await get(location.href);
    if (answer.status === 401) return loggedOut();
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!$("[data-refresh]", page)) return location.reload();
    swapParts(page);
    $("#lost").hidden = true;
  } catch {
    $("#lost").hidden = false;
    wait = 2000;
  }
  setTimeout(refresh, wait);
}

async function loggedOut() {
  $("#lost").hidden = true;
  $("#logged-out").hidden = false;
  if (await logIn("Your login has ended, or the console was restarted.")) location.reload();
}

if ($("[data-refresh]")) refresh();
$("#back")?.addEventListener("click", () => history.back());
