"use strict";
// Text enters the page only through `append`, which makes text nodes. Lists are drawn a page at a time.
const byId = (id) => document.getElementById(id);
const { texts, at, memories, conflicts, duplicates } = JSON.parse(byId("data").textContent);
const say = (key, values = {}) => texts[key].replace(/{(\w+)}/g, (_, name) => values[name].toLocaleString());
const DIMENSIONS = ["importance", "recency", "credibility", "accuracy"];
const FILTERS = ["search", "action", "project", "type"];
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const ago = new Intl.RelativeTimeFormat(document.documentElement.lang);
const rows = new Map(memories.map((memory) => [memory.id, memory]));

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

/** What stands between backticks is shown as code. */
const spans = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? make("code", "", part) : part));

/** Returns the function that shows a new list. */
function pager(name, firstPage, draw) {
  const [holder, more] = [byId(name), byId(`more-${name}`)];
  let entries = [];
  const add = (count) => {
    const start = holder.childElementCount;
    holder.append(...entries.slice(start, start + count).map(draw));
    more.hidden = holder.childElementCount >= entries.length;
    return holder.children[start];
  };
  more.addEventListener("click", () => add(100).querySelector("summary, button").focus());
  return (list) => {
    entries = list;
    holder.replaceChildren();
    add(firstPage);
  };
}

/** As of when the page was made. */
function age(memory) {
  const seconds = Math.max(at - memory.at, 0);
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? UNITS.at(-1);
  return ago.format(-Math.floor(seconds / length), unit);
}

function drawCommand(label, text) {
  const copy = make("button", "copy", say("copy"));
  copy.setAttribute("aria-label", `${say("copy")}: ${text}`);
  return text && make("div", "command", make("span", "muted step", say(label)), make("code", "", text), copy);
}

function drawRemedy([key, command, undo, preview]) {
  const steps = [drawCommand("preview", preview), drawCommand(preview ? "apply" : "run", command), drawCommand("undo", undo)];
  return make("div", "remedy", make("p", "", say(key)), ...steps);
}

function drawScore(name, score) {
  const bar = make("span", score > 3.5 ? "keep" : score >= 2.5 ? "review" : "delete");
  bar.style.width = `${20 * score}%`;
  const value = score ? make("b", "", String(score), make("span", "muted", "/5")) : make("span", "muted", say("unknown"));
  return make("div", "dimension", make("span", "", say(name)), value, make("div", "bar", bar));
}

const origin = (memory) => [memory.when, say("source", memory), say(memory.pinned ? "pinned" : "not_pinned")].join(" · ");

function drawWhole(memory) {
  const text = make("pre", "", memory.text);
  text.tabIndex = 0;
  const tags = memory.tags.length && say("tags", { tags: memory.tags.join(", ") });
  const about = [memory.title, tags, memory.path || memory.id].filter(Boolean).map((line) => make("p", "muted", line));
  return [memory.text !== memory.gist && text, make("div", "about", make("p", "muted", origin(memory)), ...about)];
}

function drawFinding([level, text, sentence]) {
  return make("li", level, ...spans(text), sentence && make("q", "muted", ...spans(sentence)));
}

function drawDetails(memory) {
  const evidence = memory.evidence.length ? memory.evidence : [["support", say("no_findings")]];
  return make(
    "div",
    "body",
    memory.scores && make("div", "dimensions", ...DIMENSIONS.map((name, at) => drawScore(name, memory.scores[at]))),
    make("h3", "", say("evidence")),
    make("ul", "evidence", ...evidence.map(drawFinding)),
    make("h3", "", say("what_to_do")),
    ...memory.remedies.map(drawRemedy),
    ...drawWhole(memory),
  );
}

/** A `details` whose body is drawn when it is first opened. */
function folded(className, summary, draw) {
  const details = make("details", className, make("summary", "", ...summary));
  details.addEventListener("toggle", () => details.append(draw()), { once: true });
  return details;
}

function drawMemory(memory) {
  const facts = [memory.name, memory.project, memory.type, age(memory)].filter(Boolean).join(" · ");
  const [level, reason] = memory.evidence[0] ?? [];
  const main = make(
    "span",
    "main",
    make("span", "gist", ...spans(memory.gist || memory.name)),
    (level === "hard" || level === "doubt") && make("span", "reason", ...spans(reason)),
    make("span", "muted facts", facts),
  );
  const score = make("b", "score", memory.score?.toFixed(2) ?? "–", memory.score && make("span", "muted", "/5"));
  score.title = say("out_of");
  return folded(`memory ${memory.action}`, [make("span", "badge", say(memory.action)), main, score], () => drawDetails(memory));
}

function drawSide(side, at, pair) {
  const name = make("b", "name", side.name);
  name.title = side.name;
  const mark = at === pair.preferred && make("span", "badge keep", say("suggested"));
  const row = rows.get(side.id);
  return make(
    "div",
    "side",
    make("p", "heading", name, mark),
    make("blockquote", "", ...spans(side.quote)),
    make("p", "muted", [say(at ? "newer" : "older"), side.project, age(side)].join(" · ")),
    make("p", "muted", origin(side)),
    ...(side.said.length ? side.said : [say("not_said")]).map((text) => make("p", "muted", text)),
    row && row.text !== side.quote && folded("fold", [say("whole")], () => make("div", "", ...drawWhole(row))),
    make("h3", "", say("keep_this")),
    ...side.remedies.map(drawRemedy),
  );
}

function drawPair(pair) {
  const heading = make("p", "heading", make("span", "badge", say(pair.severity)), make("span", "", pair.why));
  const advice = say("suggestion", { name: pair.sides[pair.preferred].name, reason: say(pair.reason) });
  const sides = make("div", "sides", ...pair.sides.map((side, at) => drawSide(side, at, pair)));
  const tone = { high: "delete", duplicate: "remark" }[pair.severity] ?? "review";
  const kind = pair.severity === "duplicate" ? "duplicate" : "conflict";
  return make("article", `card pair ${kind} ${tone}`, heading, make("p", "advice", advice), sides);
}

function searchable(memory) {
  const { id, name, project, type, title = "", tags = [], text = memory.quote, evidence = [] } = memory;
  const parts = [id, name, project, type, title, ...tags, text, ...evidence.map(([, reason]) => reason)];
  return (memory.searchable ??= parts.join("\n").toLowerCase());
}

/** The same sum as the report's, over what the filters leave. */
function showHealth(found) {
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const kept = mean(found.map(({ action }) => ({ keep: 1, review: 0.5, delete: 0 })[action]));
  const score = mean(found.map(({ score }) => score).filter(Boolean)) || 3;
  const health = found.length ? Math.floor(60 * kept + 8 * score + 1e-6) : "–";
  byId("health").textContent = health;
  byId("arc").setAttribute("stroke-dasharray", `${found.length ? health : 0} 100`);
  byId("ring").className = `card ring ${health >= 80 ? "keep" : health >= 60 ? "review" : found.length ? "delete" : "remark"}`;
  byId("ring").setAttribute("aria-label", say("health_of", { health }));
}

function setUpLists() {
  const show = {
    memories: pager("memories", 100, drawMemory),
    conflicts: pager("conflicts", 3, drawPair),
    duplicates: pager("duplicates", 2, drawPair),
  };
  const [cards, controls] = [document.querySelectorAll(".count"), [...FILTERS, "order"]];

  function filter() {
    const [search, action, project, type, order] = controls.map((name) => byId(name).value);
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (memory) =>
      (!project || memory.project === project) &&
      (!type || memory.type === type) &&
      words.every((word) => searchable(memory).includes(word));
    const isShown = (memory) => (!action || memory.action === action) && matches(memory);
    const counted = memories.filter(matches);
    const found = counted.filter(isShown).sort((one, other) => Number(order) * (other.at - one.at));
    show.memories(found);
    showHealth(counted);
    byId("showing").textContent = say("showing", { shown: found.length, total: memories.length });
    byId("memories").hidden = !found.length;
    byId("none").hidden = found.length > 0;
    byId("clear").hidden = !FILTERS.some((name) => byId(name).value);
    for (const [name, pairs] of Object.entries({ conflicts, duplicates })) {
      const left = pairs.filter((pair) => pair.sides.some((side) => isShown(rows.get(side.id) ?? side)));
      show[name](left);
      byId(`${name}-section`).hidden = !left.length;
      byId(`${name}-count`).textContent = left.length.toLocaleString();
    }
    for (const card of cards) {
      card.setAttribute("aria-pressed", card.dataset.action === action);
      card.querySelector("b").textContent = counted.filter((one) => one.action === card.dataset.action).length.toLocaleString();
    }
  }

  // The address holds the filters, so that Back and a reload find the page as it was left.
  function change() {
    const chosen = new URLSearchParams(controls.map((name) => [name, byId(name).value]).filter(([, value]) => value));
    history.replaceState(null, "", `#${chosen}`);
    filter();
  }

  function restore() {
    const chosen = new URLSearchParams(location.hash.slice(1));
    for (const name of controls) {
      byId(name).value = chosen.get(name) ?? "";
      if (byId(name).selectedIndex < 0) byId(name).value = "";
    }
    filter();
  }

  function goToRows() {
    byId("memories-title").focus({ preventScroll: true });
    byId("memories-title").scrollIntoView();
  }

  for (const name of ["project", "type"]) {
    const values = [...new Set(memories.map((memory) => memory[name]))].filter(Boolean).sort();
    byId(name).append(...values.map((value) => new Option(value, value)));
  }
  for (const name of controls) {
    byId(name).autocomplete = "off";
    byId(name).addEventListener("input", change);
  }
  for (const card of cards) {
    card.addEventListener("click", () => {
      byId("action").value = byId("action").value === card.dataset.action ? "" : card.dataset.action;
      change();
      if (byId("action").value) goToRows();
    });
  }
  byId("skip").addEventListener("click", goToRows);
  byId("clear").addEventListener("click", () => {
    for (const name of FILTERS) byId(name).value = "";
    change();
    byId("search").focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== byId("search")) {
      event.preventDefault();
      byId("search").focus();
    }
  });
  addEventListener("hashchange", restore);
  restore();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const code = target.previousElementSibling;
  getSelection().selectAllChildren(code);
  const isCopied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  target.textContent = say(isCopied ? "copied" : "selected");
  setTimeout(() => (target.textContent = say("copy")), 1500);
});

/** A browser may refuse storage to a file. */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const root = document.documentElement.dataset;
root.theme = stored((storage) => storage.getItem("pgrecall-theme")) ?? "";
byId("theme").addEventListener("click", () => {
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  stored((storage) => storage.setItem("pgrecall-theme", root.theme));
});
if (memories.length) setUpLists();
