"""Related tables: appending, looking up, flagging and summarising them into a row per customer."""
