"""Tables of text, and the files that are made of one: measures, notes, chords and keys."""

from scoreaudio.tables.delimited import MAX_TABLE_BYTES, Table, decode_text, read_table, table_text, write_table

__all__ = ["MAX_TABLE_BYTES", "Table", "decode_text", "read_table", "table_text", "write_table"]
