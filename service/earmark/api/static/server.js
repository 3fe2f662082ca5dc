// The service's routes. URLs are relative, so the page also works under a path prefix.

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export class Server {
  key = "";

  async list(what) {
    return (await (await this.#fetch(`v1/${what}`)).json()).data;
  }

  async preview(options, signal) {
    const headers = { "Content-Type": "application/json" };
    const request = { method: "POST", body: JSON.stringify(options), headers, signal };
    return (await this.#fetch("v1/keyterms/preview", request)).json();
  }

  /** The events of one file, as they come. */
  async *transcribe(file, fields, signal) {
    const body = form({ ...fields, format: "ndjson", file });
    const response = await this.#fetch("v1/transcribe", { method: "POST", body, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", read; !(read = await reader.read()).done; ) {
      const lines = (rest + read.value).split("\n");
      rest = lines.pop();
      for (const event of lines.map((line) => JSON.parse(line))) {
        if (event.type === "error") throw new Refusal(event);
        yield event;
        if (event.type === "done") return;
      }
    }
    throw new Error("The connection was lost before the end of the file.");
  }

  socket(query) {
    const url = new URL(`v1/stream?${new URLSearchParams(query)}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    return new WebSocket(url, this.key ? ["bearer", this.key] : []);
  }

  async #fetch(path, request = {}) {
    const key = this.key ? { Authorization: `Bearer ${this.key}` } : {};
    const response = await fetch(path, { ...request, headers: { ...request.headers, ...key } });
    if (response.ok) return response;
    const body = await response.json().catch(() => ({}));
    throw new Refusal(body.error ?? { message: `The server answered ${response.status}.` });
  }
}

function form(fields) {
  const made = new FormData();
  for (const [name, value] of Object.entries(fields)) made.append(name, value);
  return made;
}
