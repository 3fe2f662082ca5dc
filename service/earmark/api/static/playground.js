// The playground: what the controls do.

import { byId, element } from "./dom.js";
import { Live } from "./live.js";
import { Server } from "./server.js";
import { clock, Transcript } from "./transcript.js";

const TYPING_PAUSE_MS = 400;
const METER_BARS = 24;

const server = new Server();
let models = [];
let live = null;
let file = null;
let upload = new AbortController();
let checking = new AbortController();
let typing;

const given = (...ids) =>
  Object.fromEntries(ids.map((id) => [id, byId(id).value.trim()]).filter(([, value]) => value));
const say = (id, words = "") => (byId(id).textContent = words);

function complain(error, id = "problem") {
  if (error.name === "AbortError") return;
  if (error.code === "unauthorized") {
    byId("key-field").hidden = false;
    if (!server.key) return byId("key").focus();
  }
  say(id, error instanceof TypeError ? "The server cannot be reached." : error.message);
}

// Settings

function offer(id, names, none) {
  const chosen = byId(id).value;
  const options = names.map((name) => new Option(name, name, false, name === chosen));
  byId(id).replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}

function offerLanguages() {
  const model = models.find(({ id }) => id === byId("model").value);
  offer("language", model?.languages ?? [], "Any");
}

async function loadSettings() {
  models = await server.list("models");
  offer("model", models.map(({ id }) => id));
  offerLanguages();
  const names = new Set((await server.list("vocabularies")).map(({ name }) => name));
  offer("vocabulary", [...names], "None");
  byId("vocabulary-field").hidden = !names.size;
}

// Terms

/** The server reads the typed list, so that it means here what it means everywhere. */
async function checkTerms() {
  checking.abort();
  checking = new AbortController();
  try {
    const options = {
      ...given("model", "language", "context"),
      keyterms_text: byId("keyterms").value,
      keyterm_boost: byId("keyterm_boost").value ? byId("keyterm_boost").valueAsNumber : null,
      vocabulary: Object.values(given("vocabulary")),
    };
    const { entries = [], keyterms, terms } = await server.preview(options, checking.signal);
    const refused = terms.find((term) => term.refused);
    if (refused) throw new Error(`“${refused.text}” cannot be used: ${refused.refused}.`);
    showTerms(keyterms);
    return { ...options, keyterms: entries };
  } catch (error) {
    complain(error, "terms-problem");
    return null;
  }
}

function showTerms({ count, from_context }) {
  say("terms-problem");
  say("count", count ? `${count.toLocaleString("en")} in force` : "");
  const pills = from_context.map((term) => element("li", { className: "pill" }, term));
  byId("found").replaceChildren(...pills);
}

async function applyTerms() {
  const terms = await checkTerms();
  if (terms && live) live.swap(terms);
  else if (terms && file) await transcribeFile();
}

// The microphone

async function speak() {
  if (live) return live.stop();
  upload.abort();
  file = null;
  const stream = (live = new Live());
  const transcript = new Transcript();
  showListening(true);
  try {
    const terms = await checkTerms();
    if (terms) stream.swap(terms);
    await stream.run(server, given("model", "language", "vocabulary"), {
      onLevel: showLevel,
      onEvent(event) {
        if (event.type === "ready") say("status", "Listening");
        if (event.type === "partial") transcript.partial(event);
        if (event.type === "final") transcript.final(event);
        if (event.type === "error" && event.ref) say("terms-problem", event.message);
      },
    });
  } catch (error) {
    complain(error);
  }
  live = null;
  showListening(false);
}

function showListening(on) {
  document.body.classList.toggle("listening", on);
  byId("speak").querySelector("span").textContent = on ? "Stop" : "Speak";
  // A stream keeps these to its end.
  for (const id of ["choose", "model", "language", "vocabulary"]) byId(id).disabled = on;
  say("status", on ? "Starting" : "");
  if (on) say("problem");
}

function showLevel(peak) {
  const bar = byId("meter").firstElementChild;
  bar.style.setProperty("--level", Math.sqrt(peak));
  byId("meter").append(bar);
}

// A file

async function transcribeFile() {
  upload.abort();
  const { signal } = (upload = new AbortController());
  const plain = given("model", "language");
  const terms = given("keyterms", "context", "vocabulary");
  const compared = Object.keys(terms).length > 0;
  const transcript = new Transcript({ compared });
  const requests = [{ ...plain, ...terms, ...given("keyterm_boost") }, ...(compared ? [plain] : [])];
  const sides = requests.map((fields) => server.transcribe(file, fields, signal));
  say("problem");
  say("status", `Sending ${file.name}`);
  try {
    // Terms do not move the cuts, so both sides have the same segments.
    for (;;) {
      const [event, beside] = await Promise.all(sides.map(async (side) => (await side.next()).value));
      if (signal.aborted) return;
      if (event.type === "final") {
        transcript.final(event, beside);
        say("status", `Transcribing ${file.name}: ${clock(event.end)}`);
      } else if (event.type === "done") {
        say("status", `${file.name} · ${clock(event.audio_end)}`);
        return say("problem", event.warning ?? (transcript.isEmpty ? "No speech was found." : ""));
      }
    }
  } catch (error) {
    if (signal.aborted) return;
    upload.abort();
    say("status");
    complain(error);
  }
}

function open(chosen) {
  if (!chosen || live) return;
  if (models.length) clearTimeout(typing);
  file = chosen;
  checkTerms();
  transcribeFile();
}

// Wiring

async function settle() {
  if (!models.length) {
    say("problem");
    try {
      await loadSettings();
    } catch (error) {
      return complain(error);
    }
  }
  offerLanguages();
  await applyTerms();
}

byId("inputs").addEventListener("input", () => {
  server.key = byId("key").value.trim();
  clearTimeout(typing);
  typing = setTimeout(settle, TYPING_PAUSE_MS);
});
byId("speak").addEventListener("click", speak);
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  open(target.files[0]);
  target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}
byId("meter").append(...Array.from({ length: METER_BARS }, () => element("i")));
settle();
