// Sends what the user does to the server, and shows what comes back. Nothing is worked out here.
"use strict";

const find = (selector) => document.querySelector(selector);
const busy = find("#busy");
let queue = Promise.resolve();
let waiting = 0;
let isChanging = false;

// Requests go one after another. One that takes long shows its progress.
function inTurn(control, job) {
  waiting += 1;
  document.body.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    document.querySelectorAll(".fault").forEach((each) => each.remove());
    let isRunning = true;
    const watch = setInterval(async () => {
      const { task, share } = await (await fetch("progress")).json();
      if (!isRunning) return;
      busy.hidden = false;
      busy.querySelector("span").textContent = task || "Working";
      if (share) busy.querySelector("progress").value = share;
      else busy.querySelector("progress").removeAttribute("value");
    }, 500);
    try {
      await job();
    } catch (error) {
      const isGone = error instanceof TypeError;
      say(control, isGone ? "The workbench has stopped. Start it again, and it resumes here." : error.message);
    }
    isRunning = false;
    clearInterval(watch);
    busy.hidden = true;
    if (!(waiting -= 1)) document.body.removeAttribute("aria-busy");
    fetchScores();
  });
  return queue;
}

async function ask(url, options) {
  const response = await fetch(url, options);
  const kind = response.headers.get("Content-Type");
  if (kind.startsWith("text/plain")) throw new Error(await response.text());
  if (!kind.startsWith("application/json")) return response;
  const { html, error } = await response.json();
  if (html) show(html);
  if (error) throw new Error(error);
}

function show(html) {
  const focused = document.activeElement.id;
  const before = find("#view").dataset.here;
  const opened = [...document.querySelectorAll("details[open]")].map((each) => each.id);
  const scrolled = find("#panel")?.scrollTop;
  find("#bench").innerHTML = html;
  const here = find("#view").dataset.here;
  for (const id of opened) {
    if (id !== "others" && document.getElementById(id)) document.getElementById(id).open = true;
  }
  history.replaceState(null, "", here === undefined ? "." : `?at=${here}`);
  if (scrolled && here === before && !focused.startsWith("take")) find("#panel").scrollTop = scrolled;
  const same = document.getElementById(focused);
  const stays = same?.checkVisibility() && !same.disabled && (here === before || !same.closest("#panel"));
  (stays ? same : find("#heading")).focus({ preventScroll: true });
}

// Puts a message beside the control that it is about.
function say(control, text) {
  const now = control.isConnected ? control : document.getElementById(control.id);
  const place = now?.closest("[data-place]") ?? find("[data-place]");
  const message = Object.assign(document.createElement("p"), { className: "fault", textContent: text });
  message.setAttribute("role", "alert");
  if (place.dataset.place === "first") place.prepend(message);
  else place.append(message);
  message.scrollIntoView({ block: "nearest" });
  for (const field of place.querySelectorAll("[data-do]:is(input, select)")) {
    if (field.options) field.selectedIndex = [...field.options].findIndex((each) => each.defaultSelected);
    else if (field !== control || field.type === "range") field.value = field.defaultValue;
  }
}

// The learner's own model takes longer than a change, so its score follows.
async function fetchScores() {
  const scores = find("#scores[data-pending]");
  if (!scores || waiting) return;
  const { html } = await fetch("scores").then((response) => response.json()).catch(() => ({}));
  if (!html || !scores.isConnected) return;
  const hadFocus = scores.contains(document.activeElement);
  scores.outerHTML = html;
  if (hadFocus) find("#unseal")?.focus();
}

function stopOf(slider) {
  const stops = JSON.parse(slider.closest("[data-stops]").dataset.stops);
  slider.value = Math.min(Math.max(slider.value, 1), stops.length);
  return stops[slider.value - 1];
}

function act(control) {
  const view = find("#view").dataset;
  const { do: what, of = view.here ?? "", index = 0, value = control.value, confirm: question } = control.dataset;
  if (isChanging || (question && !confirm(question))) return;
  const action = {
    do: what,
    revision: Number(view.revision),
    at: of.split(".").filter(Boolean).map(Number),
    index: Number(index),
    value: control.type === "range" ? stopOf(control) : value,
  };
  if (what === "begin") Object.assign(action, { value: find("#target").value, model: find("#learner").value });
  isChanging = true;
  inTurn(control, () => ask("act", { method: "POST", body: JSON.stringify(action) }).finally(() => (isChanging = false)));
}

function save(button) {
  const as = button.dataset.save || find("#format").value;
  inTurn(button, async () => {
    const asked = new URLSearchParams({ as, revision: find("#view").dataset.revision });
    const response = await ask(`save?${asked}`, { method: "POST" });
    const link = document.createElement("a");
    link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}

function upload(input) {
  const [file] = input.files;
  if (!file) return;
  inTurn(input, async () => {
    if (file.size > Number(input.dataset.limit)) throw new Error(input.dataset.tooLarge);
    await ask(`upload?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  });
}

function press(target) {
  const control = target.closest("[data-at], button");
  if (!control) return;
  if (control.id === "cancel") fetch("cancel", { method: "POST" });
  else if ("at" in control.dataset) inTurn(control, () => ask(`view?at=${control.dataset.at}`));
  else if ("save" in control.dataset) save(control);
  else act(control);
}

document.addEventListener("click", ({ target }) => press(target));
document.addEventListener("change", ({ target }) => {
  if (target.type === "file") upload(target);
  else if (target.dataset.do) act(target);
});
document.addEventListener("input", ({ target }) => {
  if (target.type === "range") find(`#cut-${target.dataset.index}`).value = stopOf(target);
});
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.matches("g[data-at]") && [" ", "Enter"].includes(key)) {
    event.preventDefault();
    press(target);
    queue.then(() => find("#heading").focus());
  } else if ((event.ctrlKey || event.metaKey) && key.toLowerCase() === "z" && target.type !== "text") {
    event.preventDefault();
    find(event.shiftKey ? "#redo" : "#undo")?.click();
  }
});
fetchScores();
