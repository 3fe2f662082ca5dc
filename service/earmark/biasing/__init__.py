"""Everything about keyterms that needs only text: no audio, no model weights."""
