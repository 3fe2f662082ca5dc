"""What a stream has been given and no server has dealt with yet, in its order."""

from earmark.events import Message, Ref

_FRAME_BYTES = 1 << 15


class Backlog:
    """Positions count bytes from the start of the stream."""

    def __init__(self) -> None:
        self.start = 0
        self._audio = bytearray()
        self._messages: dict[Ref, tuple[int, Message]] = {}
        self._unsent: list[Ref] = []
        self._refs = 0
        self.sent = 0

    @property
    def end(self) -> int:
        return self.start + len(self._audio)

    def add_audio(self, data: bytes) -> None:
        self._audio += data

    def add_message(self, message: Message) -> None:
        self._refs += 1
        self._messages[self._refs] = self.end, message
        self._unsent.append(self._refs)

    def next_frame(self) -> bytes | str | None:
        """A message goes out under a `ref` of our own, so that its reply is known."""
        until, message = self._messages[self._unsent[0]] if self._unsent else (self.end, None)
        if self.sent < until:
            first, self.sent = self.sent, min(until, self.sent + _FRAME_BYTES)
            return bytes(self._audio[first - self.start : self.sent - self.start])
        if message is None:
            return None
        return as_frame(message.model_copy(update={"ref": self._unsent.pop(0)}))

    def answered(self, ref: Ref) -> Message | None:
        return self._messages.pop(ref, (0, None))[1]

    def forget(self, before: int) -> None:
        dropped = max(min(before, self.sent) - self.start, 0)
        del self._audio[:dropped]
        self.start += dropped

    def rewind(self) -> None:
        self.sent, self._unsent = self.start, list(self._messages)


def as_frame(message: Message) -> str:
    """Only the fields that were given, since one left out differs from a null."""
    return message.model_dump_json(include=message.model_fields_set | {"type"})
