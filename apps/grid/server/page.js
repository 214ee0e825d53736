// page.js - the monitoring page. Whatever comes from the server goes into the page as text nodes, never as markup.
"use strict";

const REFRESH_MS = 3000;
const START_BINS = [[0.1, "0.1 s"], [1, "1 s"], [10, "10 s"], [60, "1 min"], [600, "10 min"], [3600, "1 h"]];
const byId = (id) => document.getElementById(id);
const IDS_A_REQUEST = 10000;
let before, older; // where the list of jobs starts, and where its next page does
let latest = 0; // counts refreshes, so that a slow one cannot overwrite a later one

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const time = (seconds) => new Date(seconds * 1000).toLocaleString("sv");
const unit = (name, digits) => (number) => `${number.toFixed(digits)} ${name}`;
const list = (words) => words.join(", ");
const FORMATS = {
  state: (state) => element("span", { className: state }, state),
  job: (id) => element("a", { href: `#${id}` }, id),
  stored: (bytes) => unit("MB", 1)(bytes / 2 ** 20),
  fraction: (value) => element("progress", { value }),
  progress: (value) => element("progress", { value }),
  actions: (buttons) => element("span", {}, ...buttons),
  submitted_at: time, created: time, started: time, ended: time, until: time,
  cpu: unit("s", 1), wall: unit("s", 1), time: unit("s", 0), memory: unit("MB", 0), peak_memory: unit("MB", 0),
  tags: list, avoid: list,
};

function fill(id, rows, columns) {
  const keys = columns.split(" ");
  const cell = (row, key) => element("td", {}, row[key] === undefined ? "" : (FORMATS[key] ?? String)(row[key]));
  const head = element("tr", {}, ...keys.map((key) => element("th", {}, key.replaceAll("_", " "))));
  const body = rows.map((row) => element("tr", {}, ...keys.map((key) => cell(row, key))));
  const none = element("tr", {}, element("td", { className: "none" }, "none"));
  byId(id).replaceChildren(...(rows.length ? [head, ...body] : [none]));
}

function showStartTimes(times) {
  const rows = [...START_BINS.map(([, label]) => `under ${label}`), "longer"].map((wait) => ({ wait, jobs: 0 }));
  for (const seconds of times) rows.at(START_BINS.findIndex(([edge]) => seconds < edge)).jobs++;
  fill("starts", times.length ? rows.map((row) => ({ ...row, fraction: row.jobs / times.length })) : [],
       "wait jobs fraction");
}

function showOverview(overview) {
  byId("you").textContent = overview.you;
  fill("users", overview.users, "name waiting queued running done failed killed share stored");
  fill("queues", overview.queues, "owner jobs priority cores memory time site tags avoid");
  fill("sites", overview.sites, "site batch submitted running max_pilots last_problem");
  fill("aside", overview.aside, "site node until reason");
  fill("pilots", overview.pilots, "id state site node serves jobs batch created started ended reason");
  fill("usage", overview.usage, "owner site attempts cpu wall peak_memory");
  showStartTimes(overview.start_times);
}

// In rising order, which is that of their dependencies.
async function idsOf({ production, owner }) {
  const ids = [];
  let page = {};
  do {
    page = await call("/api/jobs/list", { production, owner, before: page.next, limit: IDS_A_REQUEST });
    ids.push(...page.jobs.map((job) => job.id));
  } while (page.next);
  return ids.reverse();
}

async function act(verb, what, findIds) {
  if (verb === "kill" && !confirm(`Kill ${what}?`)) return;
  try {
    const ids = await findIds();
    let resubmitted = 0, blocked = 0;
    for (let first = 0; first < ids.length; first += IDS_A_REQUEST) {
      const answer = await call(`/api/jobs/${verb}`, { ids: ids.slice(first, first + IDS_A_REQUEST) });
      resubmitted += answer.ids?.length ?? 0;
      blocked += answer.blocked?.length ?? 0;
    }
    const rest = blocked ? `; ${blocked} depend on jobs that did not succeed` : "";
    byId("outcome").textContent = verb === "kill" ? `Killed ${what}` : `Resubmitted ${resubmitted} of ${what}${rest}`;
  } catch (error) {
    byId("outcome").textContent = error.message;
  }
  refresh();
}

function buttons(what, findIds, open, unsuccessful) {
  const button = (label, verb, enabled) =>
    element("button", { className: verb, disabled: !enabled, onclick: () => act(verb, what, findIds) }, label);
  return [button("Kill", "kill", open), button("Resubmit", "resubmit", unsuccessful)];
}

function showProductions(productions) {
  const row = (one) => ({
    ...one, progress: one.done / one.jobs,
    actions: buttons(`production ${one.production}`, () => idsOf(one), one.waiting + one.queued + one.running,
                     one.failed + one.killed),
  });
  fill("productions", productions.map(row), "production owner progress jobs waiting queued running done failed killed actions");
  const failures = productions.flatMap((one) => one.failures.map((group) => ({ ...group, production: one.production })));
  fill("failures", failures, "production jobs message job");
}

function showJobs(page) {
  older = page.next;
  byId("older").disabled = !older;
  byId("newest").disabled = !before;
  fill("jobs", page.jobs.map((job) => ({ ...job, job: job.id, submitted_at: job.submitted })),
       "job name production owner state attempts site submitted_at started cpu memory reason");
}

function showJob(job) {
  const same = byId("job").dataset.shown === JSON.stringify(job);
  byId("job").dataset.shown = JSON.stringify(job);
  byId("job").hidden = !job;
  if (!job || same) return;
  byId("job-title").textContent = `Job ${job.id} ${job.name ?? ""} (${job.state})`;
  byId("job-actions").replaceChildren(...buttons(`job ${job.id}`, () => [job.id], !job.ended, job.ended && job.state !== "done"));
  byId("description").textContent = JSON.stringify(job.description, null, 2);
  fill("history", job.history, "attempt state pilot site node started ended status cpu memory reason");
  const log = (attempt, stream) =>
    attempt[stream] ? [element("h3", {}, `Attempt ${attempt.attempt}, ${stream}`), element("pre", {}, attempt[stream])] : [];
  byId("logs").replaceChildren(...job.history.flatMap((one) => [...log(one, "stdout"), ...log(one, "stderr")]));
}

function showLogin(needed) {
  byId("login").hidden = !needed;
  byId("logout").hidden = needed || !sessionStorage.token;
  document.querySelector("main").hidden = needed;
}

async function refresh() {
  const mine = ++latest, id = location.hash.match(/^#(\d+)$/)?.[1];
  try {
    const [overview, { productions }, page] = await Promise.all([
      call("/api/overview"), call("/api/productions", {}),
      call("/api/jobs/list", { limit: 25, before, state: byId("state").value || undefined })]);
    if (mine !== latest) return;
    showOverview(overview);
    showProductions(productions);
    showJobs(page);
    showLogin(false);
    showJob(id && (await call(`/api/jobs/${id}`)));
    byId("problem").textContent = "";
  } catch (error) {
    if (mine !== latest) return;
    const refused = error.status === 401 || error.status === 403;
    byId("problem").textContent = refused && !sessionStorage.token ? "" : error.message;
    if (refused) showLogin(true);
  }
}

byId("login").onsubmit = async (event) => {
  event.preventDefault();
  const text = byId("token").value.trim() || (await byId("file").files[0]?.text()) || "";
  sessionStorage.token = text.match(/[0-9a-f]{64}/)?.[0] ?? "unknown";
  event.target.reset();
  refresh();
};
byId("logout").onclick = () => { sessionStorage.clear(); location.reload(); };
byId("older").onclick = () => { before = older; refresh(); };
byId("newest").onclick = byId("state").onchange = () => { before = undefined; refresh(); };
onhashchange = () => { scrollTo(0, 0); refresh(); };
setInterval(() => document.hidden || !byId("login").hidden || refresh(), REFRESH_MS);
refresh();
