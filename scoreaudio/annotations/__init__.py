"""Notes, chords and keys in the field's own formats."""
