// Runs on the audio thread: hands the microphone's samples over in blocks.

const BLOCK = 4096;

class Capture extends AudioWorkletProcessor {
  block = new Int16Array(BLOCK);
  filled = 0;

  constructor() {
    super();
    // Any message asks for the last, short block, and a null marks the end.
    this.port.onmessage = () => {
      this.flush();
      this.port.postMessage(null);
    };
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.block[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === BLOCK) this.flush();
    }
    return true;
  }

  flush() {
    this.port.postMessage(this.block.slice(0, this.filled));
    this.filled = 0;
  }
}

registerProcessor("capture", Capture);
