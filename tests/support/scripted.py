"""A decoder whose scores are any function of the tokens so far."""

import numpy as np


class Scripted:
    attention = None

    def __init__(self, scores, histories=((),)):
        self.scores, self.histories = scores, histories
        self.logprobs = np.array([scores(history) for history in histories])

    def advance(self, rows, tokens):
        pairs = zip(rows, tokens, strict=True)
        return Scripted(self.scores, [(*self.histories[row], token) for row, token in pairs])


def saying(*texts):
    """Believes in these (text, probability) pairs, and in little else. For the BYTES alphabet."""

    def scores(history):
        shares = np.full(257, 1e-12)
        for text, share in texts:
            tokens = (*(byte + 1 for byte in text.encode()), 0)
            if tokens[: len(history)] == history:
                shares[tokens[len(history)]] += share
        return np.log(shares / shares.sum())

    return Scripted(scores)
