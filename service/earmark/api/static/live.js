// One stream from the microphone.

import { Refusal } from "./server.js";

export class Live {
  #socket;
  #waiting = [];
  #sent = {};
  #stopping = false;
  #capture;

  /** Resolves when the stream has ended well. */
  async run(server, query, { onEvent, onLevel }) {
    if (!navigator.mediaDevices) {
      throw new Error("Browsers allow the microphone only over HTTPS or on localhost.");
    }
    const context = new AudioContext();
    let microphone;
    try {
      await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
      // The browser's cleaning is made for human ears, and takes soft sounds with it.
      const audio = { noiseSuppression: false, echoCancellation: false };
      microphone = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
        throw new Error(`The microphone cannot be used: ${error.message}`);
      });
      if (this.#stopping) return;
      await context.resume();
      const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
      this.#capture = new AudioWorkletNode(context, "capture", mono);
      this.#capture.port.onmessage = ({ data }) => {
        this.#send(data ?? JSON.stringify({ type: "close" }));
        if (data) onLevel(data.reduce((peak, each) => Math.max(peak, Math.abs(each)), 0) / 32767);
        else context.suspend();
      };
      context.createMediaStreamSource(microphone).connect(this.#capture);
      await this.#converse(server.socket({ ...query, sample_rate: context.sampleRate }), onEvent);
    } finally {
      microphone?.getTracks().forEach((track) => track.stop());
      context.close();
    }
  }

  /** Sends only what has changed, since a passage can be long. */
  swap({ keyterms, keyterm_boost, context = "" }) {
    const terms = JSON.stringify({ type: "set_keyterms", keyterms, keyterm_boost, ref: "terms" });
    const passage = JSON.stringify({ type: "set_context", context, ref: "terms" });
    if (terms !== this.#sent.terms) this.#send(terms);
    if (passage !== this.#sent.passage) this.#send(passage);
    this.#sent = { terms, passage };
  }

  stop() {
    if (!this.#stopping) this.#capture?.port.postMessage("finish");
    this.#stopping = true;
  }

  #send(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(frame);
    else this.#waiting.push(frame);
  }

  #converse(socket, onEvent) {
    this.#socket = socket;
    let last;
    socket.onopen = () => this.#waiting.splice(0).forEach((frame) => socket.send(frame));
    socket.onmessage = ({ data }) => onEvent((last = JSON.parse(data)));
    return new Promise((resolve, reject) => {
      socket.onclose = () => {
        if (last?.type === "done" && last.reason === "close") resolve();
        else if (last?.type === "error") reject(new Refusal(last));
        else if (last) reject(new Error("The server ended the stream. Press Speak to go on."));
        else reject(new Error("The server refused the stream, or cannot be reached."));
      };
    });
  }
}
