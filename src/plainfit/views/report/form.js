
// The page's behaviour: the form, and folds that open. Text is only ever set as text.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const UNIT = String.raw`[%$€£¥₩₹₽¢원円]|(?:US|R|A|C)\$|USD|EUR|GBP|CHF|JPY|KRW`;
const FORMATTED = new RegExp(String.raw`^(\()?([-+]?)\s*(?:${UNIT})?\s*([-+]?[\d.,](?:[\d.,'’\s]*[\d.,])?(?:[eE][-+]?\d+)?)\s*(?:${UNIT})?(\))?$`);
const CLOCK = /^(-?)(?=\d)(?:(\d+) days? ?)?(?:(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?$/;

// A number as its column's cells were read (table/numerals.py): 12,500, $(5), 12% or 3 kg. Else NaN.
function typedNumber(column, typed) {
  const text = typed.normalize("NFKC").replace(/^([$€£¥])\(/, "($1");
  const unit = column.unit && [`${column.unit}s`, column.unit].map((each) => each.normalize("NFKC")).find((each) => text.includes(each));
  const [, open, sign, digits, close] = (unit ? text.replace(unit, "").trim() : text).match(FORMATTED) ?? [];
  if (!digits || Boolean(open) !== Boolean(close) || (sign && /^[-+]/.test(digits))) return NaN;
  const [mark, group] = column.decimal === "," ? [",", "."] : [".", ","];
  const whole = String.raw`\d+|[1-9]\d{0,2}(?:[${group}'’\s]\d{3})+|[1-9]\d?(?:[${group}]\d{2})+[${group}]\d{3}`;
  const isWritten = new RegExp(String.raw`^[-+]?(?:(?:${whole})(?:[${mark}]\d*)?|[${mark}]\d+)(?:e[-+]?\d+)?$`, "i").test(digits);
  const plain = isWritten ? digits.replace(new RegExp(String.raw`[${group}'’\s]`, "g"), "").replace(",", ".") : digits;
  return NUMBER.test(plain) ? (open || sign === "-" ? -1 : 1) * Number(plain) : NaN;
}

function clockDays(text) {
  const [, sign, ...parts] = text.match(CLOCK);
  const [days, hours, minutes, seconds] = parts.map((part) => Number(part ?? 0));
  const micros = ((days * 24 + hours) * 60 + minutes) * 60e6 + Math.round(seconds * 1e6);
  return (sign ? -micros : micros) / (1000 * DAY);
}

// A field's cell, with a note on anything unusual; or else the fault that keeps it from being read.
function readField(column, input) {
  const text = input.value.trim().replace("−", "-");
  if (input.validity.badInput) return { fault: "Finish it, or clear it." };
  if (text === "") {
    const note = column.hadBlanks ? "Taken as blank." : "Taken as blank, which no training row was.";
    return { cell: null, note };
  }
  if (column.kind === "category") {
    if (text in column.levels) return { cell: column.levels[text] };
    return { cell: UNSEEN, note: "No training row had another value." };
  }
  if (column.kind === "number" && !Number.isFinite(typedNumber(column, text))) {
    return { fault: "Not a number. Write one like 1250 or -3.5." };
  }
  if (column.kind === "clock" && !CLOCK.test(text)) return { fault: "Not a time. Write one like 13:40." };
  const cell = column.kind === "date" ? input.valueAsNumber / DAY : column.kind === "clock" ? clockDays(text) : typedNumber(column, text);
  if (column.special.includes(cell)) return { cell, note: "A special code, not an amount." };
  const reading = column.kind === "number" && Number(text) !== cell ? `Read as ${cell}. ` : "";
  return { cell, note: (reading + (cell < column.low || cell > column.high ? "Outside the training range." : "")).trim() };
}

function showReason(section, reason) {
  const answer = section.querySelector("#answer");
  answer.textContent = reason?.answer ?? "no answer";
  section.querySelector("#standing").textContent = reason?.standing ?? "";
  answer.dataset.value = JSON.stringify(reason?.result.value ?? []);
  answer.style.setProperty("--hue", reason?.plan.colours[reason.result.answer] ?? "");
  section.querySelector("#support").textContent = reason ? `${reason.support} ${reason.decision}`.trim() : "A field cannot be read.";
  section.querySelector("#remarks").textContent = reason?.remarks ?? "";
  const against = (reason?.against ?? []).map((text) => Object.assign(document.createElement("li"), { textContent: text }));
  section.querySelector("#against ol").replaceChildren(...against);
  const factors = section.querySelector("#factors");
  factors.replaceChildren();
  for (const lines of reason?.factors ?? []) {
    const body = factors.createTBody();
    for (const texts of lines) {
      const line = body.insertRow();
      for (const text of texts) line.insertCell().textContent = text;
    }
  }
}

// Copies the sheet of the picture on which the case ends, and lights its way there.
function showPath(path, sheets, reason) {
  const listed = (text) => text?.split(" ") ?? [];
  const ends = new Set(reason?.result.met.map((segment) => String(segment.node)));
  const holds = (part) => listed(part.dataset.nodes).some((node) => ends.has(node));
  const endsOn = (sheet) => [...sheet.querySelectorAll("[data-nodes]")].some(holds);
  const sheet = (ends.size === 1 && sheets.findLast(endsOn)) || sheets[0];
  if (path.sheet !== sheet) {
    const caption = sheet.closest("details")?.querySelector("summary").textContent ?? "";
    path.replaceChildren(caption, sheet.cloneNode(true));
    path.sheet = sheet;
  }
  const parts = [...path.querySelectorAll("[data-nodes]")];
  const reached = parts.filter(holds);
  const above = new Set(reached.flatMap((part) => listed(part.dataset.above)));
  for (const part of parts) {
    const isAbove = listed(part.dataset.nodes).some((node) => above.has(node));
    part.classList.toggle("lit", isAbove || reached.includes(part));
  }
  for (const hypothesis of path.querySelectorAll("[data-conditions]")) {
    const conditions = JSON.parse(hypothesis.dataset.conditions);
    hypothesis.classList.toggle("lit", Boolean(reason) && conditions.every((c) => meets(c, reason.row)));
  }
  const beyond = reached[0]?.getBoundingClientRect().bottom - path.getBoundingClientRect().top;
  path.scrollTop += beyond + 60 - path.clientHeight;
}

function start(section) {
  const plan = JSON.parse(section.querySelector("script").textContent);
  const form = section.querySelector("form");
  const inputs = form.querySelectorAll("input, select");
  const sheets = [...document.querySelectorAll("#model .narrow svg:has([data-above], [data-conditions])")];
  const typed = plan.columns.filter(({ steps }) => !steps);
  const update = () => {
    const fields = typed.map((column, place) => readField(column, inputs[place]));
    fields.forEach(({ fault, note }, place) => {
      inputs[place].setAttribute("aria-invalid", Boolean(fault));
      form.querySelector(`#note-${place}`).textContent = fault ?? note ?? "";
    });
    const row = withDerived(plan, new Map(typed.map((column, place) => [column.name, fields[place].cell])));
    const reason = fields.some(({ fault }) => fault) ? null : new Reason(plan, row);
    showReason(section, reason);
    if (sheets.length) showPath(section.querySelector(".path"), sheets, reason);
  };
  // Half a date changes no value, so only the keys tell of it.
  for (const event of ["input", "keyup"]) form.addEventListener(event, update);
  form.addEventListener("submit", (event) => event.preventDefault());
  section.hidden = false;
  update();
}

document.querySelectorAll(".trial").forEach(start);

// A link to a folded part opens it, whether it is followed on the page or from elsewhere.
function unfold(hash) {
  const part = /^#part-\d+$/.test(hash) && document.querySelector(hash);
  if (!part) return;
  part.open = true;
  part.scrollIntoView();
}

unfold(location.hash);
addEventListener("hashchange", () => unfold(location.hash));
document.addEventListener("click", ({ target }) => unfold(target.closest("a")?.getAttribute("href")));

// Paper has nothing to click, so what is folded opens for it, unless it runs to many pages.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open], [data-long])")];
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => { details.open = false; }), { once: true });
});
